// The half of Rig that runs a case.
#include "tests/kernels/rig/rig.hpp"

#include <doctest/doctest.h>

#include <algorithm>

#include "tests/support/target.hpp"

namespace graft::test {
namespace {

// Nearer to a relu's kink than this, rounding could decide the gradient, so inputs are drawn again.
constexpr double kKinkMargin = 3e-6;

// Which of the two rules for tails the target follows. One operation tells; all must then keep to it.
bool zeroes_tails() {
  static const bool zeroes = [] {
    const auto backend = make_target_backend();
    backend->reserve({.nodes = 2, .width = 1});
    const DeviceBuffer<int32_t> count(*backend, std::vector{1});
    const DeviceBuffer<float> input(*backend, {1.F, 0.F}), output(*backend, {kNan, kNan});
    backend->blend(
        {.rows = {2, count.data()}, .width = 1, .first = {input.data()}, .output = {output.data()}});
    return output.download()[1] == 0;
  }();
  return zeroes;
}

}  // namespace

void Rig::expect(const char* name, const std::vector<double>& actual, const std::vector<double>& expected,
                 Tolerance tolerance) {
  const std::string difference = disagreement(actual, expected, tolerance);
  CHECK_MESSAGE(difference.empty(), "in ", std::string(name), ", ", difference);
  results_.insert(results_.end(), actual.begin(), actual.end());
}

void Rig::run(const Operation& operation) {
  for (Array& array : arrays_) {
    if (array) present_.push_back(&array);
  }
  backend_->reserve(complete(operation.workload));
  const std::function<void()> backward = training() ? operation.backward : nullptr;
  set_up(operation, !variant_.replayed);
  if (!variant_.replayed) return execute(operation, operation.forward, backward);

  const auto replay_forward = backend_->record(operation.forward);
  const auto replay_backward = backward ? backend_->record(backward) : nullptr;
  {
    INFO("after recording");
    for (const Array* array : present_) array->verify_unchanged();
  }
  execute(operation, operation.forward, backward);

  INFO("on fewer rows and a later step");
  set_up(operation, true);
  execute(operation, replay_forward, replay_backward);
  const std::vector<double> replayed = results_;

  // A backend that never touches tails meets stale ones, and must not read them either.
  INFO("for the second time");
  upload(operation, zeroes_tails() ? 0 : kNan);
  execute(operation, operation.forward, backward);
  CHECK(same_bits(results_, replayed));
}

Workload Rig::complete(Workload workload) const {
  for (const Array* array : present_) {
    if (array->extent().rows.count) workload.width = std::max(workload.width, array->width());
  }
  workload.nodes = counts_.empty() ? 0 : node_rows().rows.capacity;
  workload.graphs = graphs_.graphs.capacity;
  workload.edges = graphs_.edge_capacity;
  workload.largest_graph = std::max(workload.largest_graph, graphs_.largest_graph);
  workload.edge_table_rows = graphs_.edge_codes.table_rows;
  workload.replicas = replicas();
  return workload;
}

void Rig::set_up(const Operation& operation, bool reduced) {
  reduced_ = reduced;
  device_step_.upload({step()});
  if (device_graphs_) {
    device_graphs_->upload(batch());
    extents_[0].count = batch().nodes();
    extents_[1].count = batch().graphs();
    extents_[2].count = batch().first_edge.back();
  } else if (reduced && !counts_.empty()) {
    extents_[0].count -= extents_[0].count * 2 / 5;
  }
  for (size_t i = 0; i < counts_.size(); ++i) counts_[i].upload({extents_[i].count});
  if (operation.prepare) operation.prepare();
  do {
    for (Array* array : present_) array->draw(random_);
    consult_oracle(operation);
  } while (!gradients_.empty() && tape::nearest_kink() < kKinkMargin);
  upload(operation, 0);
}

void Rig::consult_oracle(const Operation& operation) {
  for (replica_ = 0; replica_ < replicas(); ++replica_) {
    tape::clear();
    for (Array* array : present_) array->show_to_oracle(replica_, !gradients_.empty());
    if (operation.oracle) operation.oracle();

    Real objective;
    for (const Pairing& given : given_gradients_)
      objective += dot(given.gradient->values(), given.of->values());
    tape::differentiate(objective);
    for (const auto& [gradient, of, accumulated] : gradients_) {
      for (size_t i = 0; i < of->values().size(); ++i) {
        Real& element = gradient->values()[i];
        element = (accumulated ? element.value : 0) + tape::derivative(of->values()[i]);
      }
    }
    for (Array* array : present_) array->take_from_oracle();
  }
}

void Rig::upload(const Operation& operation, float input_tail) {
  for (Array* array : present_) array->upload(input_tail);
  if (operation.prepare) operation.prepare();
}

void Rig::execute(const Operation& operation, const std::function<void()>& forward,
                  const std::function<void()>& backward) {
  results_.clear();
  forward();
  if (operation.verify) operation.verify();
  for (const Array* array : present_) {
    if (!array->written() || is_gradient(*array)) continue;
    verify(*array);
    if (array != operation.read_by_backward) array->spoil();
  }
  if (backward) backward();
  for (const Pairing& pairing : gradients_) verify(*pairing.gradient);
  for (const Array* array : present_) {
    if (!array->written()) array->verify_unchanged();
  }
}

void Rig::verify(const Array& array) {
  const std::vector<float> live = array.verify(zeroes_tails());
  results_.insert(results_.end(), live.begin(), live.end());
}

bool Rig::is_gradient(const Array& array) const {
  return std::ranges::count(gradients_, &array, &Pairing::gradient) > 0;
}

void run_variants(const std::function<void(Rig&)>& body, const Variants& variants,
                  std::source_location where) {
  INFO("the case at ", std::string(where.file_name()), ":", where.line());
  zeroes_tails();  // before this case has a backend of its own
  const auto backend = make_target_backend();
  const auto run_one = [&](const Variant& variant) {
    INFO("variant: ", std::string(variant.name));
    Rig rig(*backend, variant);
    body(rig);
    return rig.array_count();
  };
  for (Variant variant : variants) {
    if (variant.misaligned != kEachArrayInTurn) {
      run_one(variant);
      continue;
    }
    for (int number = 0, arrays = 1; number < arrays; ++number) {
      CAPTURE(number);
      variant.misaligned = number;
      arrays = run_one(variant);
    }
  }
}

}  // namespace graft::test
