// Runs one operation on the target against a float64 oracle. A case declares its operands, then gives
// run() the backend calls and the forward formula. The rig draws the inputs, derives the gradients from
// the formula, and checks results, tails, untouched inputs, recording and repeatability.
#pragma once

#include <deque>
#include <optional>
#include <source_location>
#include <type_traits>

#include "kernels/philox.hpp"
#include "tests/kernels/rig/array.hpp"
#include "tests/kernels/rig/device_graphs.hpp"
#include "tests/kernels/rig/variants.hpp"

namespace graft::test {

struct Operation {
  Workload workload;  // the rig adds the rows, the graphs, the replicas and the widest matrix
  std::function<void()> forward;
  std::function<void()> backward;
  std::function<void()> oracle;  // for one replica
  // For operands that are not arrays. `prepare` comes before the oracle and again before each run,
  // and must upload the same both times; `verify` follows each forward pass.
  std::function<void()> prepare;
  std::function<void()> verify;
  const Array* read_by_backward = nullptr;  // other outputs are spoiled between the passes
};

class Rig {
 public:
  Rig(Backend& backend, const Variant& variant);

  Backend& backend() const { return *backend_; }
  bool training() const { return variant_.training; }
  int replicas() const { return variant_.replicas; }
  int replica() const { return replica_; }  // that the oracle is computing

  // What differs between the full run and the reduced one.
  const Extent& rows(int capacity);
  const Extent& fixed_rows(int count);
  PackedGraphs graphs(const std::vector<Graph>& graphs, int edge_columns = 0, int edge_table_rows = 0);
  const Batch& batch() const { return batches_[reduced_]; }
  const Extent& node_rows() const { return extents_[0]; }
  const Extent& graph_rows() const { return extents_[1]; }
  const Extent& edge_rows() const { return extents_[2]; }
  void set_steps(StepState full, StepState reduced) { steps_ = {full, reduced}; }
  const StepState& step() const { return steps_[reduced_]; }

  RandomSite random_site() const;
  PhiloxBlock draw(uint32_t first, uint32_t second) const;  // on that site
  // Of a dropout at `rate` on random_site(): 0, or the scale of a kept value.
  double dropout_factor(float rate, uint32_t row, uint32_t column) const;
  // Coordinate `index` of a probe direction on random_site().
  double normal_draw(int direction, int index) const;

  Array& array(const std::string& name, Access access, const Extent& rows, int width);
  Array& input(const std::string& name, const Extent& rows, int width);
  Array& parameter(const std::string& name, int rows, int width);
  Array& output(const std::string& name, const Extent& rows, int width, bool accumulated = false);

  // These are null unless the variant trains, and for an absent array.
  float* saved(const Extent& rows, int width, bool present = true);
  const float* given_gradient(Array& output);
  float* gradient(Array& of, bool accumulated = false);
  float* parameter_gradient(Array& of) { return gradient(of, true); }

  // For all outputs and gradients declared from now on.
  void set_tolerance(double relative) { tolerance_ = relative; }
  // For `verify`: compares, and includes `actual` in the check for the same bits.
  void expect(const char* name, const std::vector<double>& actual, const std::vector<double>& expected,
              Tolerance tolerance);

  void run(const Operation& operation);
  int array_count() const { return static_cast<int>(arrays_.size()); }

 private:
  struct Pairing {
    Array* gradient;
    Array* of;
    bool accumulated = false;
  };

  Workload complete(Workload workload) const;
  void set_up(const Operation& operation, bool reduced);
  void consult_oracle(const Operation& operation);
  void upload(const Operation& operation, float input_tail);
  void execute(const Operation& operation, const std::function<void()>& forward,
               const std::function<void()>& backward);
  void verify(const Array& array);
  bool is_gradient(const Array& array) const;

  Backend* backend_;
  Variant variant_;
  Random random_{1, Purpose::generated_data};
  double tolerance_ = Tolerance{}.relative;
  bool reduced_ = false;
  int replica_ = 0;
  std::vector<StepState> steps_{{0, 0.1F, 0.5F}, {70001, 0.03F, 0.25F}};
  DeviceBuffer<StepState> device_step_;
  std::deque<Extent> extents_;
  std::vector<DeviceBuffer<int32_t>> counts_;  // of the first extents; the others are fixed
  std::vector<Batch> batches_;
  std::optional<DeviceGraphs> device_graphs_;
  PackedGraphs graphs_;
  std::deque<Array> arrays_;
  std::vector<Array*> present_;
  std::vector<Pairing> given_gradients_, gradients_;
  std::vector<double> results_;  // all that the last run computed
};

void run_variants(const std::function<void(Rig&)>& body, const Variants& variants,
                  std::source_location where);

// One line of a table of cases. A failure names the line.
template <typename Case>
void check(void (*body)(Rig&, const Case&), const std::type_identity_t<Case>& sizes,
           const Variants& variants = usual_variants(),
           std::source_location where = std::source_location::current()) {
  run_variants([&](Rig& rig) { body(rig, sizes); }, variants, where);
}

}  // namespace graft::test
