// The half of Rig with which a case declares its operands.
#include <numbers>
#include <stdexcept>

#include "kernels/philox.hpp"
#include "tests/kernels/rig/rig.hpp"

namespace graft::test {
namespace {

constexpr uint64_t kSeed = 0x0123456789ABCDEF;
constexpr uint32_t kSite = 11;

// Given gradients are of size 1, so a gradient that cancels to 0 keeps rounding errors of that scale.
constexpr double kLeastGradientScale = 0.25;

}  // namespace

Rig::Rig(Backend& backend, const Variant& variant)
    : backend_(&backend), variant_(variant), device_step_(backend, 1) {}

const Extent& Rig::rows(int capacity) {
  if (counts_.size() != extents_.size()) throw std::logic_error("declare rows and graphs before arrays");
  return extents_.emplace_back(Extent{{capacity, counts_.emplace_back(*backend_, 1).data()}, capacity});
}

const Extent& Rig::fixed_rows(int count) { return extents_.emplace_back(Extent{{count}, count}); }

PackedGraphs Rig::graphs(const std::vector<Graph>& graphs, int edge_columns, int edge_table_rows) {
  batches_ = {{graphs, edge_columns, edge_table_rows}, {reduced(graphs), edge_columns, edge_table_rows}};
  const Batch& full = batches_[0];
  rows(full.nodes());
  rows(full.graphs());
  rows(full.first_edge.back());
  device_graphs_.emplace(*backend_, full);
  return graphs_ = device_graphs_->view(node_rows().rows, graph_rows().rows, edge_columns, edge_table_rows);
}

RandomSite Rig::random_site() const { return {kSeed, kSite, device_step_.data()}; }

PhiloxBlock Rig::draw(uint32_t first, uint32_t second) const {
  return draw_block({kSeed, kSite, &step()}, first, second);
}

double Rig::dropout_factor(float rate, uint32_t row, uint32_t column) const {
  if (rate == 0) return 1;
  const PhiloxBlock block = draw(row, column / kDropoutDrawsPerBlock);
  const bool kept = dropout_draw(block, column % kDropoutDrawsPerBlock) >= dropout_threshold(rate);
  return kept ? dropout_scale(rate) : 0;
}

double Rig::normal_draw(int direction, int index) const {
  const PhiloxBlock block = draw(index / kNormalDrawsPerBlock, direction);
  const int pair = index % kNormalDrawsPerBlock / 2 * 2;
  const double radius = std::sqrt(-2 * std::log(double{unit_interval(block.word[pair])}));
  const double angle = 2 * std::numbers::pi * (unit_interval(block.word[pair + 1]) - 0.5);
  return radius * (index % 2 == 0 ? std::cos(angle) : std::sin(angle));
}

Array& Rig::array(const std::string& name, Access access, const Extent& rows, int width) {
  const int number = array_count();
  const Placement placement{
      .replicas = replicas(),
      .gap = variant_.strides == Strides::packed ? 0 : 4 * (number + 1) + (variant_.strides == Strides::odd),
      .shift = variant_.misaligned == kAllArrays || variant_.misaligned == number};
  return arrays_.emplace_back(*backend_, name, access, rows, width, placement).within({tolerance_});
}

Array& Rig::input(const std::string& name, const Extent& rows, int width) {
  Array& result = array(name, Access::reads, rows, width);
  return variant_.sharing == Sharing::inputs ? result.shared() : result;
}

Array& Rig::parameter(const std::string& name, int rows, int width) {
  Array& result = array(name, Access::reads, fixed_rows(rows), width);
  return variant_.sharing == Sharing::parameters ? result.shared() : result;
}

Array& Rig::output(const std::string& name, const Extent& rows, int width, bool accumulated) {
  return array(name, accumulated ? Access::updates : Access::overwrites, rows, width);
}

float* Rig::saved(const Extent& rows, int width, bool present) {
  return training() && present ? array("a saved buffer", Access::saves, rows, width).data() : nullptr;
}

const float* Rig::given_gradient(Array& output) {
  if (!training()) return nullptr;
  Array& given = input("the gradient of " + output.name(), output.extent(), output.width());
  given_gradients_.push_back({&given, &output});
  return given.data();
}

float* Rig::gradient(Array& of, bool accumulated) {
  if (!training() || !of) return nullptr;
  Array& result = output("the gradient of " + of.name(), of.extent(), of.width(), accumulated);
  gradients_.push_back({&result, &of, accumulated});
  return result.within({tolerance_, kLeastGradientScale}).data();
}

}  // namespace graft::test
