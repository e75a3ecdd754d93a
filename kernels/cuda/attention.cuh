// What attention's three kernels share. A thread has one node and one head, and walks the nodes of its
// graph, its partners, a chunk at a time. Lanes take adjacent nodes of the packed batch, whatever their
// graphs, so none idles on padding and a partner's row is one broadcast load. Warps take adjacent heads.
#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/cuda/dropout.cuh"
#include "kernels/cuda/embedding.cuh"
#include "kernels/cuda/head_vector.cuh"
#include "kernels/cuda/queue.hpp"
#include "kernels/cuda/reductions.cuh"

namespace graft::cuda {

inline constexpr int kChunk = kDropoutDrawsPerBlock;
inline constexpr int kHeadsPerBlock = 4;
inline constexpr int kAttentionThreads = kWarp * kHeadsPerBlock;

// How many blocks should share a multiprocessor's registers, when a thread holds this many head vectors.
// Left alone, the compiler would rather spill a little to fit one more.
__host__ __device__ constexpr int resident_blocks(int head_width, int vectors) {
  const int held = head_width * vectors;
  return held <= 20 ? 4 : held <= 40 ? 3 : 2;
}

// A warp's shared memory opens with the kDistanceRows floats of stage_distance_bias().
inline LaunchShape attention_shape(const Attention& op, int shared_floats_per_warp) {
  const int warps = std::min(op.heads, kHeadsPerBlock);
  return {dim3(ceil_div(op.graphs.nodes.capacity, kWarp), ceil_div(op.heads, warps), op.replicas),
          dim3(kWarp, warps), sizeof(float) * warps * shared_floats_per_warp};
}

// Whether to use the kernels of attention_half.cu, whose loads are wide.
template <typename... Operands>
bool uses_tensor_cores(const Attention& op, const Operands&... others) {
  return op.precision == Precision::fp16 && op.head_width == kHalfHeadWidth &&
         pack_width(op.head_width, op.qkv, op.output, others...) == 4;
}
void half_attention(cudaStream_t stream, const Attention& op);

// Addresses `stride` elements apart. Counting in bytes makes each one a single multiply-add.
template <typename T>
class Strided {
 public:
  Strided() = default;
  __device__ Strided(const T* first, int stride)
      : first_(reinterpret_cast<const char*>(first)), bytes_(stride * sizeof(T)) {}

  __device__ const T* operator[](int index) const {
    return reinterpret_cast<const T*>(first_ + int64_t{index} * bytes_);
  }
  __device__ explicit operator bool() const { return first_ != nullptr; }

 private:
  const char* first_ = nullptr;
  int bytes_ = 0;
};

// This thread's node and head, and where that head lies in any node's rows.
struct HeadThread {
  __device__ explicit HeadThread(const Attention& op)
      : node(blockIdx.x * kWarp + threadIdx.x),
        head(blockIdx.y * blockDim.y + threadIdx.y),
        heads(op.heads),
        head_start(head * op.head_width),
        row_width(op.heads * op.head_width),
        score_scale(rsqrtf(static_cast<float>(op.head_width))) {}

  __device__ int64_t scalar(int of) const { return int64_t{of} * heads + head; }
  __device__ int64_t output(int of) const { return int64_t{of} * row_width + head_start; }
  __device__ int64_t query(int of) const { return int64_t{of} * (3 * row_width) + head_start; }
  __device__ int64_t key(int of) const { return query(of) + row_width; }
  __device__ int64_t value(int of) const { return key(of) + row_width; }

  // The same for each node from `first` on.
  __device__ Strided<float> scalars(const float* matrix, int first) const {
    return {matrix + scalar(first), heads};
  }
  __device__ Strided<float> outputs(const float* matrix, int first) const {
    return {matrix + output(first), row_width};
  }
  __device__ Strided<float> queries(const float* qkv, int first) const {
    return {qkv + query(first), 3 * row_width};
  }
  __device__ Strided<float> keys(const float* qkv, int first) const {
    return queries(qkv + row_width, first);
  }
  __device__ Strided<float> values(const float* qkv, int first) const { return keys(qkv + row_width, first); }

