// The posterior mean of a zero-mean Gaussian process with 1e-10 on the diagonal and the kernel
// amplitude * exp(-|a - b|^2 / (2 length^2)). Amplitude and length, each within [1e-5, 1e5], maximise the
// marginal likelihood.
#pragma once

#include "nas/regressor.hpp"

namespace graft {

// The process has no noise, so no two rows may have the same features. Cubic in the number of rows.
Regressor fit_gaussian_process(const Observations& observations);

}  // namespace graft
