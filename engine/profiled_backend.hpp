// A backend that times each operation of another. To do so it runs them one at a time, unrecorded and with
// no sum deferred, which on a GPU adds a launch's latency to each.
#pragma once

#include <map>
#include <vector>

#include "kernels/backend.hpp"

namespace graft {

struct OperationTime {
  std::string operation;
  int64_t calls = 0;
  double seconds = 0;
};

// Adds the host's sampling, which precedes each gather, if there was any.
std::vector<OperationTime> with_sampling(std::vector<OperationTime> times, double seconds);

class ProfiledBackend final : public Backend {
 public:
  explicit ProfiledBackend(std::unique_ptr<Backend> inner) : inner_(std::move(inner)) {}

  // The longest first.
  std::vector<OperationTime> times() const;

  // Operations within `work` are performed, and left out of the times.
  void leave_out(const std::function<void()>& work);

  std::string kind() const override { return inner_->kind(); }
  std::string description() const override { return inner_->description(); }
  size_t free_bytes() const override { return inner_->free_bytes(); }
  size_t scratch_bytes(const Workload& workload) const override { return inner_->scratch_bytes(workload); }
  void reserve(const Workload& workload) override { inner_->reserve(workload); }
  DeviceMemory allocate(size_t bytes) override { return inner_->allocate(bytes); }
  std::function<void()> record(std::function<void()> work) override { return work; }
  double time(const std::function<void()>& work) override { return inner_->time(work); }
  size_t cache_bytes() const override { return inner_->cache_bytes(); }
  double exercise(const Arithmetic& op) override { return inner_->exercise(op); }

  void upload(void* device, const void* host, size_t bytes) override {
    timed("upload", &Backend::upload, device, host, bytes);
  }
  void download(void* host, const void* device, size_t bytes) override {
    timed("download", &Backend::download, host, device, bytes);
  }
  void zero(void* device, size_t bytes) override { timed("zero", &Backend::zero, device, bytes); }
  void gather(const Gather& op) override { timed("gather", &Backend::gather, op); }

  void linear(const Linear& op) override { timed("linear" + widths(op), &Backend::linear, op); }
  void linear_backward(const Linear& op, const LinearGradients& gradients) override {
    timed("linear_backward" + widths(op), &Backend::linear_backward, op, gradients);
  }
  void finish(const Finish& op) override { timed("finish", &Backend::finish, op); }
  void finish_backward(const Finish& op, const EpilogueGradients& gradients) override {
    timed("finish_backward", &Backend::finish_backward, op, gradients);
  }
  void draw_dropout(const DropoutDraws& op) override { timed("draw_dropout", &Backend::draw_dropout, op); }
  void embed(const Embedding& op) override { timed("embed", &Backend::embed, op); }
  void embed_backward(const Embedding& op, const float* output_gradient, float* table_gradient) override {
    timed("embed_backward", &Backend::embed_backward, op, output_gradient, table_gradient);
  }
  void project_sparse(const SparseProjection& op) override {
    timed("project_sparse", &Backend::project_sparse, op);
  }
  void project_sparse_backward(const SparseProjection& op, const float* output_gradient,
                               float* table_gradient) override {
    timed("project_sparse_backward", &Backend::project_sparse_backward, op, output_gradient, table_gradient);
  }
  void blend(const Blend& op) override { timed("blend", &Backend::blend, op); }
  void maximum(const Maximum& op) override { timed("maximum", &Backend::maximum, op); }
  void maximum_backward(const Maximum& op, const MaximumGradients& gradients) override {
    timed("maximum_backward", &Backend::maximum_backward, op, gradients);
  }
  void keep_top(const TopK& op) override { timed("keep_top", &Backend::keep_top, op); }
  void keep_top_backward(const TopK& op, const float* output_gradient, float* input_gradient) override {
    timed("keep_top_backward", &Backend::keep_top_backward, op, output_gradient, input_gradient);
  }

