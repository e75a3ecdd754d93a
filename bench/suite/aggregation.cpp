// Each GNN's aggregation, without its linear maps. The three that are linear also run as sparse products.
#include <algorithm>
#include <cmath>

#include "bench/suite/formula.hpp"
#include "bench/suite/placed_sample.hpp"

namespace graft::bench {
namespace {

// Of x[source] in the output at `target`, which may be the same node.
double link_weight(Aggregator aggregator, const GraphView& graph, int source, int target) {
  const double into_source = graph.incoming.degree(source), into_target = graph.incoming.degree(target);
  if (aggregator == Aggregator::mean) return source == target ? 0 : 1 / into_target;
  return aggregator == Aggregator::gcn ? 1 / std::sqrt((into_source + 1) * (into_target + 1)) : 1;
}

WeightedCsr sparse_matrix(Arrays& arrays, const Sample& sample, Aggregator aggregator, bool transposed) {
  std::vector<int32_t> row_offsets{0}, columns;
  std::vector<float> values;
  for (int index = 0; index < sample.graphs.size(); ++index) {
    const GraphView graph = sample.graphs[index];
    for (int node = 0; node < graph.nodes; ++node) {
      const std::span<const int32_t> row = (transposed ? graph.outgoing : graph.incoming).row(node);
      std::vector<int> others(row.begin(), row.end());
      if (aggregator != Aggregator::mean) others.insert(std::ranges::lower_bound(others, node), node);
      for (const int other : others) {
        columns.push_back(static_cast<int32_t>(graph.first_node + other));
        values.push_back(static_cast<float>(transposed ? link_weight(aggregator, graph, node, other)
                                                       : link_weight(aggregator, graph, other, node)));
      }
      row_offsets.push_back(static_cast<int32_t>(columns.size()));
    }
  }
  return {static_cast<int>(sample.graphs.nodes()), static_cast<int>(columns.size()),
          arrays.copy_of(row_offsets), arrays.copy_of(columns), arrays.copy_of(values)};
}

// What the six aggregations share.
struct Setup {
  Setup(Backend& backend, const Sample& sample, int width, bool gine)
      : sample(sample),
        width(width),
        placed(backend, sample, parse_architecture("attn=none"),
               {.width = width, .gine_width = gine ? width : 0}),
        arrays(backend),
        input(placed.matrix(arrays, width, kOdd)),
        output(placed.matrix(arrays, width)) {}

  Cost cost(int matrices, int flops_per_element, int words_per_edge = 1) const {
    const auto nodes = static_cast<double>(placed.nodes()), edges = static_cast<double>(sample.edges);
    return {4 * (nodes * (matrices * width + 1) + edges * words_per_edge),
            flops_per_element * (edges + nodes) * width};
  }
  Formula formula(std::vector<Operand*> inputs, decltype(Formula::evaluate) evaluate) const {
    const double row_flops = cost(0, 4).flops / placed.nodes();
    return {arrays,
            std::move(inputs),
            output,
            width,
            rows_to_check(placed.nodes(), row_flops, placed.busiest_node()),
            std::move(evaluate)};
  }
  int64_t cell(const HostNode& target, int node, int column) const {
    return (target.graph.first_node + node) * width + column;
  }

