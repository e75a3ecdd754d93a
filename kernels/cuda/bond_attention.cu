// Attention whose keys are bonds, a warp per atom and head. Unbonded pairs all score 0, so they share one
// weight but for the distance. Backward takes each atom as a query and then as a value, and only gathers.
#include "kernels/cuda/head_slice.cuh"
#include "kernels/cuda/operations.hpp"

namespace graft::cuda {
namespace {

struct AtomHead {
  __device__ HeadSlice read(const float* matrix, int64_t row) const {
    return load_slice(matrix + op.place(row, head), op.head_width);
  }
  __device__ void write(float* matrix, int64_t row, HeadSlice slice) const {
    store_slice(matrix + op.place(row, head), op.head_width, slice);
  }
  __device__ float decayed(int distance) const {
    return distance == kUnreachable ? 0 : __expf(-*op.decay[blockIdx.z] * static_cast<float>(distance));
  }
  // With the atom itself halved, and without its neighbours.
  __device__ float unbonded(int distance) const {
    return distance > 1 ? decayed(distance) : distance == 0 ? 0.5F : 0;
  }
  __device__ int first_bond() const { return op.graphs.incoming.row_offsets[atom]; }
  __device__ int end_bond() const { return op.graphs.incoming.row_offsets[atom + 1]; }
  __device__ int neighbour(int bond) const { return op.graphs.incoming.neighbours[bond]; }
  __device__ AtomWeights& weights(int64_t row) const { return op.saved_atoms[row * op.heads + head]; }
  __device__ float& share(int64_t bond) const { return op.saved_shares[bond * op.heads + head]; }

  const BondAttention& op;
  int atom = team_row(), head = blockIdx.y;
};

__device__ HeadSlice attended(const AtomHead& own) {
  const BondAttention& op = own.op;
  const float *value = op.value[blockIdx.z], *key = op.key[blockIdx.z];
  const BondAttention::Pairs pairs = op.pairs_of(own.atom);
  HeadSlice far{}, near{};
  float kernel_sum = 0, distance_sum = 0;
  for (int other = 0; other < pairs.atoms; ++other) {
    const int distance = pairs.distance[other];
    far += own.unbonded(distance) * own.read(value, pairs.first_atom + other);
    kernel_sum += own.decayed(distance);
    distance_sum += own.decayed(distance) * static_cast<float>(distance);
  }

  const HeadSlice query = op.scale * own.read(op.query[blockIdx.z], own.atom);
  const bool saves = op.saved_atoms && threadIdx.x == 0;
  float largest = 0, sum = static_cast<float>(pairs.atoms - (own.end_bond() - own.first_bond()));
  for (int bond = own.first_bond(); bond < own.end_bond(); ++bond) {
    const float score = dot(query, own.read(key, bond)), raised = fmaxf(largest, score);
    const float kept = __expf(largest - raised), added = __expf(score - raised);
    near = kept * near + added * own.read(value, own.neighbour(bond));
    sum = kept * sum + added;
    largest = raised;
    if (saves) own.share(bond) = score;
  }
  AtomWeights weights = op.weights_of(kernel_sum, distance_sum);
  weights.unbonded_share = __expf(-largest) / sum;
  if (saves) {
    own.weights(own.atom) = weights;
    for (int bond = own.first_bond(); bond < own.end_bond(); ++bond)
      own.share(bond) = __expf(own.share(bond) - largest) / sum;
  }
  return weights.reach * (weights.unbonded_share * far + own.decayed(1) / sum * near);
}

__global__ void __launch_bounds__(kBlockThreads, kResidentBlocks) bond_attention_kernel(BondAttention op) {
  const AtomHead own{op};
  if (own.atom >= op.graphs.nodes.capacity) return;
  own.write(op.output[blockIdx.z], own.atom, own.atom < *op.graphs.nodes.count ? attended(own) : HeadSlice{});
}

// These two return the atom's part in the decay's gradient.
__device__ float backward_as_query(const AtomHead& own, const BondAttentionGradients& gradients) {
  const BondAttention& op = own.op;
  const HeadSlice given = own.read(gradients.output, own.atom), query = own.read(op.query.data, own.atom);
  const AtomWeights weights = own.weights(own.atom);
  const float whole = dot(given, own.read(op.output.data, own.atom));
  HeadSlice query_slope{};
  for (int bond = own.first_bond(); bond < own.end_bond(); ++bond) {
    const float along = dot(given, own.read(op.value.data, own.neighbour(bond)));
    const float slope = op.scale * own.share(bond) * (weights.reach * own.decayed(1) * along - whole);
    query_slope += slope * own.read(op.key.data, bond);
    own.write(gradients.key, bond, slope * query);
  }
  own.write(gradients.query, own.atom, query_slope);
  return weights.mean_distance * whole;
}

__device__ float backward_as_value(const AtomHead& own, const BondAttentionGradients& gradients) {
  const BondAttention& op = own.op;
  const BondAttention::Pairs pairs = op.pairs_of(own.atom);
  HeadSlice slope{};
  for (int bond = own.first_bond(); bond < own.end_bond(); ++bond) {
    const int query = own.neighbour(bond);
    slope += own.weights(query).reach * own.decayed(1) * own.share(op.graphs.outgoing_edges[bond]) *
             own.read(gradients.output, query);
  }
  HeadSlice by_distance = slope;
  for (int other = 0; other < pairs.atoms; ++other) {
    const int query = pairs.first_atom + other, distance = pairs.distance[other];
    const AtomWeights theirs = own.weights(query);
    const HeadSlice term =
        theirs.reach * theirs.unbonded_share * own.unbonded(distance) * own.read(gradients.output, query);
    slope += term;
    by_distance += static_cast<float>(distance) * term;
  }
  own.write(gradients.value, own.atom, slope);
  return -dot(by_distance, own.read(op.value.data, own.atom));
}

__global__ void __launch_bounds__(kBlockThreads, kResidentBlocks)
    bond_attention_backward_kernel(BondAttention op, BondAttentionGradients gradients, float* decay_slopes) {
  const AtomHead own{op};
  if (own.atom >= op.graphs.nodes.capacity) return;
  float decay_slope = 0;
  if (own.atom < *op.graphs.nodes.count) {
    decay_slope = backward_as_query(own, gradients);
    decay_slope += backward_as_value(own, gradients);
  } else {
    own.write(gradients.query, own.atom, {});
    own.write(gradients.value, own.atom, {});
  }
  for (int bond = *op.edges.count + own.atom; bond < op.edges.capacity; bond += op.graphs.nodes.capacity)
    own.write(gradients.key, bond, {});
  if (threadIdx.x == 0) decay_slopes[int64_t{own.atom} * op.heads + own.head] = decay_slope;
}

}  // namespace

void attend_bonds(Queue queue, const BondAttention& op) {
  launch(queue.stream, bond_attention_kernel, by_heads(op.graphs.nodes.capacity, op.heads, op.replicas), op);
}

void attend_bonds_backward(Queue queue, const BondAttention& op, const BondAttentionGradients& gradients) {
  PartialSums partials{.count = op.graphs.nodes.capacity * op.heads, .first = {gradients.decay, 1}};
  partials.data = take_partial_sums(queue, partials);
  launch(queue.stream, bond_attention_backward_kernel, by_heads(op.graphs.nodes.capacity, op.heads), op,
         gradients, partials.data);
  add_partial_sums(queue, partials);
}

size_t bond_attention_scratch(const Workload& workload) {
  return scratch_for<float>(int64_t{workload.nodes} * workload.heads);
}

}  // namespace graft::cuda
