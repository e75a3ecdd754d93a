// What attention's forward and backward share. The unit of work is four heads of one graph, and a
// vector's lanes are a group of queries times those four heads. So keys are broadcast, softmax needs no
// sum across lanes, and neither a narrow head nor a small graph leaves many lanes idle.
// Scores are kept in base 2.
#if defined(GRAFT_CPU_ATTENTION_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef GRAFT_CPU_ATTENTION_INL
#undef GRAFT_CPU_ATTENTION_INL
#else
#define GRAFT_CPU_ATTENTION_INL
#endif

#include <cmath>

#include "kernels/cpu/philox-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace graft::cpu::HWY_NAMESPACE {

inline constexpr int kGroupQueries = kLanes / 4;
inline constexpr int kDistances = kUnreachable + 1;

struct HeadQuad {
  int graph = 0, first_node = 0, nodes = 0;
  int first_head = 0, heads = 0;  // the last quad may have fewer than four
  int part = 0, parts = 1;        // this worker takes every `parts`th block of queries

  // A group's lanes past the last query repeat it.
  int query(int first_query, int slot) const { return std::min(first_query + slot, nodes - 1); }
};

inline int quad_count(const Attention& op) { return static_cast<int>(divide_up(op.heads, 4)); }

// Whether there are too few quads to go round, in graphs that are worth sharing.
inline bool shares_quads(const Attention& op, int workers) {
  const int graphs = *op.graphs.graphs.count;
  return int64_t{op.replicas} * graphs * quad_count(op) < workers &&
         *op.graphs.nodes.count >= graphs * kLargeGraph;
}

// Calls visit(replica, quad) for this worker's share: some quads or, if `shared`, a part of each.
void for_each_quad(const Worker& worker, const Attention& op, bool shared, const auto& visit) {
  const auto take = [&](int replica, int graph, int quad) {
    const int first = op.graphs.node_offsets[graph];
    visit(replica, HeadQuad{graph, first, op.graphs.node_offsets[graph + 1] - first, 4 * quad,
                            std::min(4, op.heads - 4 * quad), shared ? worker.index() : 0,
                            shared ? worker.count() : 1});
  };
  if (!shared) return for_each_graph_part(worker, op.graphs, op.replicas, quad_count(op), take);
  for (int replica = 0; replica < op.replicas; ++replica)
    for (int graph = 0; graph < *op.graphs.graphs.count; ++graph)
      for (int quad = 0; quad < quad_count(op); ++quad) take(replica, graph, quad);
}

// Calls visit(std::integral_constant) with the head width where it is specialised, or else with 0.
void with_head_width(int width, const auto& visit) {
  if (width == 5) return visit(std::integral_constant<int, 5>());
  if (width == 10) return visit(std::integral_constant<int, 10>());
  if (width == 16) return visit(std::integral_constant<int, 16>());
  visit(std::integral_constant<int, 0>());
}

// A node's [heads, width] values become `width` quads, `stride` floats apart. Absent heads are zero.
HWY_INLINE void to_quads(const float* from, int heads, int width, float* to, int stride) {
  if (heads == 4 && width >= 4) {
    for (int d = 0; d < width; d += 4) {
      const int first = std::min(d, width - 4);
      transpose_quads(from + first, width, to + first * stride, stride);
    }
    return;
  }
  for (int d = 0; d < width; ++d) {
    for (int head = 0; head < 4; ++head) to[d * stride + head] = head < heads ? from[head * width + d] : 0;
  }
}

HWY_INLINE void from_quads(const float* from, int stride, int heads, int width, float* to) {
  if (heads == 4 && width >= 4) {
    for (int d = 0; d < width; d += 4) {
      const int first = std::min(d, width - 4);
      transpose_quads(from + first * stride, stride, to + first, width);
    }
    return;
  }
  for (int d = 0; d < width; ++d) {
    for (int head = 0; head < heads; ++head) to[head * width + d] = from[d * stride + head];
  }
}

// A quad's columns of a matrix with a row per node.
template <typename Float>
struct QuadColumns {
  Float* first;
  int64_t stride;

