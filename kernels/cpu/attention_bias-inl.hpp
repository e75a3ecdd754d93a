// Attention's bias for a group of queries, looked up from the pair encodings, and its gradient reduced
// into the tables. A tile is a vector per key.
#if defined(GRAFT_CPU_ATTENTION_BIAS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef GRAFT_CPU_ATTENTION_BIAS_INL
#undef GRAFT_CPU_ATTENTION_BIAS_INL
#else
#define GRAFT_CPU_ATTENTION_BIAS_INL
#endif

#include "kernels/cpu/attention-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace graft::cpu::HWY_NAMESPACE {

// A vector of quad_of(slot) for each of a group's queries.
template <typename Tag = FloatTag>
HWY_INLINE hn::Vec<Tag> by_slot(const auto& quad_of, int first = 0) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return quad_of(first);
  } else {
    using Half = hn::Half<Tag>;
    return hn::Combine(Tag(), by_slot<Half>(quad_of, first + hn::MaxLanes(Half()) / 4),
                       by_slot<Half>(quad_of, first));
  }
}

// A group's rows of the pair encodings.
template <bool kProximity>
class GroupPairs {
 public:
  using Powers = Floats[kProximityPowers];

  GroupPairs(const Attention& op, const HeadQuad& quad, int first_query) : nodes_(quad.nodes) {
    const int64_t first = op.graphs.pair_offsets[quad.graph];
    for (int slot = 0; slot < kGroupQueries; ++slot) {
      const int64_t row = quad.query(first_query, slot) * nodes_;
      distances_[slot] = op.bias.pairs.distance + first + row;
      if (kProximity) proximities_[slot] = op.bias.pairs.proximity + kProximityPowers * first + row;
    }
  }

  HWY_INLINE int hops(int slot, int64_t key) const { return distances_[slot][key]; }

  // Calls visit(key, powers), with each query's proximities in all four of its lanes.
  HWY_INLINE void for_each_key(const auto& visit) const {
    const int64_t plane = nodes_ * nodes_;
    int64_t key = 0;
    for (Powers fours; kProximity && key + 4 <= nodes_; key += 4) {
      for (int k = 0; k < kProximityPowers; ++k)
        fours[k] = by_slot(
            [&](int slot) GRAFT_INLINE { return hn::LoadU(kQuad, proximities_[slot] + k * plane + key); });
      visit_lane<0>(visit, key, fours);
      visit_lane<1>(visit, key, fours);
      visit_lane<2>(visit, key, fours);
      visit_lane<3>(visit, key, fours);
    }
    for (Powers powers{}; key < nodes_; ++key) {
      for (int k = 0; kProximity && k < kProximityPowers; ++k)
        powers[k] = by_slot([&](int slot)
                                GRAFT_INLINE { return hn::Set(kQuad, proximities_[slot][k * plane + key]); });
      visit(key, powers);
    }
  }

 private:
  template <int kLane>
  static HWY_INLINE void visit_lane(const auto& visit, int64_t first_key, const Powers& fours) {
    Powers powers;
    for (int k = 0; k < kProximityPowers; ++k) powers[k] = hn::Broadcast<kLane>(fours[k]);
    visit(first_key + kLane, powers);
  }

  int64_t nodes_;
  const uint8_t* distances_[kGroupQueries] = {};
  const float* proximities_[kGroupQueries] = {};
};

// The bias tables, or their gradients, rearranged so that one load gives a quad's four heads. A quad has
// a row for each distance byte (which takes in P^0 and the mask), each power and each edge code.
class QuadTables {
 public:
  QuadTables(Worker& worker, const Attention& op)
      : op_(op),
        rows_(kDistances + kProximityPowers + (op.bias.edge_table ? op.graphs.edge_codes.table_rows : 0)),
        values_(worker.take(size())) {
    clear();
  }

  void load(int replica) {
    const AttentionBias& bias = op_.bias;
    clear();
    const auto copy = [](float& entry, const float& parameter) { entry += kLog2E * parameter; };
    for_each_link(bias.distance_table[replica], bias.proximity_weights[replica], bias.edge_table[replica],
                  copy);
    for (int head = 0; head < op_.heads; head += 4) {
      std::fill(row(head, std::min(bias.mask_hops + 1, kDistances)), row(head, kDistances), -INFINITY);
    }
  }

  void add_to(const AttentionGradients& gradients) const {
    for_each_link(gradients.distance_table, gradients.proximity_weights, gradients.edge_table,
                  [](const float& entry, float& parameter) { parameter += entry; });
  }

  void fill_tile(const HeadQuad& quad, int first_query, float* tile) const {
    const AttentionBias& bias = op_.bias;
    const int nodes = quad.nodes;
    if (!bias.distance_table && !bias.proximity_weights && bias.mask_hops == kNoMask) {
      std::fill_n(tile, nodes * kLanes, 0.0F);
    } else if (bias.proximity_weights) {
      look_up<true>(quad, first_query, tile);
    } else {
      look_up<false>(quad, first_query, tile);
    }
    for_each_edge_code(quad, first_query,
                       [=](const float* entry, int cell) GRAFT_INLINE { add_quad(entry, tile + cell); });
  }

