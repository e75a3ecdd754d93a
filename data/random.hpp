// Seeded draws on the host. The standard fixes mt19937_64's output but not that of its distributions
// or of std::shuffle, so these are spelled out: a seed gives the same split on every platform.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <random>
#include <utility>

namespace graft {

// What the draws are for. One seed gives each purpose a sequence of its own.
enum class Purpose : uint32_t { split, weights, batch_order, search, surrogate, generated_data };

class Random {
 public:
  Random(uint64_t seed, Purpose purpose, uint32_t index = 0) {
    std::seed_seq words{static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32),
                        static_cast<uint32_t>(purpose), index};
    engine_.seed(words);
  }

  int below(int bound) { return static_cast<int>(engine_() % static_cast<uint64_t>(bound)); }
  double uniform() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }  // in [0, 1)

  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  void shuffle(auto& items) {
    for (int last = static_cast<int>(items.size()) - 1; last > 0; --last) {
      std::swap(items[last], items[below(last + 1)]);
    }
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace graft
