// A case is one operation at one shape. It places its operands, then hands over each pass to be measured.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "bench/suite/samples.hpp"
#include "engine/architecture.hpp"
#include "kernels/backend.hpp"

namespace graft::bench {

using Work = std::function<void()>;
using Shape = std::vector<std::pair<std::string, int64_t>>;

// The least that the job needs, whatever an implementation spends: each operand moved once.
struct Cost {
  double bytes = 0;
  double flops = 0;
};

inline constexpr const char* kOurs = "graft";

struct Trial {
  std::string pass;
  std::string implementation = kOurs;
  Cost cost;
  Work work;
  // Returns the relative error of what `run` computes; that is `work`, in the form that will be timed.
  std::function<double(const Work& run)> check;
  Precision precision = Precision::fp32;
  double tolerance = precision == Precision::fp16 ? 1e-2 : 1e-4;
  int step_graphs = 0;  // for whole steps, which record themselves
};

using Measure = std::function<void(const Trial&)>;

struct Case {
  std::string name;
  const Sample* sample = nullptr;  // null where the operation reads no graph
  Shape shape;
  std::vector<std::string> passes;
  // Throws DoesNotFit. Passes that were measured before that stand.
  std::function<void(Backend&, const Measure&)> run;
};

// What cases take from the options, beside their shapes.
struct Setting {
  Architecture architecture;
  Precision precision = Precision::fp32;
  int queries = 20;
  int probe_chunk = 2;
  int threads = 1;  // for node encodings
};

// Each is defined in the file of its name.
Case attention_case(const Sample& sample, const Setting& setting);
Case aggregation_case(const std::string& name, const Sample& sample, int width);
Case pair_encoding_case(const std::string& name, const Sample& sample);
Case linear_case(const Sample& sample, int in_width, int out_width, Precision precision);
Case perturbation_case(const Setting& setting);
Case step_case(const std::string& name, const Sample& sample, const Setting& setting);

}  // namespace graft::bench
