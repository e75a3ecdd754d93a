// Keeps out models that are too slow, without measuring every one: what the measured ones show of each gene's
// cost rules out those that are clearly over the limit. None is admitted unmeasured.
#pragma once

#include <functional>
#include <optional>

#include "engine/architecture.hpp"
#include "nas/regressor.hpp"

namespace graft {

class LatencyScreen {
 public:
  // Gives nothing for a model that cannot be run. That one is admitted, so that its trial says why.
  using Measure = std::function<std::optional<double>(const Architecture&)>;

  LatencyScreen(double limit, Measure measure) : limit_(limit), measure_(std::move(measure)) {}

  bool admits(const Architecture& architecture);
  int refused() const { return refused_; }
  // The least that was measured.
  std::optional<double> fastest() const;

 private:
  void refit();

  double limit_, margin_ = 0;
  Measure measure_;
  Observations logarithms_;
  Regressor predict_;
  int refused_ = 0;
};

}  // namespace graft
