// Attention within graphs. The pair encodings come from the oracle, not from the backend.
#include <doctest/doctest.h>

#include "tests/kernels/rig/rig.hpp"

namespace graft::test {
namespace {

struct Terms {
  bool distance = false;
  bool proximity = false;
  bool edges = false;
  int mask_hops = kNoMask;
};

constexpr Terms kAllTerms{true, true, true};
constexpr Terms kMasked{true, true, true, 2};

struct AttentionCase {
  std::vector<Graph> graphs;
  int heads, head_width;
  Terms terms;
  float dropout = 0;
  double deviation = 1;  // of q, k and v
  double tolerance = Tolerance{}.relative;
  int edge_columns = 3, edge_table_rows = 13;
  Precision precision = Precision::fp32;
};

// Each factor is off by up to 2^-11. A query's score gradients sum to zero, so the tables' lose another
// digit.
AttentionCase in_halves(std::vector<Graph> graphs, int heads, Terms terms, float dropout = 0) {
  return {.graphs = std::move(graphs),
          .heads = heads,
          .head_width = kHalfHeadWidth,
          .terms = terms,
          .dropout = dropout,
          .tolerance = 1e-2,
          .precision = Precision::fp16};
}

class AttentionOracle {
 public:
  AttentionOracle(Rig& rig, const AttentionCase& c)
      : rig_(rig),
        c_(c),
        qkv(rig.input("qkv", rig.node_rows(), 3 * c.heads * c.head_width).scaled(c.deviation)),
        distance_table(rig.parameter("distance_table", kDistanceRows, c.heads).only_if(c.terms.distance)),
        proximity_weights(
            rig.parameter("proximity_weights", c.heads, kProximityTerms).only_if(c.terms.proximity)),
        edge_table(rig.parameter("edge_table", c.edge_table_rows, c.heads).only_if(c.terms.edges)),
        output(rig.output("output", rig.node_rows(), c.heads * c.head_width)) {}

  void attend(int query, int head) {
    const int graph = rig_.batch().node_graph[query], first = rig_.batch().node_offsets[graph];
    std::vector<int> keys;
    std::vector<Real> scores;
    for (int key = first; key < first + rig_.batch().size_of(graph); ++key) {
      if (hops(query, key) > c_.terms.mask_hops) continue;
      keys.push_back(key);
      scores.push_back(dot(part(query, 0, head), part(key, 1, head)) / std::sqrt(c_.head_width) +
                       bias(query, key, head));
    }
    std::vector<Real> weights = softmax(scores), values(keys.size());
    for (size_t i = 0; i < keys.size(); ++i) {
      weights[i] = weights[i] * rig_.dropout_factor(c_.dropout, query * c_.heads + head, keys[i] - first);
    }
    for (int column = 0; column < c_.head_width; ++column) {
      for (size_t i = 0; i < keys.size(); ++i) values[i] = part(keys[i], 2, head)[column];
      output(query, head * c_.head_width + column) = dot(weights, values);
    }
  }

 private:
  std::span<Real> part(int node, int which, int head) {
    return qkv.row(node).subspan((which * c_.heads + head) * c_.head_width, c_.head_width);
  }

  // Where a pair lies in an encoding that has `planes` square matrices for each graph.
  int64_t cell(int query, int key, int plane, int planes) const {
    const Batch& batch = rig_.batch();
    const int graph = batch.node_graph[query], first = batch.node_offsets[graph], size = batch.size_of(graph);
    return planes * batch.pair_offsets[graph] + (plane * size + query - first) * size + key - first;
  }

  int hops(int query, int key) const { return distances[cell(query, key, 0, 1)]; }

