// The CPU backend's class. Each operation's methods are defined in the file that is named for it.
#pragma once

#include "kernels/backend.hpp"
#include "kernels/cpu/team.hpp"

namespace graft::cpu {

// What each family of operations takes from the team.
ScratchSize linear_scratch(const Workload& workload);
ScratchSize aggregation_scratch(const Workload& workload);
ScratchSize attention_scratch(const Workload& workload);
ScratchSize neighbour_attention_scratch(const Workload& workload);
ScratchSize bond_attention_scratch(const Workload& workload);
ScratchSize recurrence_scratch(const Workload& workload);
ScratchSize shortest_paths_scratch(const Workload& workload);

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(int threads) : team_(threads) {}
  // On scratch memory that stays the caller's.
  CpuBackend(int threads, std::byte* scratch, ScratchSize size) : team_(threads) {
    team_.adopt({scratch, [](std::byte*) {}}, size);
  }

  std::string kind() const override { return "cpu"; }
  std::string description() const override;

  size_t free_bytes() const override;
  size_t scratch_bytes(const Workload& workload) const override;
  void reserve(const Workload& workload) override;
  DeviceMemory allocate(size_t bytes) override;
  void upload(void* device, const void* host, size_t bytes) override;
  void download(void* host, const void* device, size_t bytes) override;
  void zero(void* device, size_t bytes) override;
  std::function<void()> record(std::function<void()> work) override { return work; }
  double time(const std::function<void()>& work) override;
  size_t cache_bytes() const override;
  double exercise(const Arithmetic& op) override;

  void gather(const Gather& op) override;

  void linear(const Linear& op) override;
  void linear_backward(const Linear& op, const LinearGradients& gradients) override;
  void finish(const Finish& op) override;
  void finish_backward(const Finish& op, const EpilogueGradients& gradients) override;
  void draw_dropout(const DropoutDraws& op) override;
  void embed(const Embedding& op) override;
  void embed_backward(const Embedding& op, const float* output_gradient, float* table_gradient) override;
  void project_sparse(const SparseProjection& op) override;
  void project_sparse_backward(const SparseProjection& op, const float* output_gradient,
                               float* table_gradient) override;
  void blend(const Blend& op) override;
  void maximum(const Maximum& op) override;
  void maximum_backward(const Maximum& op, const MaximumGradients& gradients) override;
  void keep_top(const TopK& op) override;
  void keep_top_backward(const TopK& op, const float* output_gradient, float* input_gradient) override;

  void shortest_paths(const PackedGraphs& graphs, uint8_t* distance) override;
  void proximity(const PackedGraphs& graphs, float* proximity) override;
  void attend(const Attention& op) override;
  void attend_backward(const Attention& op, const AttentionGradients& gradients) override;
  void aggregate(const Aggregation& op) override;
  void aggregate_backward(const Aggregation& op, const AggregationGradients& gradients) override;
  void attend_neighbours(const NeighbourAttention& op) override;
  void attend_neighbours_backward(const NeighbourAttention& op,
                                  const NeighbourAttentionGradients& gradients) override;
  void pool(const Pooling& op) override;
  void pool_backward(const Pooling& op, const float* output_gradient, float* input_gradient) override;

  void transfer(const Transfer& op) override;
  void number_rows(const RowNumbering& op) override;
  void describe_bonds(const BondFeatures& op) override;
  void draw_depths(const DepthDraws& op) override;
  void pass_messages(const Messages& op) override;
  void pass_messages_backward(const Messages& op, const MessageGradients& gradients) override;
  void attend_within_rows(const RowAttention& op) override;
  void attend_within_rows_backward(const RowAttention& op, const RowAttentionGradients& gradients) override;
  void normalise(const Normalisation& op) override;
  void normalise_backward(const Normalisation& op, const NormalisationGradients& gradients) override;
  void attend_bonds(const BondAttention& op) override;
  void attend_bonds_backward(const BondAttention& op, const BondAttentionGradients& gradients) override;
  void recur(const Recurrence& op) override;
  void recur_backward(const Recurrence& op, const RecurrenceGradients& gradients) override;

  void merge_views(const Loss& op, Output merged) override;
  void loss(const Loss& op) override;
  void shortfall(const Loss& op, Goal goal) override;
  void perturb(const Perturbation& op) override;
  void estimate_gradient(const GradientEstimate& op) override;
  void share_by_graph(const GraphShares& op) override;
  void jitter(const Jitter& op) override;
  void estimate_jitter(const JitterEstimate& op) override;
  void center(const Centering& op) override;
  void start_inverse(const InverseStart& op) override;
  void combine(const Combination& op) override;
  void adamw(const AdamW& op) override;
  void sgd(const Sgd& op) override;

 private:
  ScratchSize scratch_size(const Workload& workload) const;

  Team team_;
};

}  // namespace graft::cpu