  // The tile's lanes past the last query must be zero.
  void add_tile(const HeadQuad& quad, int first_query, const float* tile) const {
    if (op_.bias.proximity_weights) {
      reduce<true>(quad, first_query, tile);
    } else if (op_.bias.distance_table) {
      reduce<false>(quad, first_query, tile);
    }
    for_each_edge_code(quad, first_query,
                       [=](float* entry, int cell) GRAFT_INLINE { add_quad(tile + cell, entry); });
  }

 private:
  int64_t size() const { return int64_t{4} * quad_count(op_) * rows_; }
  void clear() { std::fill_n(values_, size(), 0.0F); }
  float* row(int head, int index) const { return values_ + (int64_t{head} / 4 * rows_ + index) * 4; }

  static HWY_INLINE void add_quad(const float* from, float* to) {
    hn::Store(hn::Load(kQuad, to) + hn::Load(kQuad, from), kQuad, to);
  }

  // Calls visit(entry, parameter) for each parameter and each entry that it is a term of.
  void for_each_link(auto* distances, auto* weights, auto* edges, const auto& visit) const {
    const int heads = op_.heads, farthest = std::min(op_.graphs.largest_graph, kFarthest);
    for (int head = 0; head < heads; ++head) {
      float* entries = row(head, 0) + head % 4;
      if (distances) {
        for (int hops = 0; hops <= farthest; ++hops) {
          visit(entries[4 * hops], distances[std::min(hops, kLastDistanceRow) * heads + head]);
        }
        visit(entries[4 * kUnreachable], distances[(kLastDistanceRow + 1) * heads + head]);
      }
      for (int k = 0; weights && k < kProximityTerms; ++k) {
        visit(entries[k == 0 ? 0 : 4 * (kDistances + k - 1)], weights[head * kProximityTerms + k]);
      }
      for (int code = 0; edges && code < op_.graphs.edge_codes.table_rows; ++code) {
        visit(entries[4 * (kDistances + kProximityPowers + code)], edges[code * heads + head]);
      }
    }
  }

  template <bool kProximity>
  void look_up(const HeadQuad& quad, int first_query, float* tile) const {
    const float* by_distance = row(quad.first_head, 0);
    const GroupPairs<kProximity> pairs(op_, quad, first_query);
    Floats weights[kProximityPowers];
    for (int k = 0; k < kProximityPowers; ++k)
      weights[k] = broadcast_quad(by_distance + 4 * (kDistances + k));
    pairs.for_each_key([&](int64_t key, const Floats* powers) GRAFT_INLINE {
      Floats sum = by_slot(
          [&](int slot) GRAFT_INLINE { return hn::Load(kQuad, by_distance + 4 * pairs.hops(slot, key)); });
      for (int k = 0; kProximity && k < kProximityPowers; ++k) sum = hn::MulAdd(weights[k], powers[k], sum);
      kAll.store(sum, tile + key * kLanes);
    });
  }

  template <bool kProximity>
  void reduce(const HeadQuad& quad, int first_query, const float* tile) const {
    float* by_distance = row(quad.first_head, 0);
    const GroupPairs<kProximity> pairs(op_, quad, first_query);
    Floats sums[kProximityPowers] = {zeros(), zeros(), zeros()};
    pairs.for_each_key([&](int64_t key, const Floats* powers) GRAFT_INLINE {
      const float* cells = tile + key * kLanes;
      for (int k = 0; kProximity && k < kProximityPowers; ++k)
        sums[k] = hn::MulAdd(kAll.load(cells), powers[k], sums[k]);
      for (int slot = 0; slot < kGroupQueries; ++slot)
        add_quad(cells + 4 * slot, by_distance + 4 * pairs.hops(slot, key));
    });
    for (int k = 0; kProximity && k < kProximityPowers; ++k) {
      float* total = by_distance + 4 * (kDistances + k);
      hn::Store(hn::Load(kQuad, total) + sum_quads(sums[k]), kQuad, total);
    }
  }

  // Calls visit(entry, offset in the tile) for each code of each edge into the group's queries.
  HWY_INLINE void for_each_edge_code(const HeadQuad& quad, int first_query, const auto& visit) const {
    if (!op_.bias.edge_table) return;
    const Csr incoming = op_.graphs.incoming;
    const Codes codes = op_.graphs.edge_codes;
    float* entries = row(quad.first_head, kDistances + kProximityPowers);
    for (int slot = 0; slot < kGroupQueries; ++slot) {
      const int node = quad.first_node + quad.query(first_query, slot), end = incoming.row_offsets[node + 1];
      for (int64_t edge = incoming.row_offsets[node]; edge < end; ++edge) {
        const int cell = (incoming.neighbours[edge] - quad.first_node) * kLanes + 4 * slot;
        for (int column = 0; column < codes.columns; ++column) {
          visit(entries + 4 * codes.data[edge * codes.columns + column], cell);
        }
      }
    }
  }

  const Attention& op_;
  int rows_;
  float* values_;
};

}  // namespace graft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