  int node, head, heads, head_start, row_width;
  float score_scale;
};

__device__ inline int distance_row(int hops) {
  return hops == kUnreachable ? kDistanceRows - 1 : min(hops, kLastDistanceRow);
}

// The warp gathers the terms that depend on distance alone: its head's column of the distance table,
// and the weight of P^0.
__device__ inline void stage_distance_bias(const Attention& op, int head, float* table) {
  const int row = threadIdx.x, replica = blockIdx.z;
  if (row < kDistanceRows) {
    float bias = op.bias.distance_table ? op.bias.distance_table[replica][row * op.heads + head] : 0.0F;
    if (row == 0 && op.bias.proximity_weights)
      bias += op.bias.proximity_weights[replica][head * kProximityTerms];
    table[row] = bias;
  }
  __syncwarp();
}

// A mask of no hops hides every edge.
__host__ __device__ inline bool has_edge_bias(const Attention& op) {
  return op.bias.edge_table && op.graphs.edge_codes.columns > 0 && op.bias.mask_hops > 0;
}

struct Proximities {
  float power[kProximityPowers];
};

enum class Role { query, key };

// The bias between a thread's node, in the given role, and its partners, numbered within the graph.
// Pair encodings are always read at [partner, own node], which adjacent lanes find side by side. A
// query can do so because distance is symmetric, and so is (D + I) P^k.
template <Role kRole>
class PairBias {
 public:
  __device__ PairBias(const Attention& op, const HeadThread& thread, const float* distance_bias)
      : op_(op), head_(thread.head), distance_bias_(distance_bias) {
    const PackedGraphs& graphs = op.graphs;
    const AttentionBias& bias = op.bias;
    const int node = thread.node, graph = graphs.node_graph[node];
    first = graphs.node_offsets[graph];
    size = graphs.node_offsets[graph + 1] - first;
    if (bias.distance_table || bias.proximity_weights || bias.mask_hops != kNoMask)
      distance_ = {bias.pairs.distance + graphs.pair_offsets[graph] + (node - first), size};
    if (bias.proximity_weights) {
      const float* column =
          bias.pairs.proximity + kProximityPowers * graphs.pair_offsets[graph] + (node - first);
      for (int k = 0; k < kProximityPowers; ++k) {
        proximity_[k] = {column + int64_t{k} * size * size, size};
        weights_[k] = bias.proximity_weights[blockIdx.z][head_ * kProximityTerms + 1 + k];
      }
      row_offsets_ = graphs.undirected.row_offsets + first;
      own_share_ = 1 / degree_with_self(node - first);
    }
    if (has_edge_bias(op)) {
      entry_ = edges().row_offsets[node];
      last_entry_ = edges().row_offsets[node + 1];
    }
  }

  // Past the end it repeats the last partner, so that a chunk's loads need no branches.
  __device__ int clamped(int partner) const { return min(partner, size - 1); }

  // Stopping there saves work, and keeps the compiler from loading more rows ahead than registers can hold.
  __device__ bool ends_halfway(int start, int j) const { return j == kChunk / 2 && start + j >= size; }

  __device__ int hops(int partner) const { return distance_ ? *distance_[partner] : 0; }

  __device__ Proximities proximities(int partner) const {
    const float ratio = kRole == Role::query ? degree_with_self(partner) * own_share_ : 1.0F;
    Proximities values;
    for (int k = 0; k < kProximityPowers; ++k) values.power[k] = ratio * *proximity_[k][partner];
    return values;
  }

  // The bias of the chunk from `start` on, with -infinity for partners that are hidden or past the end.
  // False if all are. Chunks must be asked for in order.
  __device__ bool chunk(int start, float (&bias)[kChunk]) {
    bool any_visible = false;
#pragma unroll
    for (int j = 0; j < kChunk; ++j) {
      const int distance = hops(clamped(start + j));
      const bool visible = start + j < size && distance <= op_.bias.mask_hops;
      bias[j] = visible ? distance_bias_[distance_row(distance)] : -INFINITY;
      any_visible |= visible;
    }
    if (!any_visible) return false;
    if (op_.bias.proximity_weights) {
#pragma unroll
      for (int j = 0; j < kChunk; ++j) {
        const Proximities values = proximities(clamped(start + j));
        for (int k = 0; k < kProximityPowers; ++k) bias[j] += weights_[k] * values.power[k];
      }
    }
    add_edges(start, bias);
    return true;
  }

  // The first entry of the node's row of edges that no chunk has covered yet, and an entry's partner.
  __device__ int next_entry() const { return entry_; }
  __device__ int partner_of(int entry) const { return edges().neighbours[entry] - first; }

  int first, size;  // the graph's nodes

 private:
  __device__ Csr edges() const { return kRole == Role::query ? op_.graphs.incoming : op_.graphs.outgoing; }

  __device__ float degree_with_self(int node) const {
    const int32_t* row = row_offsets_ + node;
    return static_cast<float>(row[1] - row[0] + 1);
  }

  __device__ void add_edges(int start, float (&bias)[kChunk]) {
    for (; entry_ < last_entry_; ++entry_) {
      const int place = partner_of(entry_) - start;
      if (place >= kChunk) break;
      const int edge = kRole == Role::query ? entry_ : op_.graphs.outgoing_edges[entry_];
      const float term =
          embedded<1>(op_.graphs.edge_codes, edge, op_.bias.edge_table[blockIdx.z], op_.heads, head_)[0];
      // Indexing by `place` would move the array from registers to local memory.
#pragma unroll
      for (int j = 0; j < kChunk; ++j) bias[j] += j == place ? term : 0.0F;
    }
  }

  const Attention& op_;
  int head_;
  const float* distance_bias_;
  Strided<uint8_t> distance_;
  Strided<float> proximity_[kProximityPowers];
  const int32_t* row_offsets_ = nullptr;
  float weights_[kProximityPowers] = {};
  float own_share_ = 1;
  int entry_ = 0, last_entry_ = 0;
};

}  // namespace graft::cuda
