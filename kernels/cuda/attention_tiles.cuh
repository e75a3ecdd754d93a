// Attention on tensor cores goes by tiles of 16 nodes of one graph, a warp's *own* nodes, against 16 of their
// partners at a time. A warp has one head, and every tile that starts among its block's 32 nodes.
// As in mma.cuh, a lane holds own rows group and group + 8, and partners pair and pair + 1 of each eight.
#pragma once

#include "kernels/cuda/attention.cuh"
#include "kernels/cuda/mma.cuh"
#include "kernels/cuda/quad.cuh"

namespace graft::cuda {

inline constexpr int kTile = 16;
inline constexpr int kEdgeTileStride = kTile + 1;
inline constexpr int kTileSharedFloats = kDistanceRows + kTile * kEdgeTileStride;

// A lane's cells of a [16, 16] tile: [eight of partners][2 * own half + partner].
struct Cells {
  template <typename Visit>
  __device__ static void for_each(Visit visit) {
#pragma unroll
    for (int cell = 0; cell < 8; ++cell) visit(cell);
  }
  __device__ static int half(int cell) { return cell / 2 % 2; }
  __device__ static int own(int cell) { return threadIdx.x / 4 + 8 * half(cell); }
  __device__ static int partner(int cell) { return cell / 4 * 8 + threadIdx.x % 4 * 2 + cell % 2; }

  __device__ float& operator[](int cell) { return values[cell / 4][cell % 4]; }

  float values[2][4] = {};
};

struct Tile {
  // A row of this graph. Past the end it repeats the last, so that loads need no branches.
  __device__ int clamped(int node) const { return min(node, size - 1); }
  __device__ int own(int half) const { return start + threadIdx.x / 4 + 8 * half; }

  int graph, first, size;  // the graph's nodes
  int start;               // of the own nodes, within the graph
};

// The whole warp calls visit(tile) for each.
template <typename Visit>
__device__ void for_each_tile(const PackedGraphs& graphs, Visit visit) {
  const int first_node = blockIdx.x * kWarp, node = first_node + threadIdx.x;
  const bool starts =
      node < *graphs.nodes.count && (node - graphs.node_offsets[graphs.node_graph[node]]) % kTile == 0;
  for (unsigned left = __ballot_sync(kAllLanes, starts); left != 0; left &= left - 1) {
    const int start = first_node + __ffs(left) - 1, graph = graphs.node_graph[start];
    const int first = graphs.node_offsets[graph];
    visit(Tile{graph, first, graphs.node_offsets[graph + 1] - first, start - first});
  }
}

// A lane's four adjacent columns of a head. A product's depth may come in any order, so these serve as it.
__device__ inline Quad head_quad(const float* row) { return load<4>(row + threadIdx.x % 4 * 4); }

// The own nodes' rows of one head, as a left factor.
class OwnRows {
 public:
  __device__ OwnRows(const Tile& tile, Strided<float> rows) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const Quad quad = head_quad(rows[tile.clamped(tile.own(half))]);
      pairs_[0][half] = pack_halves(quad[0], quad[1]);
      pairs_[1][half] = pack_halves(quad[2], quad[3]);
    }
  }

  // Each own row's product with each partner's from `start` on.
  __device__ Cells times(const Tile& tile, Strided<float> rows, int start) const {
    Cells products;
#pragma unroll
    for (int eight = 0; eight < 2; ++eight) {
      const Quad quad = head_quad(rows[tile.clamped(start + 8 * eight + threadIdx.x / 4)]);
      mma_16x8x8(products.values[eight], pairs_[0][0], pairs_[0][1], pack_halves(quad[0], quad[1]));
      mma_16x8x8(products.values[eight], pairs_[1][0], pairs_[1][1], pack_halves(quad[2], quad[3]));
    }
    return products;
  }

 private:
  HalfPair pairs_[2][2];
};

