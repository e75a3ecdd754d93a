// The one interface between the engine and a device. Rules for every operation:
// - It runs in order after those before it, allocates nothing and never waits for the device. What
//   it launches depends only on the host-side fields of its arguments, so it can be recorded.
// - It overwrites its outputs, which overlap nothing else, unless its contract says otherwise.
// - Sums run in a fixed order: the same arguments and thread count give the same bits.
// - `saved_*` buffers are null in a forward-only pass. Otherwise there is one replica, and forward
//   fills them, in a form of the backend's own, for backward.
// - Backward takes the forward call's arguments again, with inputs and saved buffers unchanged; it reads
//   the output only where its contract says so. It adds to the gradient of each parameter that is present,
//   and overwrites the other gradients unless told to accumulate.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "kernels/batch_ops.hpp"
#include "kernels/dense_ops.hpp"
#include "kernels/graph_ops.hpp"
#include "kernels/measuring.hpp"
#include "kernels/message_ops.hpp"
#include "kernels/probe_ops.hpp"
#include "kernels/sequence_ops.hpp"
#include "kernels/training_ops.hpp"

namespace graft {

// Upper bounds on the operations to come, from which a backend sizes its scratch memory.
struct Workload {
  int nodes = 0;  // the row capacity of any matrix
  int graphs = 0;
  int edges = 0;
  int largest_graph = 0;
  int replicas = 1;
  int width = 0;           // of any matrix's rows
  int64_t table_size = 0;  // floats in any one weight matrix or embedding table
  int heads = 0;
  int head_width = 0;
  int edge_table_rows = 0;
  int gine_width = 0;                     // of an aggregation with an edge table
  size_t upload_bytes = 0;                // uploaded for one step
  int64_t parameters = 0;                 // whose gradients one call of defer_sums() adds to
  Precision precision = Precision::fp32;  // the lowest that an operation asks for
  int recurrent_width = 0;

  bool operator==(const Workload&) const = default;
};

// Aligned to 256 bytes, and not initialised. It must not outlive its backend.
using DeviceMemory = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

// One thread at a time may use a backend.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string kind() const = 0;         // "cpu" or "cuda"
  virtual std::string description() const = 0;  // the hardware, for a person

  virtual size_t free_bytes() const = 0;
  virtual size_t scratch_bytes(const Workload& workload) const = 0;
  // Replaces the scratch memory, which ends the life of all recordings.
  virtual void reserve(const Workload& workload) = 0;
  virtual DeviceMemory allocate(size_t bytes) = 0;  // this and reserve() throw std::bad_alloc

  // `host` may be reused at once. Uploads within Workload::upload_bytes a step do not drain the device.
  virtual void upload(void* device, const void* host, size_t bytes) = 0;
  // Waits for all earlier work, and throws if any of it failed.
  virtual void download(void* host, const void* device, size_t bytes) = 0;
  virtual void zero(void* device, size_t bytes) = 0;

  // Returns a function that performs the operations which `work` calls; none is performed now.
  // `work` must make the same calls every time, and neither upload nor download.
  virtual std::function<void()> record(std::function<void()> work) = 0;
  // Performs `work`. What its backward operations add to parameters' gradients may arrive only as it
  // returns, so `work` must not otherwise touch those gradients. Can be recorded.
  virtual void defer_sums(const std::function<void()>& work) { work(); }
  // Performs `work` and waits for it. Returns the seconds from its start on the device to its end there.
  virtual double time(const std::function<void()>& work) = 0;

  virtual size_t cache_bytes() const = 0;  // of the last level
  // Returns its floating-point operations.
  virtual double exercise(const Arithmetic& op) = 0;
  virtual Baselines* baselines() { return nullptr; }

  virtual void gather(const Gather& op) = 0;

