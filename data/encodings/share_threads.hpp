// Threads for items of very different sizes: small items run side by side, and large ones one at a time.
#pragma once

#include <vector>

#include "data/encodings/sparse_encodings.hpp"
#include "data/parallel_for.hpp"

namespace graft {

// Calls body(index, threads it may use) for each index.
void share_threads(int count, int threads, const auto& size_of, const auto& body) {
  std::vector<int> small;
  for (int index = 0; index < count; ++index) {
    if (count == 1 || size_of(index) >= kWorthThreads) {
      body(index, threads);
    } else {
      small.push_back(index);
    }
  }
  parallel_for(static_cast<int>(small.size()), threads, [&](int place) { body(small[place], 1); });
}

}  // namespace graft