// A sum of partners' rows for each own node. One product takes the even columns and one the odd, which
// leaves a lane with four adjacent ones.
class OwnSums {
 public:
  __device__ void add(const Tile& tile, const Cells& weights, Strided<float> rows, int start) {
#pragma unroll
    for (int eight = 0; eight < 2; ++eight) {
      const int partner = start + Cells::partner(4 * eight), column = threadIdx.x / 4 * 2;
      const Pack<2> first = load<2>(rows[tile.clamped(partner)] + column);
      const Pack<2> second = load<2>(rows[tile.clamped(partner + 1)] + column);
      const float* four = weights.values[eight];
      const HalfPair upper = pack_halves(four[0], four[1]), lower = pack_halves(four[2], four[3]);
#pragma unroll
      for (int odd = 0; odd < 2; ++odd)
        mma_16x8x8(sums_[odd], upper, lower, pack_halves(first[odd], second[odd]));
    }
  }
  __device__ void scale(int half, float factor) {
#pragma unroll
    for (int i = 0; i < 4; ++i) sums_[i % 2][2 * half + i / 2] *= factor;
  }
  // `row` is that of the graph's first node, and the next is `stride` further.
  __device__ void write(const Tile& tile, int half, float factor, float* row, int stride) const {
    if (tile.own(half) >= tile.size) return;
    const int i = 2 * half;
    store(row + int64_t{tile.own(half)} * stride + threadIdx.x % 4 * 4,
          factor * Quad{{sums_[0][i], sums_[1][i], sums_[0][i + 1], sums_[1][i + 1]}});
  }

 private:
  float sums_[2][4] = {};
};

// A tile's dropout factors. Its 32 blocks of draws take a lane each.
template <Role kRole>
__device__ Cells dropout_cells(const Attention& op, const HeadThread& thread, const Tile& tile, int start) {
  constexpr bool kOwnQueries = kRole == Role::query;
  Cells factors{{{1, 1, 1, 1}, {1, 1, 1, 1}}};
  if (op.dropout.rate == 0) return factors;
  const int query = tile.first + (kOwnQueries ? tile.start : start) + threadIdx.x % kTile;
  const int shift = threadIdx.x / kTile * kDropoutDrawsPerBlock;
  uint32_t dropped =
      DropoutFactors(op.dropout, thread.scalar(query), (kOwnQueries ? start : tile.start) + shift).dropped()
      << shift;
  dropped |= __shfl_xor_sync(kAllLanes, dropped, kTile);
  const float scale = dropout_scale(op.dropout.rate);
  Cells::for_each([&](int cell) {
    const int own = Cells::own(cell), partner = Cells::partner(cell);
    const uint32_t keys = __shfl_sync(kAllLanes, dropped, kOwnQueries ? own : partner);
    factors[cell] = keys >> (kOwnQueries ? partner : own) & 1 ? 0.0F : scale;
  });
  return factors;
}

// The bias of a tile's cells. The first 16 lanes each walk an own node's edges, and leave their terms in
// shared memory. The whole warp calls each member.
template <Role kRole>
class TileBias {
 public:
  // `shared` has kTileSharedFloats, and opens with those of stage_distance_bias().
  __device__ TileBias(const Attention& op, const Tile& tile, int head, float* shared)
      : op_(op), tile_(tile), head_(head), distance_bias_(shared), edge_terms_(shared + kDistanceRows) {
    const AttentionBias& bias = op.bias;
    const int64_t first_pair = op.graphs.pair_offsets[tile.graph];
    if (bias.distance_table || bias.proximity_weights || bias.mask_hops != kNoMask)
      distance_ = bias.pairs.distance + first_pair;
    if (bias.proximity_weights) {
      proximity_ = bias.pairs.proximity + kProximityPowers * first_pair;
      for (int k = 0; k < kProximityPowers; ++k)
        weights_[k] = bias.proximity_weights[blockIdx.z][head * kProximityTerms + 1 + k];
    }
    const int own = tile.start + threadIdx.x;
    if (has_edge_bias(op) && threadIdx.x < kTile && own < tile.size) {
      entry_ = edges().row_offsets[tile.first + own];
      last_entry_ = edges().row_offsets[tile.first + own + 1];
    }
  }