  virtual void linear(const Linear& op) = 0;
  virtual void linear_backward(const Linear& op, const LinearGradients& gradients) = 0;
  virtual void finish(const Finish& op) = 0;
  virtual void finish_backward(const Finish& op, const EpilogueGradients& gradients) = 0;
  // A backend that draws faster than it reads need not store anything.
  virtual void draw_dropout(const DropoutDraws& /*op*/) {}
  virtual void embed(const Embedding& op) = 0;
  virtual void embed_backward(const Embedding& op, const float* output_gradient, float* table_gradient) = 0;
  virtual void project_sparse(const SparseProjection& op) = 0;
  virtual void project_sparse_backward(const SparseProjection& op, const float* output_gradient,
                                       float* table_gradient) = 0;
  virtual void blend(const Blend& op) = 0;
  virtual void maximum(const Maximum& op) = 0;
  virtual void maximum_backward(const Maximum& op, const MaximumGradients& gradients) = 0;
  virtual void keep_top(const TopK& op) = 0;
  // Adds to `input_gradient`.
  virtual void keep_top_backward(const TopK& op, const float* output_gradient, float* input_gradient) = 0;

  virtual void shortest_paths(const PackedGraphs& graphs, uint8_t* distance) = 0;
  virtual void proximity(const PackedGraphs& graphs, float* proximity) = 0;
  virtual void attend(const Attention& op) = 0;
  virtual void attend_backward(const Attention& op, const AttentionGradients& gradients) = 0;
  virtual void aggregate(const Aggregation& op) = 0;
  virtual void aggregate_backward(const Aggregation& op, const AggregationGradients& gradients) = 0;
  virtual void attend_neighbours(const NeighbourAttention& op) = 0;
  virtual void attend_neighbours_backward(const NeighbourAttention& op,
                                          const NeighbourAttentionGradients& gradients) = 0;
  virtual void pool(const Pooling& op) = 0;
  virtual void pool_backward(const Pooling& op, const float* output_gradient, float* input_gradient) = 0;

  virtual void transfer(const Transfer& op) = 0;
  virtual void number_rows(const RowNumbering& op) = 0;
  virtual void describe_bonds(const BondFeatures& op) = 0;
  virtual void draw_depths(const DepthDraws& op) = 0;
  virtual void pass_messages(const Messages& op) = 0;
  virtual void pass_messages_backward(const Messages& op, const MessageGradients& gradients) = 0;
  virtual void attend_within_rows(const RowAttention& op) = 0;
  virtual void attend_within_rows_backward(const RowAttention& op,
                                           const RowAttentionGradients& gradients) = 0;
  virtual void normalise(const Normalisation& op) = 0;
  virtual void normalise_backward(const Normalisation& op, const NormalisationGradients& gradients) = 0;
  virtual void attend_bonds(const BondAttention& op) = 0;
  virtual void attend_bonds_backward(const BondAttention& op, const BondAttentionGradients& gradients) = 0;
  virtual void recur(const Recurrence& op) = 0;
  virtual void recur_backward(const Recurrence& op, const RecurrenceGradients& gradients) = 0;

  // Of two views, [rows, width]: the logits of their mean probabilities, or their mean values.
  virtual void merge_views(const Loss& op, Output merged) = 0;
  virtual void loss(const Loss& op) = 0;
  virtual void shortfall(const Loss& op, Goal goal) = 0;  // writes only the losses
  virtual void perturb(const Perturbation& op) = 0;
  virtual void estimate_gradient(const GradientEstimate& op) = 0;
  virtual void share_by_graph(const GraphShares& op) = 0;
  virtual void jitter(const Jitter& op) = 0;
  virtual void estimate_jitter(const JitterEstimate& op) = 0;
  virtual void center(const Centering& op) = 0;
  virtual void start_inverse(const InverseStart& op) = 0;
  virtual void combine(const Combination& op) = 0;
  virtual void adamw(const AdamW& op) = 0;
  virtual void sgd(const Sgd& op) = 0;
};

}  // namespace graft
