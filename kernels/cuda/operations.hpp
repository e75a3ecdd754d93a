// The CUDA form of each operation of kernels/backend.hpp. Each zeroes the tails of what it writes.
// A `*_scratch` function bounds the bytes that its operations take from the queue.
#pragma once

#include "kernels/backend.hpp"
#include "kernels/cuda/queue.hpp"

namespace graft::cuda {

class Blas;

double exercise(Queue queue, const Arithmetic& op);

void gather(Queue queue, const Gather& op);

void linear(Queue queue, const Blas& blas, const Linear& op);
void linear_backward(Queue queue, const Blas& blas, const Linear& op, const LinearGradients& gradients);
size_t linear_scratch(int multiprocessors);

void finish(Queue queue, const Finish& op);
void finish_backward(Queue queue, const Finish& op, const EpilogueGradients& gradients);
size_t epilogue_scratch(const Workload& workload);

void embed(Queue queue, const Embedding& op);
void embed_backward(Queue queue, const Embedding& op, const float* output_gradient, float* table_gradient);
void project_sparse(Queue queue, const SparseProjection& op);
void project_sparse_backward(Queue queue, const SparseProjection& op, const float* output_gradient,
                             float* table_gradient);
// For both backward operations, which leave this many partial tables at most.
size_t embedding_scratch(int64_t table_size);
int most_partial_tables(int64_t table_size);

// Adds each row of `edge_gradient`, [edges, width], to the rows of the table that its edge's codes name.
void add_edge_table_gradient(Queue queue, const PackedGraphs& graphs, int width, const float* edge_gradient,
                             float* table_gradient);
// Includes room for `edge_gradient`.
size_t edge_table_scratch(const Workload& workload, int width);

void blend(Queue queue, const Blend& op);
void maximum(Queue queue, const Maximum& op);
void maximum_backward(Queue queue, const Maximum& op, const MaximumGradients& gradients);
void keep_top(Queue queue, const TopK& op);
void keep_top_backward(Queue queue, const TopK& op, const float* output_gradient, float* input_gradient);

void shortest_paths(Queue queue, const PackedGraphs& graphs, uint8_t* distance);
size_t shortest_paths_scratch(const Workload& workload);
void proximity(Queue queue, const PackedGraphs& graphs, float* proximity);

void attend(Queue queue, const Attention& op);
void attend_backward(Queue queue, const Attention& op, const AttentionGradients& gradients);
size_t attention_scratch(const Workload& workload);

void aggregate(Queue queue, const Aggregation& op);
void aggregate_backward(Queue queue, const Aggregation& op, const AggregationGradients& gradients);
size_t aggregation_scratch(const Workload& workload);

void attend_neighbours(Queue queue, const NeighbourAttention& op);
void attend_neighbours_backward(Queue queue, const NeighbourAttention& op,
                                const NeighbourAttentionGradients& gradients);
size_t neighbour_attention_scratch(const Workload& workload);

void pool(Queue queue, const Pooling& op);
void pool_backward(Queue queue, const Pooling& op, const float* output_gradient, float* input_gradient);

void transfer(Queue queue, const Transfer& op);
void number_rows(Queue queue, const RowNumbering& op);
void describe_bonds(Queue queue, const BondFeatures& op);
void draw_depths(Queue queue, const DepthDraws& op);
void pass_messages(Queue queue, const Messages& op);
void pass_messages_backward(Queue queue, const Messages& op, const MessageGradients& gradients);
void attend_within_rows(Queue queue, const RowAttention& op);
void attend_within_rows_backward(Queue queue, const RowAttention& op, const RowAttentionGradients& gradients);
void normalise(Queue queue, const Normalisation& op);
void normalise_backward(Queue queue, const Normalisation& op, const NormalisationGradients& gradients);
void attend_bonds(Queue queue, const BondAttention& op);
void attend_bonds_backward(Queue queue, const BondAttention& op, const BondAttentionGradients& gradients);
size_t bond_attention_scratch(const Workload& workload);  // which covers the norms too
void recur(Queue queue, const Recurrence& op);
void recur_backward(Queue queue, const Recurrence& op, const RecurrenceGradients& gradients);

void merge_views(Queue queue, const Loss& op, Output merged);
void loss(Queue queue, const Loss& op);
void shortfall(Queue queue, const Loss& op, Goal goal);
size_t loss_scratch(const Workload& workload);
size_t shortfall_scratch(const Workload& workload);

void perturb(Queue queue, const Perturbation& op);
void estimate_gradient(Queue queue, const GradientEstimate& op);
void share_by_graph(Queue queue, const GraphShares& op);
void jitter(Queue queue, const Jitter& op);
void estimate_jitter(Queue queue, const JitterEstimate& op);
void center(Queue queue, const Centering& op);
void start_inverse(Queue queue, const InverseStart& op);

void combine(Queue queue, const Combination& op);
void adamw(Queue queue, const AdamW& op);
void sgd(Queue queue, const Sgd& op);
size_t optimizer_scratch();

}  // namespace graft::cuda