  __device__ int hops(int start, int cell) const { return distance_ ? distance_[pair(start, cell)] : 0; }
  __device__ float proximity(int start, int cell, int k) const {
    return proximity_[int64_t{k} * tile_.size * tile_.size + pair(start, cell)];
  }

  // For the partners from `start` on, with -infinity where hidden or past an end. False if all are.
  // Partners must be asked for in order.
  __device__ bool cells(int start, Cells& bias) {
    bool any_visible = false;
    Cells::for_each([&](int cell) {
      const int distance = hops(start, cell);
      const bool visible = max(tile_.start + Cells::own(cell), start + Cells::partner(cell)) < tile_.size &&
                           distance <= op_.bias.mask_hops;
      bias[cell] = visible ? distance_bias_[distance_row(distance)] : -INFINITY;
      any_visible |= visible;
    });
    if (!__any_sync(kAllLanes, any_visible)) return false;
    if (proximity_) {
      Cells::for_each([&](int cell) {
        for (int k = 0; k < kProximityPowers; ++k) bias[cell] += weights_[k] * proximity(start, cell, k);
      });
    }
    if (has_edge_bias(op_)) add_edges(start, bias);
    return true;
  }

  // For the partners last asked for: copies each edge's cell to `edge_gradient`, [edges, heads].
  __device__ void store_edge_cells(Cells& gradients, float* edge_gradient) const {
    if (!__any_sync(kAllLanes, linked_ != 0)) return;
    Cells::for_each([&](int cell) { *edge_term(Cells::own(cell), Cells::partner(cell)) = gradients[cell]; });
    __syncwarp();
    int edge = entry_ - __popc(linked_);
    for (uint32_t left = linked_; left != 0; left &= left - 1, ++edge)
      edge_gradient[int64_t{edge} * op_.heads + head_] = *edge_term(threadIdx.x, __ffs(left) - 1);
    __syncwarp();
  }

 private:
  __device__ Csr edges() const { return kRole == Role::query ? op_.graphs.incoming : op_.graphs.outgoing; }
  __device__ float* edge_term(int own, int partner) const {
    return edge_terms_ + own * kEdgeTileStride + partner;
  }

  __device__ int64_t pair(int start, int cell) const {
    const int own = tile_.clamped(tile_.start + Cells::own(cell));
    const int partner = tile_.clamped(start + Cells::partner(cell));
    return kRole == Role::query ? int64_t{own} * tile_.size + partner : int64_t{partner} * tile_.size + own;
  }

  __device__ void add_edges(int start, Cells& bias) {
    for (linked_ = 0; entry_ < last_entry_; ++entry_) {
      const int place = edges().neighbours[entry_] - tile_.first - start;
      if (place >= kTile) break;
      const int edge = kRole == Role::query ? entry_ : op_.graphs.outgoing_edges[entry_];
      *edge_term(threadIdx.x, place) =
          embedded<1>(op_.graphs.edge_codes, edge, op_.bias.edge_table[blockIdx.z], op_.heads, head_)[0];
      linked_ |= 1U << place;
    }
    if (!__any_sync(kAllLanes, linked_ != 0)) return;
    __syncwarp();
    const uint32_t linked[2] = {__shfl_sync(kAllLanes, linked_, Cells::own(0)),
                                __shfl_sync(kAllLanes, linked_, Cells::own(2))};
    Cells::for_each([&](int cell) {
      if (linked[Cells::half(cell)] >> Cells::partner(cell) & 1)
        bias[cell] += *edge_term(Cells::own(cell), Cells::partner(cell));
    });
    __syncwarp();
  }

  const Attention& op_;
  const Tile& tile_;
  int head_;
  const float* distance_bias_;
  float* edge_terms_;
  const uint8_t* distance_ = nullptr;
  const float* proximity_ = nullptr;
  float weights_[kProximityPowers] = {};
  int entry_ = 0, last_entry_ = 0;
  uint32_t linked_ = 0;  // the partners, of those last asked for, that this lane's node has an edge with
};

}  // namespace graft::cuda
