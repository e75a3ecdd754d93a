// Holds one backend against another on whole training steps, over generated graphs.
#pragma once

#include <string>
#include <vector>

#include "engine/runner.hpp"

namespace graft {

struct CheckCase {
  std::string architecture;
  LossKind loss = LossKind::binary;
  Method method = Method::adamw;
  std::vector<int> graph_sizes;
};

// Every GNN, topology, combination, encoding, attention term, loss and kind of optimizer, at the scales'
// widths; and both backbones. The quick list is one of Adam and one of SZO, on a few small graphs.
std::vector<CheckCase> check_cases(bool quick);

// Differences are relative to the trusted backend's norm, and NaN where either gave one.
struct CheckResult {
  double output = 0;
  double gradient = 0;   // the worst tensor's
  double loss = 0;       // the worst of three steps
  bool repeats = false;  // the tested backend gave the same bits twice
  bool passed = false;
};

CheckResult run_check(Backend& trusted, Backend& tested, const CheckCase& check);

}  // namespace graft
