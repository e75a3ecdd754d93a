#include "engine/schedule.hpp"

#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "data/input_error.hpp"

namespace graft {

int64_t Schedule::total_steps(int64_t examples) const {
  constexpr int64_t kMaxSteps = std::numeric_limits<uint32_t>::max();
  const int64_t total = steps > 0 ? steps : epochs * ((examples + batch_size - 1) / batch_size);
  if (total > kMaxSteps)
    throw InputError(fmt::format("a run can have {} steps at most, not {}", kMaxSteps, total));
  return total;
}

double Schedule::rate_at(int64_t step, int64_t total_steps) const {
  const double rise = warmup * static_cast<double>(total_steps),
               fall = static_cast<double>(total_steps) - rise;
  const auto done = static_cast<double>(step + 1), whole_rise = std::max(1.0, rise);
  const double peak = root_factor > 0 ? root_factor / std::sqrt(whole_rise) : learning_rate;
  if (decay == Decay::inverse_root) return peak * std::min(done / whole_rise, std::sqrt(whole_rise / done));
  if (decay == Decay::exponential) {
    constexpr double kFloor = 0.1;
    return peak *
           (done <= rise ? std::lerp(kFloor, 1.0, done / rise) : std::pow(kFloor, (done - rise) / fall));
  }
  // A phase of no steps divides to infinity, and so drops out.
  return peak * std::min({1.0, done / rise, static_cast<double>(total_steps - step) / fall});
}

double Schedule::probe_size_at(int epoch, const OptimizerOptions& optimizer) const {
  // One coordinate moves the loss far less than all of them do.
  const double least = optimizer.uses(Estimator::cge) ? 1e-4 : 1e-5;
  const int decays = epoch / decay_epochs;
  return std::max(probe_size * std::pow(probe_decay, decays), std::min(probe_size, least));
}

double Schedule::radius_share_at(int epoch) const {
  const int decays = epoch / decay_epochs;
  return std::pow(radius_decay, decays);
}

}  // namespace graft