  void shortest_paths(const PackedGraphs& graphs, uint8_t* distance) override {
    timed("shortest_paths", &Backend::shortest_paths, graphs, distance);
  }
  void proximity(const PackedGraphs& graphs, float* proximity) override {
    timed("proximity", &Backend::proximity, graphs, proximity);
  }
  void attend(const Attention& op) override { timed("attend", &Backend::attend, op); }
  void attend_backward(const Attention& op, const AttentionGradients& gradients) override {
    timed("attend_backward", &Backend::attend_backward, op, gradients);
  }
  void aggregate(const Aggregation& op) override { timed("aggregate", &Backend::aggregate, op); }
  void aggregate_backward(const Aggregation& op, const AggregationGradients& gradients) override {
    timed("aggregate_backward", &Backend::aggregate_backward, op, gradients);
  }
  void attend_neighbours(const NeighbourAttention& op) override {
    timed("attend_neighbours", &Backend::attend_neighbours, op);
  }
  void attend_neighbours_backward(const NeighbourAttention& op,
                                  const NeighbourAttentionGradients& gradients) override {
    timed("attend_neighbours_backward", &Backend::attend_neighbours_backward, op, gradients);
  }
  void pool(const Pooling& op) override { timed("pool", &Backend::pool, op); }
  void pool_backward(const Pooling& op, const float* output_gradient, float* input_gradient) override {
    timed("pool_backward", &Backend::pool_backward, op, output_gradient, input_gradient);
  }

  void transfer(const Transfer& op) override { timed("transfer", &Backend::transfer, op); }
  void number_rows(const RowNumbering& op) override { timed("number_rows", &Backend::number_rows, op); }
  void describe_bonds(const BondFeatures& op) override {
    timed("describe_bonds", &Backend::describe_bonds, op);
  }
  void draw_depths(const DepthDraws& op) override { timed("draw_depths", &Backend::draw_depths, op); }
  void pass_messages(const Messages& op) override { timed("pass_messages", &Backend::pass_messages, op); }
  void pass_messages_backward(const Messages& op, const MessageGradients& gradients) override {
    timed("pass_messages_backward", &Backend::pass_messages_backward, op, gradients);
  }
  void attend_within_rows(const RowAttention& op) override {
    timed("attend_within_rows", &Backend::attend_within_rows, op);
  }
  void attend_within_rows_backward(const RowAttention& op, const RowAttentionGradients& gradients) override {
    timed("attend_within_rows_backward", &Backend::attend_within_rows_backward, op, gradients);
  }
  void normalise(const Normalisation& op) override { timed("normalise", &Backend::normalise, op); }
  void normalise_backward(const Normalisation& op, const NormalisationGradients& gradients) override {
    timed("normalise_backward", &Backend::normalise_backward, op, gradients);
  }
  void attend_bonds(const BondAttention& op) override { timed("attend_bonds", &Backend::attend_bonds, op); }
  void attend_bonds_backward(const BondAttention& op, const BondAttentionGradients& gradients) override {
    timed("attend_bonds_backward", &Backend::attend_bonds_backward, op, gradients);
  }
  void recur(const Recurrence& op) override { timed("recur", &Backend::recur, op); }
  void recur_backward(const Recurrence& op, const RecurrenceGradients& gradients) override {
    timed("recur_backward", &Backend::recur_backward, op, gradients);
  }

  void merge_views(const Loss& op, Output merged) override {
    timed("merge_views", &Backend::merge_views, op, merged);
  }
  void loss(const Loss& op) override { timed("loss", &Backend::loss, op); }
  void shortfall(const Loss& op, Goal goal) override { timed("shortfall", &Backend::shortfall, op, goal); }
  void perturb(const Perturbation& op) override { timed("perturb", &Backend::perturb, op); }
  void estimate_gradient(const GradientEstimate& op) override {
    timed("estimate_gradient", &Backend::estimate_gradient, op);
  }
  void share_by_graph(const GraphShares& op) override {
    timed("share_by_graph", &Backend::share_by_graph, op);
  }
  void jitter(const Jitter& op) override { timed("jitter", &Backend::jitter, op); }
  void estimate_jitter(const JitterEstimate& op) override {
    timed("estimate_jitter", &Backend::estimate_jitter, op);
  }
  void center(const Centering& op) override { timed("center", &Backend::center, op); }
  void start_inverse(const InverseStart& op) override { timed("start_inverse", &Backend::start_inverse, op); }
  void combine(const Combination& op) override {
    timed(op.formula == Formula::ascent ? "ascend" : "combine", &Backend::combine, op);
  }
  void adamw(const AdamW& op) override { timed("adamw", &Backend::adamw, op); }
  void sgd(const Sgd& op) override { timed("sgd", &Backend::sgd, op); }

 private:
  static std::string widths(const Linear& op);
  void add(const std::string& operation, const std::function<void()>& work);

  void timed(const std::string& operation, auto method, const auto&... arguments) {
    add(operation, [&] { (*inner_.*method)(arguments...); });
  }

  std::unique_ptr<Backend> inner_;
  std::map<std::string, OperationTime> times_;
};

}  // namespace graft
