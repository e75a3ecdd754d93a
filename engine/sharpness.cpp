#include "engine/sharpness.hpp"

#include <cmath>
#include <numeric>

#include "data/random.hpp"
#include "engine/optimizers/ranks.hpp"

namespace graft {

Sharpness measure_sharpness(Runner& runner, std::vector<int> examples, int batch_size, int draws,
                            Ranks* ranks) {
  Random(0, Purpose::batch_order).shuffle(examples);
  std::vector<int> batch(std::min<size_t>(batch_size, examples.size()));
  std::vector<double> rises(draws);
  for (int draw = 0; draw < draws; ++draw) {
    if (!is_own(ranks, draw)) continue;
    for (size_t i = 0; i < batch.size(); ++i)
      batch[i] = examples[(draw * batch.size() + i) % examples.size()];
    // Opposite noises cancel the gradient's part, which has mean 0 and would drown the rest.
    const auto [center, ahead, behind] = runner.losses_around(batch, kSharpnessNoise, draw);
    rises[draw] = (ahead + behind) / 2 - center;
  }
  if (ranks) ranks->merge(rises);
  const double mean = std::accumulate(rises.begin(), rises.end(), 0.0) / draws;
  double squares = 0;
  for (const double rise : rises) squares += (rise - mean) * (rise - mean);
  return {mean, std::sqrt(squares / (draws - 1) / draws)};
}

}  // namespace graft
