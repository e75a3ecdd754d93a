// Aggregation over in-neighbours, and pooling over graphs.
#include <doctest/doctest.h>

#include "tests/kernels/rig/rig.hpp"

namespace graft::test {
namespace {

struct AggregationCase {
  Aggregator aggregator;
  std::vector<Graph> graphs;
  int width;
  int edge_columns = 3, edge_table_rows = 13;
};

Real aggregated(const Batch& batch, Aggregator aggregator, Array& x, Array& edge_table, int target,
                int column) {
  const auto in_degree = [&](int node) { return static_cast<double>(batch.incoming[node].size()); };
  Real sum = aggregator == Aggregator::mean ? 0 : x(target, column);
  if (aggregator == Aggregator::gcn) sum = sum / (in_degree(target) + 1);
  for (const int source : batch.incoming[target]) {
    Real message = x(source, column);
    if (edge_table) {
      for (const int code : batch.codes_of(source, target)) message += edge_table(code, column);
    }
    if (aggregator == Aggregator::gine) message = relu(message);
    if (aggregator == Aggregator::mean) message = message / in_degree(target);
    if (aggregator == Aggregator::gcn) {
      message = message / std::sqrt((in_degree(source) + 1) * (in_degree(target) + 1));
    }
    sum += message;
  }
  return sum;
}

void aggregation(Rig& rig, const AggregationCase& c) {
  const PackedGraphs graphs = rig.graphs(c.graphs, c.edge_columns, c.edge_table_rows);
  const bool has_table = c.aggregator == Aggregator::gine && c.edge_columns > 0;
  Array& input = rig.input("input", rig.node_rows(), c.width);
  Array& edge_table = rig.parameter("edge_table", c.edge_table_rows, c.width).only_if(has_table);
  Array& output = rig.output("output", rig.node_rows(), c.width);
  const Aggregation op{graphs, rig.replicas(), c.width, c.aggregator, input, edge_table, output};
  const AggregationGradients gradients{rig.given_gradient(output), rig.gradient(input, true),
                                       rig.parameter_gradient(edge_table)};
  const auto oracle = [&] {
    for (int target = 0; target < rig.batch().nodes(); ++target) {
      for (int column = 0; column < c.width; ++column) {
        output(target, column) = aggregated(rig.batch(), c.aggregator, input, edge_table, target, column);
      }
    }
  };
  rig.run({.workload = {.table_size = has_table ? c.edge_table_rows * c.width : 0,
                        .gine_width = has_table ? c.width : 0},
           .forward = [&] { rig.backend().aggregate(op); },
           .backward = [&] { rig.backend().aggregate_backward(op, gradients); },
           .oracle = oracle});
}

struct PoolingCase {
  Pool kind;
  std::vector<Graph> graphs;
  int width;
};

void pooling(Rig& rig, const PoolingCase& c) {
  const PackedGraphs graphs = rig.graphs(c.graphs);
  Array& input = rig.input("input", rig.node_rows(), c.width);
  if (c.kind == Pool::max) input.drawn([](Random& random) { return random.below(9) - 6; });  // with ties
  Array& output = rig.output("output", rig.graph_rows(), c.width);
  const Pooling op{graphs, rig.replicas(), c.width, c.kind, input, output};
  const float* output_gradient = rig.given_gradient(output);
  float* input_gradient = rig.gradient(input);
  const auto oracle = [&] {
    std::ranges::fill(output.values(), 0);
    for (int node = 0; node < rig.batch().nodes(); ++node) {
      const int graph = rig.batch().node_graph[node],
                divisor = c.kind == Pool::mean ? rig.batch().size_of(graph) : 1;
      if (c.kind == Pool::first && node > 0 && rig.batch().node_graph[node - 1] == graph) continue;
      for (int column = 0; column < c.width; ++column) {
        Real& result = output(graph, column);
        if (c.kind != Pool::max)
          result += input(node, column) / divisor;
        else if (node == rig.batch().node_offsets[graph] || input(node, column).value > result.value)
          result = input(node, column);
      }
    }
  };
  rig.run({.forward = [&] { rig.backend().pool(op); },
           .backward = [&] { rig.backend().pool_backward(op, output_gradient, input_gradient); },
           .oracle = oracle,
           .read_by_backward = c.kind == Pool::max ? &output : nullptr});
}

TEST_SUITE_BEGIN("kernels");

TEST_CASE("aggregation") {
  for (const Aggregator aggregator : {Aggregator::gin, Aggregator::gine, Aggregator::mean, Aggregator::gcn}) {
    CAPTURE(static_cast<int>(aggregator));
    check(aggregation, {aggregator, {edgeless(1)}, 1});
    check(aggregation, {aggregator, {edgeless(4), edgeless(3)}, 12});
    check(aggregation, {aggregator, assorted_graphs(), 3});
    check(aggregation, {aggregator, assorted_graphs(), 64, 0, 0});
    check(aggregation, {aggregator, assorted_graphs(), 80});
    check(aggregation, {aggregator, {star(90), directed(70, 400)}, 20});
    check(aggregation, {aggregator, molecules(40, 13), 12}, {kReplayed});
    check(aggregation, {aggregator, {directed(9, 17)}, 130, 1, 40});
    check(aggregation, {aggregator, {directed(5, 8)}, 512});
    check(aggregation, {aggregator, {directed(5, 8)}, 16}, all_variants());
  }
}

TEST_CASE("aggregation: hubs") {
  for (const Aggregator aggregator : {Aggregator::gin, Aggregator::gine, Aggregator::mean, Aggregator::gcn}) {
    CAPTURE(static_cast<int>(aggregator));
    check(aggregation, {aggregator, {path(3), hubs()}, 3}, {kReplayed, kReplicas});
    check(aggregation, {aggregator, {hubs()}, aggregator == Aggregator::gcn ? 68 : 8, 1, 5}, {kTraining});
  }
}

TEST_CASE("pooling") {
  for (const Pool kind : {Pool::sum, Pool::mean, Pool::first, Pool::max}) {
    CAPTURE(static_cast<int>(kind));
    check(pooling, {kind, {edgeless(1)}, 1});
    check(pooling, {kind, assorted_graphs(), 3});
    check(pooling, {kind, {path(2), path(150)}, 80});
    check(pooling, {kind, molecules(70, 6), 20});
    check(pooling, {kind, assorted_graphs(), 130});
    check(pooling, {kind, {path(3), path(4)}, 512});
    check(pooling, {kind, {path(3), path(4)}, 16}, all_variants());
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace graft::test
