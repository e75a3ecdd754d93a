// A layer's input, centred and multiplied by the inverse of its damped covariance. In the input's place, it
// turns the weight's gradient into the ridge regression of the result's gradient on the input.
#pragma once

#include "engine/layers/pass.hpp"

namespace graft {

// The inverse takes cubic time, so a wider input is only centred.
inline constexpr int kWidestWhitened = 1024;

class Whitening {
 public:
  Whitening(Planner& planner, int width);

  // Of one replica. The result lasts until another layer's.
  Input apply(const Pass& pass, Input input) const;

 private:
  int width_;
  Buffer<float> centered_, whitened_, inverses_[2], errors_[2];
  Buffer<int32_t> count_;
};

}  // namespace graft
