// Average-case sharpness: how much the training loss rises under noise in the weights. It takes forward
// passes alone, and does not depend on the batch size or the optimizer, so that any two runs of a model
// compare.
#pragma once

#include "engine/runner.hpp"

namespace graft {

inline constexpr float kSharpnessNoise = 0.01F;  // the deviation, for each weight

struct Sharpness {
  double rise = 0;
  double standard_error = 0;
};

// The mean over `draws` batches, at least two, each with noise of its own. Ranks share them out.
Sharpness measure_sharpness(Runner& runner, std::vector<int> examples, int batch_size, int draws,
                            Ranks* ranks);

}  // namespace graft