  QuadColumns(Float* matrix, int64_t row_size, const HeadQuad& quad, int width)
      : first(matrix + quad.first_node * row_size + quad.first_head * width), stride(row_size) {}
  Float* operator[](int node) const { return first + node * stride; }
};

// Into [nodes, 2, width] quads: each node's key, then its value.
HWY_INLINE void pack_keys(QuadColumns<const float> qkv, const HeadQuad& quad, int width, float* keys) {
  for (int node = 0; node < quad.nodes; ++node, keys += 8 * width) {
    to_quads(qkv[node] + qkv.stride / 3, quad.heads, width, keys, 4);
    to_quads(qkv[node] + 2 * qkv.stride / 3, quad.heads, width, keys + 4 * width, 4);
  }
}

// Into [groups, width] vectors, for the groups from `first_query` on.
HWY_INLINE void pack_groups(QuadColumns<const float> matrix, const HeadQuad& quad, int first_query,
                            int groups, int width, float* vectors) {
  for (int slot = 0; slot < groups * kGroupQueries; ++slot) {
    float* to = vectors + slot / kGroupQueries * width * kLanes + slot % kGroupQueries * 4;
    to_quads(matrix[quad.query(first_query, slot)], quad.heads, width, to, kLanes);
  }
}

HWY_INLINE void unpack_groups(const float* vectors, const HeadQuad& quad, int first_query, int groups,
                              int width, QuadColumns<float> matrix) {
  for (int slot = 0; slot < std::min(groups * kGroupQueries, quad.nodes - first_query); ++slot) {
    const float* from = vectors + slot / kGroupQueries * width * kLanes + slot % kGroupQueries * 4;
    from_quads(from, kLanes, quad.heads, width, matrix[first_query + slot]);
  }
}

// Queries are packed this many groups at a time.
inline constexpr int kBlockGroups = 8, kBlockQueries = kBlockGroups * kGroupQueries;

inline int block_groups(const HeadQuad& quad, int first_query) {
  return static_cast<int>(
      std::min<int64_t>(kBlockGroups, divide_up(quad.nodes - first_query, kGroupQueries)));
}

HWY_INLINE Floats broadcast_quad(const float* quad) { return hn::LoadDup128(kFloats, quad); }

// start + the sum over d of vectors[d] * quads[d].
HWY_INLINE Floats add_products(Floats start, const Floats* vectors, const float* quads, int width) {
#pragma GCC unroll 16
  for (int d = 0; d < width; ++d) start = hn::MulAdd(vectors[d], broadcast_quad(quads + 4 * d), start);
  return start;
}

// sums[d] += weight * quads[d].
HWY_INLINE void add_weighted(Floats* sums, Floats weight, const float* quads, int width) {
#pragma GCC unroll 16
  for (int d = 0; d < width; ++d) sums[d] = hn::MulAdd(weight, broadcast_quad(quads + 4 * d), sums[d]);
}

// A group's dropout factors, a vector per key, for a whole number of blocks.
inline void draw_factors(const Attention& op, const HeadQuad& quad, int first_query, float* factors) {
  const Words lane = hn::Iota(kWords, 0);
  const Words query = hn::ShiftRight<2>(lane) + hn::Set(kWords, quad.first_node + first_query);
  const Words row =
      query * hn::Set(kWords, op.heads) + (lane & hn::Set(kWords, 3)) + hn::Set(kWords, quad.first_head);
  const DropoutFactors to_factors(op.dropout.rate);
  const RandomSite random = op.dropout.random;
  const auto blocks = static_cast<uint32_t>(divide_up(quad.nodes, kDropoutDrawsPerBlock));
  for (uint32_t block = 0; block < blocks; ++block) {
    for (const Words word : draw_blocks(random, row, hn::Set(kWords, block)).word) {
      kAll.store(to_factors(word & hn::Set(kWords, 0xFFFF)), factors);
      kAll.store(to_factors(hn::ShiftRight<16>(word)), factors + kLanes);
      factors += 2 * kLanes;
    }
  }
}

inline float* take_key_vectors(Worker& worker, const Attention& op, int count = 1) {
  return worker.take(count * round_up(op.graphs.largest_graph, kDropoutDrawsPerBlock) * kLanes);
}

}  // namespace graft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