  const Sample& sample;
  int width;
  PlacedSample placed;
  Arrays arrays;
  Operand &input, &output;
};

void evaluate_sum(const Setup& setup, Aggregator aggregator, const Operand* table, int row,
                  std::span<double> sums) {
  const HostNode target = setup.placed.node(row);
  const std::span<const int32_t> sources = target.graph.incoming.row(target.number);
  for (int place = -1; place < std::ssize(sources); ++place) {
    const int source = place < 0 ? target.number : sources[place];
    const double weight = link_weight(aggregator, target.graph, source, target.number);
    const std::vector<int> rows = table && place >= 0 ? target.edge_rows(place) : std::vector<int>{};
    for (int column = 0; column < setup.width; ++column) {
      double message = setup.input[setup.cell(target, source, column)];
      for (const int table_row : rows) message += (*table)[table_row * setup.width + column];
      sums[column] += weight * (rows.empty() ? message : std::max(message, 0.0));
    }
  }
}

void run_sum(Setup& setup, Aggregator aggregator, const Measure& measure) {
  Backend& backend = setup.arrays.backend();
  const PackedGraphs& graphs = setup.placed.view().graphs;
  std::vector<Operand*> inputs{&setup.input};
  Operand* table = nullptr;
  if (aggregator == Aggregator::gine) {
    table = &setup.arrays.parameter(graphs.edge_codes.table_rows * setup.width, 1, kEven);
    inputs.push_back(table);
  }
  const Aggregation op{.graphs = graphs,
                       .width = setup.width,
                       .aggregator = aggregator,
                       .input = {setup.input.values},
                       .edge_table = {table ? table->values : nullptr},
                       .output = {setup.output.values}};
  const AggregationGradients gradients{setup.output.gradient, setup.input.gradient,
                                       table ? table->gradient : nullptr};
  const Formula formula =
      setup.formula(inputs, std::bind_front(evaluate_sum, std::cref(setup), aggregator, table));
  const auto output_error = std::bind_front(&Formula::output_error, &formula);
  const auto gradient_error = std::bind_front(&Formula::gradient_error, &formula);
  const int codes = table ? graphs.edge_codes.columns : 0;
  const Cost forward = setup.cost(2, 2 + codes, 1 + codes);
  const Cost backward = setup.cost(table ? 4 : 3, 2 + 2 * codes, 1 + codes);
  measure({"forward", kOurs, forward, [&] { backend.aggregate(op); }, output_error});
  measure({"backward", kOurs, backward, [&] { backend.aggregate_backward(op, gradients); }, gradient_error});

  Baselines* baselines = backend.baselines();
  if (!baselines || table || setup.sample.edges == 0) return;
  const SparseProduct product{sparse_matrix(setup.arrays, setup.sample, aggregator, false), setup.width,
                              op.input.data, op.output.data};
  for (const auto& [name, work] : baselines->sparse_products(product))
    measure({"forward", name, forward, work, output_error});
  const SparseProduct transposed{sparse_matrix(setup.arrays, setup.sample, aggregator, true), setup.width,
                                 gradients.output, gradients.input, true};
  for (const auto& [name, work] : baselines->sparse_products(transposed))
    measure({"backward", name, backward, work, gradient_error});
}

// `second` is GATv2's target matrix, or GAT's target weights.
void evaluate_gat(const Setup& setup, bool v2, const Operand& weights, const Operand& second, int row,
                  std::span<double> sums) {
  const auto leaky = [](double x) { return x > 0 ? x : kGatSlope * x; };
  const HostNode target = setup.placed.node(row);
  const std::span<const int32_t> neighbours = target.graph.incoming.row(target.number);
  std::vector<int> sources(neighbours.begin(), neighbours.end());
  sources.push_back(target.number);
  const int head_width = setup.width / kGatHeads;
  for (int first = 0; first < setup.width; first += head_width) {
    double total = 0;
    for (const int source : sources) {
      double score = 0;
      for (int column = first; column < first + head_width; ++column) {
        const double message = setup.input[setup.cell(target, source, column)];
        const int64_t own = setup.cell(target, target.number, column);
        score += v2 ? weights[column] * leaky(message + second[own])
                    : weights[column] * message + second[column] * setup.input[own];
      }
      const double weight = std::exp(v2 ? score : leaky(score));
      total += weight;
      for (int column = first; column < first + head_width; ++column)
        sums[column] += weight * setup.input[setup.cell(target, source, column)];
    }
    for (double& sum : sums.subspan(first, head_width)) sum /= total;
  }
}

void run_gat(Setup& setup, bool v2, const Measure& measure) {
  Backend& backend = setup.arrays.backend();
  const PackedGraphs& graphs = setup.placed.view().graphs;
  // A power of two keeps the grid exact. Each head has one odd weight, so no score is zero.
  const float bound = std::exp2(-std::round(std::log2(static_cast<float>(setup.width) / kGatHeads) / 2));
  Operand& weights = setup.arrays.parameter(setup.width, bound, {true, setup.width / kGatHeads});
  Operand& second = v2 ? setup.placed.matrix(setup.arrays, setup.width, kEven)
                       : setup.arrays.parameter(setup.width, bound, kEven);
  const NeighbourAttention op{.graphs = graphs,
                              .width = setup.width,
                              .source = {setup.input.values},
                              .target = {v2 ? second.values : nullptr},
                              .source_weights = {weights.values},
                              .target_weights = {v2 ? nullptr : second.values},
                              .output = {setup.output.values},
                              .saved = setup.arrays.zeros(neighbour_attention_saved_size(
                                  graphs.nodes.capacity, graphs.edge_capacity))};
  const NeighbourAttentionGradients gradients{setup.output.gradient, setup.input.gradient,
                                              v2 ? second.gradient : nullptr, weights.gradient,
                                              v2 ? nullptr : second.gradient};
  const Formula formula = setup.formula(
      {&setup.input, &weights, &second},
      [&](int row, std::span<double> sums) { evaluate_gat(setup, v2, weights, second, row, sums); });
  measure({"forward", kOurs, setup.cost(v2 ? 3 : 2, v2 ? 6 : 2), [&] { backend.attend_neighbours(op); },
           std::bind_front(&Formula::output_error, &formula)});
  measure({"backward", kOurs, setup.cost(v2 ? 5 : 3, v2 ? 12 : 4),
           [&] { backend.attend_neighbours_backward(op, gradients); },
           std::bind_front(&Formula::gradient_error, &formula)});
}

}  // namespace

Case aggregation_case(const std::string& name, const Sample& sample, int width) {
  const auto run = [name, &sample, width](Backend& backend, const Measure& measure) {
    using enum Aggregator;
    Setup setup(backend, sample, width, name == "gine");
    if (name.starts_with("gat")) return run_gat(setup, name == "gatv2", measure);
    run_sum(setup, name == "gin" ? gin : name == "gine" ? gine : name == "mean" ? mean : gcn, measure);
  };
  return {name, &sample, {{"width", width}}, {"forward", "backward"}, run};
}

}  // namespace graft::bench