  Real bias(int query, int key, int head) {
    Real sum;
    if (distance_table) {
      const int distance = hops(query, key);
      sum += distance_table(
          distance == kUnreachable ? kDistanceRows - 1 : std::min(distance, kLastDistanceRow), head);
    }
    if (proximity_weights) {
      std::vector<Real> powers{query == key ? 1.0 : 0.0};
      for (int plane = 0; plane < kProximityPowers; ++plane) {
        powers.emplace_back(proximities[cell(query, key, plane, kProximityPowers)]);
      }
      sum += dot(proximity_weights.row(head), powers);
    }
    if (edge_table) {
      for (const int code : rig_.batch().codes_of(key, query)) sum += edge_table(code, head);
    }
    return sum;
  }

  Rig& rig_;
  const AttentionCase& c_;

 public:
  Array &qkv, &distance_table, &proximity_weights, &edge_table, &output;
  std::vector<uint8_t> distances;
  std::vector<double> proximities;
};

void attention(Rig& rig, const AttentionCase& c) {
  rig.set_tolerance(c.tolerance);
  const PackedGraphs graphs = rig.graphs(c.graphs, c.edge_columns, c.edge_table_rows);
  AttentionOracle oracle(rig, c);
  const int64_t pairs = rig.batch().pair_offsets.back();
  const DeviceBuffer<uint8_t> distance(rig.backend(), pairs);
  const DeviceBuffer<float> proximity(rig.backend(), kProximityPowers * pairs);
  const bool any_term =
      c.terms.distance || c.terms.proximity || c.terms.edges || c.terms.mask_hops != kNoMask;
  const Attention op{
      .graphs = graphs,
      .replicas = rig.replicas(),
      .heads = c.heads,
      .head_width = c.head_width,
      .qkv = oracle.qkv,
      .bias = {{any_term ? distance.data() : nullptr, c.terms.proximity ? proximity.data() : nullptr},
               oracle.distance_table,
               oracle.proximity_weights,
               oracle.edge_table,
               c.terms.mask_hops},
      .dropout = {c.dropout, c.dropout > 0 ? rig.random_site() : RandomSite{}},
      .output = oracle.output,
      .saved_log_sum = rig.saved(rig.node_rows(), c.heads),
      .precision = c.precision};
  const AttentionGradients gradients{.output = rig.given_gradient(oracle.output),
                                     .qkv = rig.gradient(oracle.qkv),
                                     .distance_table = rig.parameter_gradient(oracle.distance_table),
                                     .proximity_weights = rig.parameter_gradient(oracle.proximity_weights),
                                     .edge_table = rig.parameter_gradient(oracle.edge_table)};
  const auto prepare = [&] {
    distance.upload(oracle.distances = rig.batch().distances());
    oracle.proximities = rig.batch().proximities();
    proximity.upload({oracle.proximities.begin(), oracle.proximities.end()}, kNan);
  };
  const auto attend_all = [&] {
    for (int row = 0; row < rig.batch().nodes() * c.heads; ++row) oracle.attend(row / c.heads, row % c.heads);
  };
  rig.run({.workload = {.table_size = std::max(kDistanceRows, c.edge_table_rows) * c.heads,
                        .heads = c.heads,
                        .head_width = c.head_width},
           .forward = [&] { rig.backend().attend(op); },
           .backward = [&] { rig.backend().attend_backward(op, gradients); },
           .oracle = attend_all,
           .prepare = prepare,
           .read_by_backward = &oracle.output});
}

TEST_SUITE_BEGIN("kernels");

TEST_CASE("attention: head shapes") {
  check(attention, {assorted_graphs(), 4, 5, kAllTerms, 0.1F});
  check(attention, {assorted_graphs(), 8, 10, kAllTerms});
  check(attention, {{molecule(6), directed(3, 3)}, 32, 16, kAllTerms, 0.1F});
  check(attention, {assorted_graphs(), 2, 5, kMasked});
  check(attention, {assorted_graphs(), 3, 7, kAllTerms, 0.5F});
  check(attention, {assorted_graphs(), 1, 1, kAllTerms});
  check(attention, {assorted_graphs(), 6, 3, kAllTerms, 0.1F});
  check(attention, {assorted_graphs(), 1, 64, kMasked, 0.2F});
}

TEST_CASE("attention: each bias term") {
  for (const Terms& terms : {Terms{},
                             {.distance = true},
                             {.proximity = true},
                             {.edges = true},
                             {.mask_hops = 0},
                             {.mask_hops = 2},
                             {.proximity = true, .edges = true},
                             {true, false, false, 1}}) {
    check(attention, {assorted_graphs(), 2, 5, terms}, {kReplayed});
  }
  check(attention, {assorted_graphs(), 4, 5, {}, 0.3F});
  check(attention, {assorted_graphs(), 2, 5, {true, true, true, 0}}, {kReplayed});
}

TEST_CASE("attention: edge features") {
  const auto with_edge_codes = [](Terms terms, int columns, int table_rows) {
    AttentionCase c{assorted_graphs(), 2, 5, terms};
    c.edge_columns = columns;
    c.edge_table_rows = table_rows;
    return c;
  };
  check(attention, with_edge_codes({.distance = true, .proximity = true}, 0, 0));
  check(attention, with_edge_codes(kAllTerms, 0, 4));
  check(attention, with_edge_codes(kAllTerms, 1, 150));
}

TEST_CASE("attention: graphs") {
  check(attention, {{edgeless(1)}, 4, 5, kAllTerms, 0.1F});
  check(attention, {{edgeless(5), edgeless(2)}, 2, 5, kMasked});
  check(attention, {{path(16), molecule(32), molecule(33)}, 2, 5, kAllTerms, 0.1F});
  check(attention, {{star(90)}, 2, 10, kAllTerms, 0.2F}, {kReplayed});
  check(attention, {{molecule(3), directed(70, 150)}, 1, 16, kAllTerms});
  check(attention, {molecules(70, 6), 2, 5, kAllTerms, 0.1F}, {kReplayed});
}

TEST_CASE("attention: whole tiles hidden or unreachable") {
  check(attention, {{path(140)}, 1, 5, kMasked, 0.1F}, {kReplayed});
  check(attention, {{disjoint(path(66), molecule(30))}, 2, 7, {true, false, false, 30}}, {kReplayed});
  check(attention, {{disjoint(path(260), edgeless(2))}, 1, 1, kAllTerms, 0.3F}, {kReplayed});
}

TEST_CASE("attention: fewer graphs and heads than threads") {
  check(attention, {{molecule(270)}, 2, 5, kAllTerms, 0.1F}, {kTraining});
}

TEST_CASE("attention: large logits") {
  check(attention, {{molecule(70), path(5)}, 2, 5, kAllTerms, 0, 8, 2e-4}, {kReplayed});
  check(attention, {{molecule(70), path(5)}, 1, 16, kMasked, 0.1F, 12, 5e-4}, {kReplayed});
}

TEST_CASE("attention: operand layouts") {
  check(attention, {{directed(6, 9), path(3)}, 4, 16, kMasked, 0.2F}, all_variants());
  check(attention, {{directed(6, 9), path(3)}, 3, 10, kAllTerms}, all_variants());
}

TEST_CASE("attention: fp16") {
  check(attention, in_halves(assorted_graphs(), 5, kAllTerms, 0.2F));
  check(attention, in_halves({path(16), molecule(33), edgeless(1), directed(40, 150)}, 2, kAllTerms, 0.1F));
  check(attention, in_halves({disjoint(path(70), edgeless(2))}, 1, kMasked, 0.1F), {kReplayed});
  check(attention, in_halves(molecules(40, 5), 1, {}), {kReplayed});
  for (const Terms& terms : {Terms{.distance = true}, {.proximity = true}, {.edges = true}, {.mask_hops = 1}})
    check(attention, in_halves({directed(19, 30), path(3)}, 2, terms), {kReplayed});
  check(attention, in_halves({directed(6, 9), path(3)}, 2, kAllTerms), all_variants());
}

TEST_SUITE_END();

}  // namespace
}  // namespace graft::test
