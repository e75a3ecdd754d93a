// Chooses the cases for a sweep of shapes, and checks and times each. docs/bench.md has the method.
#pragma once

#include <optional>

#include "bench/suite/timer.hpp"

namespace graft::bench {

// In the order in which they run. "aggregation" stands for the six GNNs'.
std::vector<std::string> benchmark_names();
bool is_aggregation(const std::string& name);

struct Sweep {
  std::vector<std::string> names;  // all, if empty
  std::vector<Sample> samples;
  std::vector<Scale> scales;
  std::vector<int> widths;  // of the aggregations
  Setting setting;
};

// Throws InputError for a width that GAT's heads do not divide. It needs no samples.
void check_widths(const Sweep& sweep);
// They point into the sweep, whose widths must pass that check.
std::vector<Case> cases_of(const Sweep& sweep);

struct Rates {
  Timing timing;
  double bytes_per_second = 0;
  double flops_per_second = 0;
  double roofline_share = 0;
};

enum class Status { ok, failed, skipped };

struct Result {
  const Case* of = nullptr;
  std::string pass, implementation;
  Status status = Status::ok;
  std::string reason;
  Precision precision = Precision::fp32;
  Cost cost;
  std::optional<double> error, tolerance;
  std::optional<Rates> warm, cold;  // only where the check passed
  std::optional<double> graphs_per_second;
  std::optional<double> time_ratio;  // a baseline's warm time over ours
};

std::vector<Result> run_case(Backend& backend, const Timer& timer, const Roofline& roofline, const Case& of);

}  // namespace graft::bench
