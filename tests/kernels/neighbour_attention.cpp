// GAT and GATv2.
#include <doctest/doctest.h>

#include "tests/kernels/rig/rig.hpp"

namespace graft::test {
namespace {

struct NeighbourCase {
  bool second_version;
  std::vector<Graph> graphs;
  int width;
  double score_deviation = 1;
  double tolerance = Tolerance{}.relative;
};

void neighbour_attention(Rig& rig, const NeighbourCase& c) {
  rig.set_tolerance(c.tolerance);
  const PackedGraphs graphs = rig.graphs(c.graphs);
  const int head_width = c.width / kGatHeads;
  const double deviation = c.score_deviation / std::sqrt(head_width);
  Array& source = rig.input("source", rig.node_rows(), c.width);
  Array& target = rig.input("target", rig.node_rows(), c.width).only_if(c.second_version);
  Array& source_weights = rig.parameter("source_weights", 1, c.width).scaled(deviation);
  Array& target_weights =
      rig.parameter("target_weights", 1, c.width).scaled(deviation).only_if(!c.second_version);
  Array& output = rig.output("output", rig.node_rows(), c.width);
  const auto saved_size = neighbour_attention_saved_size(graphs.nodes.capacity, graphs.edge_capacity);
  const NeighbourAttention op{.graphs = graphs,
                              .replicas = rig.replicas(),
                              .width = c.width,
                              .source = source,
                              .target = target,
                              .source_weights = source_weights,
                              .target_weights = target_weights,
                              .output = output,
                              .saved = rig.saved(rig.fixed_rows(1), static_cast<int>(saved_size))};
  const NeighbourAttentionGradients gradients{rig.given_gradient(output), rig.gradient(source),
                                              rig.gradient(target), rig.parameter_gradient(source_weights),
                                              rig.parameter_gradient(target_weights)};

  const auto score = [&](int from, int to, int first_column) {
    Real sum;
    for (int i = first_column; i < first_column + head_width; ++i) {
      sum += c.second_version ? source_weights(0, i) * leaky(source(from, i) + target(to, i), kGatSlope)
                              : source_weights(0, i) * source(from, i) + target_weights(0, i) * source(to, i);
    }
    return c.second_version ? sum : leaky(sum, kGatSlope);
  };
  const auto attend = [&](int to, int first_column) {
    std::vector<int32_t> senders = rig.batch().incoming[to];
    senders.push_back(to);
    std::vector<Real> scores(senders.size()), messages(senders.size());
    std::ranges::transform(senders, scores.begin(), [&](int from) { return score(from, to, first_column); });
    const std::vector<Real> weights = softmax(scores);
    for (int i = first_column; i < first_column + head_width; ++i) {
      std::ranges::transform(senders, messages.begin(), [&](int from) { return source(from, i); });
      output(to, i) = dot(weights, messages);
    }
  };
  const auto oracle = [&] {
    for (int row = 0; row < rig.batch().nodes() * kGatHeads; ++row) {
      attend(row / kGatHeads, row % kGatHeads * head_width);
    }
  };
  rig.run({.workload = {.table_size = c.width},
           .forward = [&] { rig.backend().attend_neighbours(op); },
           .backward = [&] { rig.backend().attend_neighbours_backward(op, gradients); },
           .oracle = oracle});
}

TEST_SUITE_BEGIN("kernels");

TEST_CASE("neighbour attention") {
  for (const bool second_version : {false, true}) {
    CAPTURE(second_version);
    check(neighbour_attention, {second_version, {edgeless(1)}, 4});
    check(neighbour_attention, {second_version, {edgeless(4), edgeless(3)}, 12});
    check(neighbour_attention, {second_version, assorted_graphs(), 60});
    check(neighbour_attention, {second_version, assorted_graphs(), 64});
    check(neighbour_attention, {second_version, assorted_graphs(), 80});
    check(neighbour_attention, {second_version, {star(90), directed(70, 400)}, 20});
    check(neighbour_attention, {second_version, {path(3), hubs()}, 12}, {kReplayed, kReplicas});
    check(neighbour_attention, {second_version, {hubs()}, 144}, {kTraining});
    check(neighbour_attention, {second_version, molecules(40, 13), 12}, {kReplayed});
    check(neighbour_attention, {second_version, molecules(480, 33), 20}, {kTraining});
    check(neighbour_attention, {second_version, {directed(9, 17)}, 132});
    check(neighbour_attention, {second_version, {directed(5, 8)}, 512});
    check(neighbour_attention, {second_version, {star(40), directed(9, 17)}, 20, 80, 1e-3}, {kReplayed});
    check(neighbour_attention, {second_version, {directed(5, 8)}, 16}, all_variants());
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace graft::test
