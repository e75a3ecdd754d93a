// CoMPT's norms, its attention over all pairs, and its GRU, each by the paper's formula.
#include <doctest/doctest.h>

#include "tests/kernels/rig/rig.hpp"

namespace graft::test {
namespace {

struct NormCase {
  Norm kind;
  int rows, width;
  bool terms = true;
};

void normalisation(Rig& rig, const NormCase& c) {
  const Extent& rows = rig.rows(c.rows);
  const bool layer = c.kind == Norm::layer;
  Array &input = rig.input("input", rows, c.width).scaled(2, 1),
        &output = rig.output("output", rows, c.width);
  Array &gain = rig.parameter("gain", 1, layer ? c.width : 1),
        &shift = rig.parameter("shift", 1, c.width).only_if(layer);
  Array &first = rig.input("first", rows, c.width).only_if(c.terms),
        &second = rig.input("second", rows, c.width).only_if(c.terms);
  const Normalisation op{
      rows.rows,
      rig.replicas(),
      c.width,
      c.kind,
      input,
      gain,
      shift,
      first,
      second,
      output,
      reinterpret_cast<NormMoments*>(rig.saved(rows, sizeof(NormMoments) / sizeof(float)))};
  const NormalisationGradients gradients{rig.given_gradient(output), rig.gradient(input),
                                         rig.parameter_gradient(gain), rig.parameter_gradient(shift)};
  const auto oracle = [&] {
    for (int row = 0; row < rows.count; ++row) {
      Real mean, squares;
      for (int i = 0; layer && i < c.width; ++i) mean += input(row, i) / c.width;
      for (const Real x : input.row(row)) squares += (x - mean) * (x - mean);
      for (int i = 0; i < c.width; ++i) {
        output(row, i) =
            layer ? gain(0, i) * (input(row, i) - mean) / (sqrt(squares / (c.width - 1)) + 1e-6) + shift(0, i)
                  : gain(0, 0) * input(row, i) / sqrt(squares);
        if (c.terms) output(row, i) += first(row, i) + second(row, i);
      }
    }
  };
  rig.run({.workload = {.width = c.width},
           .forward = [&] { rig.backend().normalise(op); },
           .backward = [&] { rig.backend().normalise_backward(op, gradients); },
           .oracle = oracle});
}

struct BondAttentionCase {
  DistanceKernel kernel;
  std::vector<Graph> graphs;
  int heads, head_width;
};

void bond_attention(Rig& rig, const BondAttentionCase& c) {
  constexpr float kScale = 0.4F;
  const PackedGraphs graphs = rig.graphs(c.graphs);
  const int width = c.heads * c.head_width;
  Array &query = rig.input("query", rig.node_rows(), width),
        &value = rig.input("value", rig.node_rows(), width);
  Array &key = rig.input("key", rig.edge_rows(), width),
        &decay = rig.parameter("decay", 1, 1).scaled(0.2, 0.2);
  Array& output = rig.output("output", rig.node_rows(), width);
  const DeviceBuffer<uint8_t> distance(rig.backend(), rig.batch().pair_offsets.back());
  const BondAttention op{graphs,
                         rig.edge_rows().rows,
                         rig.replicas(),
                         c.heads,
                         c.head_width,
                         kScale,
                         c.kernel,
                         distance.data(),
                         query,
                         value,
                         key,
                         decay,
                         output,
                         reinterpret_cast<AtomWeights*>(
                             rig.saved(rig.node_rows(), c.heads * sizeof(AtomWeights) / sizeof(float))),
                         rig.saved(rig.edge_rows(), c.heads)};
  const BondAttentionGradients gradients{rig.given_gradient(output), rig.gradient(query), rig.gradient(value),
                                         rig.gradient(key), rig.parameter_gradient(decay)};
  std::vector<uint8_t> hops;
  const auto attend = [&](int atom, int head) {
    const Batch& batch = rig.batch();
    const int graph = batch.node_graph[atom], first = batch.node_offsets[graph], atoms = batch.size_of(graph);
    const auto part = [&](Array& array, int row) {
      return array.row(row).subspan(size_t{1} * head * c.head_width, c.head_width);
    };
    std::vector<Real> scores(atoms), kernel(atoms);
    Real kernel_sum;
    for (int j = 0; j < atoms; ++j) {
      if (const int edge = batch.edge_number(first + j, atom); edge >= 0)
        scores[j] = kScale * dot(part(query, atom), part(key, edge));
      if (const int far = hops[batch.pair_offsets[graph] + int64_t{atom - first} * atoms + j];
          far != kUnreachable)
        kernel_sum += kernel[j] = exp(-far * decay(0, 0));
    }
    const std::vector<Real> shares = softmax(scores);
    for (int j = 0; j < atoms; ++j) {
      const Real weight = (first + j == atom ? 1 : 2) * shares[j] * kernel[j] /
                          (c.kernel == DistanceKernel::exp ? 1 : kernel_sum);
      for (int i = 0; i < c.head_width; ++i) part(output, atom)[i] += weight * part(value, first + j)[i];
    }
  };
  const auto oracle = [&] {
    std::ranges::fill(output.values(), 0);
    for (int i = 0; i < rig.batch().nodes() * c.heads; ++i) attend(i / c.heads, i % c.heads);
  };
  rig.run({.workload = {.heads = c.heads},
           .forward = [&] { rig.backend().attend_bonds(op); },
           .backward = [&] { rig.backend().attend_bonds_backward(op, gradients); },
           .oracle = oracle,
           .prepare = [&] { distance.upload(hops = rig.batch().distances()); },
           .read_by_backward = &output});
}

struct RecurrenceCase {
  std::vector<Graph> graphs;
  int width;
};

// The gradients of the weight and the bias are the golden cases' to check.
void recurrence(Rig& rig, const RecurrenceCase& c) {
  const PackedGraphs graphs = rig.graphs(c.graphs);
  const int width = c.width, gate_width = kGates * width;
  Array &gates = rig.input("gates", rig.node_rows(), 2 * gate_width),
        &start = rig.input("start", rig.graph_rows(), width);
  Array &weight = rig.parameter("weight", 2 * gate_width, width).scaled(1 / std::sqrt(width)),
        &bias = rig.parameter("bias", 2, gate_width);
  Array& output = rig.output("output", rig.node_rows(), 2 * width);
  const Recurrence op{graphs, rig.replicas(), width,
                      gates,  weight,         bias,
                      start,  output,         rig.saved(rig.node_rows(), 2 * kSavedGates * width)};
  const auto both_ways = [&](const Extent& rows, int columns) {
    return Output{rig.saved(rows, 2 * columns), int64_t{rows.rows.capacity} * columns};
  };
  const RecurrenceGradients gradients{
      rig.given_gradient(output), rig.gradient(gates), both_ways(rig.graph_rows(), width),
      both_ways(rig.node_rows(), gate_width), both_ways(rig.node_rows(), width)};
  float* start_gradient = rig.gradient(start);
  const auto step = [&](int node, int direction, std::span<const Real> state) {
    const auto given = [&](int row) { return gates(node, direction * gate_width + row); };
    const auto recalled = [&](int row) {
      return dot(weight.row(direction * gate_width + row), state) + bias(direction, row);
    };
    const auto gate = [&](int row) { return 1 / (1 + exp(0 - given(row) - recalled(row))); };
    for (int i = 0; i < width; ++i) {
      const Real keep = gate(width + i),
                 candidate = tanh(given(2 * width + i) + gate(i) * recalled(2 * width + i));
      output(node, direction * width + i) = (1 - keep) * candidate + keep * state[i];
    }
    return output.row(node).subspan(size_t{1} * direction * width, width);
  };
  const auto oracle = [&] {
    for (int graph = 0; graph < rig.batch().graphs(); ++graph) {
      const int first = rig.batch().node_offsets[graph], end = rig.batch().node_offsets[graph + 1];
      std::span<Real> along = start.row(graph), against = along;
      for (int node = first; node < end; ++node) along = step(node, 0, along);
      for (int node = end - 1; node >= first; --node) against = step(node, 1, against);
    }
  };
  const auto backward = [&] {
    rig.backend().recur_backward(op, gradients);
    rig.backend().blend(
        {graphs.graphs, 1, width, 1, {gradients.start[0]}, 1, {gradients.start[1]}, {start_gradient}});
  };
  rig.run({.workload = {.recurrent_width = width},
           .forward = [&] { rig.backend().recur(op); },
           .backward = backward,
           .oracle = oracle,
           .read_by_backward = &output});
}

TEST_SUITE_BEGIN("kernels");

TEST_CASE("CoMPT's norms") {
  for (const Norm kind : {Norm::layer, Norm::scale}) {
    CAPTURE(static_cast<int>(kind));
    check(normalisation, {kind, 110, 5, false});
    check(normalisation, {kind, 11, 256});
    check(normalisation, {kind, 4, 20}, all_variants());
  }
}

TEST_CASE("attention over bonds") {
  for (const DistanceKernel kernel : {DistanceKernel::exp, DistanceKernel::softmax}) {
    CAPTURE(static_cast<int>(kernel));
    check(bond_attention,
          {kernel, {edgeless(1), star(8), disjoint(path(2), molecule(9)), edgeless(3)}, 3, 5});
    check(bond_attention, {kernel, molecules(14, 11), 1, 2}, {kReplayed});
    check(bond_attention, {kernel, {molecule(6)}, 2, kMaxHeadWidth}, {kTraining});
  }
  check(bond_attention, {DistanceKernel::softmax, {path(4), path(3)}, 2, 4}, all_variants());
}

TEST_CASE("a GRU in both directions") {
  check(recurrence, {{edgeless(1)}, 1});
  check(recurrence, {molecules(24, 11), 3}, {kReplayed, kReplicas});
  check(recurrence, {{path(2)}, 180}, {kTraining});  // more gates than one panel of a product is deep
  check(recurrence, {{path(3), path(2)}, 4}, all_variants());
}

TEST_SUITE_END();

}  // namespace
}  // namespace graft::test
