// The public kernels against float64 oracles, on arrays and workspaces of exactly the stated sizes.
#include "graft/kernels.hpp"

#include <doctest/doctest.h>

#include <map>
#include <numeric>
#include <random>
#include <set>

#include "tests/api/caller.hpp"
#include "tests/support/compare.hpp"

namespace graft::test {
namespace {

using Matrix = std::vector<double>;

std::vector<float> noise(size_t size, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<float> values(size);
  for (float& value : values) value = std::uniform_real_distribution<float>(-1, 1)(random);
  return values;
}

// Random directed graphs; the second is a chain that is longer than the bias table.
class Batch {
 public:
  Batch(Caller& caller, const std::vector<int>& sizes) {
    std::mt19937 random(1);
    for (const int size : sizes) {
      const int first = node_offsets.back(), graph = static_cast<int>(node_offsets.size()) - 1;
      for (int node = 1; node < size; ++node) {
        if (graph == 1 || random() % 8 > 0)
          edges.emplace(first + (graph == 1 ? node - 1 : random() % node), first + node);
        if (graph != 1 && random() % 3 == 0) edges.emplace(first + node, first + random() % node);
      }
      node_offsets.push_back(first + size);
      pair_offsets.push_back(pair_offsets.back() + int64_t{size} * size);
      node_graph.resize(first + size, graph);
    }
    nodes = node_offsets.back();
    graphs = {static_cast<int>(sizes.size()), nodes,
              caller.place(node_offsets),     std::ranges::max(sizes),
              caller.place(pair_offsets),     caller.place(node_graph)};
  }

  kernels::Adjacency rows(Caller& caller, bool incoming, bool outgoing) const {
    std::set<std::pair<int, int>> entries;
    for (const auto& [source, target] : edges) {
      if (incoming) entries.emplace(target, source);
      if (outgoing) entries.emplace(source, target);
    }
    std::vector<int32_t> offsets(nodes + 1), neighbours;
    for (const auto& [row, neighbour] : entries) {
      ++offsets[row + 1];
      neighbours.push_back(neighbour);
    }
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    return {caller.place(offsets), caller.place(neighbours)};
  }

  int64_t pair(int from, int to) const {
    const int graph = node_graph[from], first = node_offsets[graph];
    return pair_offsets[graph] + int64_t{from - first} * (node_offsets[graph + 1] - first) + to - first;
  }

  // By relaxing the edges until nothing changes.
  std::vector<uint8_t> hops() const {
    std::vector<uint8_t> hops(pair_offsets.back(), kernels::kUnreachable);
    for (int node = 0; node < nodes; ++node) hops[pair(node, node)] = 0;
    for (std::vector<uint8_t> before; before != hops;) {
      before = hops;
      for (const auto& [one, other] : edges) {
        for (int from = node_offsets[node_graph[one]]; from < node_offsets[node_graph[one] + 1]; ++from) {
          uint8_t &near = hops[pair(from, one)], &far = hops[pair(from, other)];
          near = std::min<int>(near, far + 1);
          far = std::min<int>(far, near + 1);
        }
      }
    }
    return hops;
  }

  int nodes = 0;
  std::vector<int32_t> node_offsets{0}, node_graph;
  std::vector<int64_t> pair_offsets{0};
  std::set<std::pair<int, int>> edges;
  kernels::Graphs graphs;
};

const std::vector<int> kSizes{1, 37, 5, 18};

// [targets, sources]
Matrix aggregation_matrix(const Batch& batch, kernels::Aggregator aggregator) {
  const int nodes = batch.nodes;
  Matrix weights(nodes * nodes), degree(nodes);
  for (const auto& [source, target] : batch.edges) ++degree[target];
  std::set<std::pair<int, int>> edges = batch.edges;
  for (int node = 0; node < nodes && aggregator != kernels::Aggregator::mean; ++node)
    edges.emplace(node, node);
  for (const auto& [source, target] : edges) {
    double& weight = weights[target * nodes + source] = 1;
    if (aggregator == kernels::Aggregator::mean) weight = 1 / degree[target];
    if (aggregator == kernels::Aggregator::gcn)
      weight = 1 / std::sqrt((degree[source] + 1) * (degree[target] + 1));
  }
  return weights;
}

struct AttentionAnswer {
  Matrix output, qkv_gradient, bias_gradient;
};

struct AttentionProblem {
  int heads, width, mask_hops;
  std::vector<float> qkv, bias, given;

  void add_query(const Batch& batch, const std::vector<uint8_t>& hops, int query, int head,
                 AttentionAnswer& answer) const {
    const auto at = [&](int node, int part) { return ((node * 3 + part) * heads + head) * width; };
    const auto dot = [&](const float* one, const float* other) {
      return std::inner_product(one, one + width, other, 0.0);
    };
    const auto bias_at = [&](int key) {
      const int distance = hops[batch.pair(query, key)];
      return (distance == kernels::kUnreachable ? 21 : std::min(distance, 20)) * heads + head;
    };
    const int row = (query * heads + head) * width, graph = batch.node_graph[query];
    std::map<int, double> shares;
    double total = 0, expected = 0;
    for (int key = batch.node_offsets[graph]; key < batch.node_offsets[graph + 1]; ++key) {
      if (hops[batch.pair(query, key)] > mask_hops) continue;
      total += shares[key] =
          std::exp(dot(&qkv[at(query, 0)], &qkv[at(key, 1)]) / std::sqrt(width) + bias[bias_at(key)]);
    }
    for (auto& [key, share] : shares) expected += (share /= total) * dot(&given[row], &qkv[at(key, 2)]);
    for (const auto& [key, share] : shares) {
      const double slope = share * (dot(&given[row], &qkv[at(key, 2)]) - expected);
      answer.bias_gradient[bias_at(key)] += slope;
      for (int d = 0; d < width; ++d) {
        answer.output[row + d] += share * qkv[at(key, 2) + d];
        answer.qkv_gradient[at(query, 0) + d] += slope * qkv[at(key, 1) + d] / std::sqrt(width);
        answer.qkv_gradient[at(key, 1) + d] += slope * qkv[at(query, 0) + d] / std::sqrt(width);
        answer.qkv_gradient[at(key, 2) + d] += share * given[row + d];
      }
    }
  }

  AttentionAnswer answer(const Batch& batch) const {
    AttentionAnswer answer{Matrix(given.size()), Matrix(qkv.size()), Matrix(bias.size())};
    const std::vector<uint8_t> hops = batch.hops();
    for (int row = 0; row < batch.nodes * heads; ++row)
      add_query(batch, hops, row / heads, row % heads, answer);
    return answer;
  }
};

void check_attention(const std::vector<int>& sizes, int heads, int width, int mask_hops, bool biased,
                     bool half = false) {
  CAPTURE(width);
  Caller caller;
  const Batch batch(caller, sizes);
  const size_t size = batch.nodes * heads * width;
  AttentionProblem problem{
      heads,         width, mask_hops, noise(3 * size, 1), noise(kernels::kDistanceBiasRows * heads, 2),
      noise(size, 3)};
  if (!biased) std::ranges::fill(problem.bias, 0);
  const kernels::Attention forward{
      .graphs = batch.graphs,
      .heads = heads,
      .head_width = width,
      .qkv = caller.place(problem.qkv),
      .output = caller.room<float>(size),
      .saved = caller.room<float>(batch.nodes * heads),
      .distance = biased || mask_hops != kernels::kUnreachable ? caller.place(batch.hops()) : nullptr,
      .distance_bias = biased ? caller.place(problem.bias) : nullptr,
      .mask_hops = mask_hops,
      .half_precision = half};
  const kernels::AttentionBackward backward{
      forward, caller.place(problem.given), caller.room<float>(3 * size),
      biased ? caller.place(std::vector<float>(problem.bias.size())) : nullptr};
  caller.run(forward);
  caller.run(backward);
  const AttentionAnswer expected = problem.answer(batch);
  const Tolerance tolerance{half ? 5e-3 : 2e-5};
  CHECK_EQ(disagreement(caller.read(forward.output, size), expected.output, tolerance), "");
  CHECK_EQ(disagreement(caller.read(backward.qkv_gradient, 3 * size), expected.qkv_gradient, tolerance), "");
  if (biased)
    CHECK_EQ(disagreement(caller.read(backward.distance_bias_gradient, problem.bias.size()),
                          expected.bias_gradient, tolerance),
             "");
}

}  // namespace

TEST_CASE("public aggregation is a product with its matrix, and backward adds one with the transpose") {
  for (const auto aggregator :
       {kernels::Aggregator::gin, kernels::Aggregator::mean, kernels::Aggregator::gcn}) {
    for (const int width : {7, 64}) {
      Caller caller;
      const Batch batch(caller, kSizes);
      const int nodes = batch.nodes;
      const std::vector<float> input = noise(nodes * width, 1), earlier = noise(input.size(), 2);
      const kernels::Aggregation forward{{batch.graphs.count, nodes, batch.graphs.node_offsets},
                                         batch.rows(caller, true, false),
                                         aggregator,
                                         width,
                                         caller.place(input),
                                         caller.room<float>(input.size())};
      const kernels::AggregationBackward backward{forward, batch.rows(caller, false, true), forward.input,
                                                  caller.place(earlier)};
      caller.run(forward);
      caller.run(backward);
      const Matrix weights = aggregation_matrix(batch, aggregator);
      Matrix output(input.size()), gradient(earlier.begin(), earlier.end());
      for (int cell = 0; cell < nodes * nodes; ++cell) {
        for (int column = 0, target = cell / nodes, source = cell % nodes; column < width; ++column) {
          output[target * width + column] += weights[cell] * input[source * width + column];
          gradient[source * width + column] += weights[cell] * input[target * width + column];
        }
      }
      CHECK_EQ(disagreement(caller.read(forward.output, input.size()), output), "");
      CHECK_EQ(disagreement(caller.read(backward.input_gradient, input.size()), gradient), "");
    }
  }
}

TEST_CASE("public aggregation sums at a hub of a large graph") {
  constexpr int kNodes = 300, kWidth = 8;
  Caller caller;
  std::vector<int32_t> rows(kNodes + 1, kNodes - 1), sources(kNodes - 1);
  rows[0] = 0;
  std::iota(sources.begin(), sources.end(), 1);
  const std::vector<float> input = noise(kNodes * kWidth, 1);
  const kernels::Aggregation op{{1, kNodes, caller.place<int32_t>({0, kNodes})},
                                {caller.place(rows), caller.place(sources)},
                                kernels::Aggregator::gin,
                                kWidth,
                                caller.place(input),
                                caller.room<float>(input.size())};
  caller.run(op);
  Matrix expected(input.begin(), input.end());
  for (int at = kWidth; at < kNodes * kWidth; ++at) expected[at % kWidth] += input[at];
  CHECK_EQ(disagreement(caller.read(op.output, input.size()), expected), "");
}

TEST_CASE("public shortest paths count hops") {
  Caller caller;
  const Batch batch(caller, {1, 37, 5, 130});
  const std::vector<uint8_t> expected = batch.hops();
  const kernels::ShortestPaths paths{batch.graphs, batch.rows(caller, true, true),
                                     caller.room<uint8_t>(expected.size())};
  caller.run(paths);
  CHECK(caller.read(paths.distance, expected.size()) == expected);
  CHECK_GT(std::ranges::count(expected, kernels::kUnreachable), 0);
}

TEST_CASE("public attention and its gradients") {
  check_attention(kSizes, 3, 5, kernels::kUnreachable, false);
  check_attention(kSizes, 5, 10, kernels::kUnreachable, true);
  check_attention(kSizes, 1, 64, 2, false);
  check_attention(kSizes, 2, 16, 3, true, true);
  check_attention({260}, 1, 4, 0, false);
  check_attention({260}, 2, 4, 6, true);
}

TEST_CASE("public probes are normal, come in pairs, and give the estimate its directions") {
  constexpr int kSize = 1003, kProbes = 6;
  constexpr double kProbeSize = 0.5;
  Caller caller;
  const std::vector<float> center = noise(kSize, 1);
  const kernels::Directions directions{.seed = 7, .step = 3, .probe_size = kProbeSize};
  const kernels::Perturbation all{directions, kSize, caller.place(center), kProbes,
                                  caller.room<float>(kProbes * kSize)};
  caller.run(all);
  const std::vector<float> probes = caller.read(all.output, kProbes * kSize);
  const std::vector<double> losses{1, 2, 0.5, -1, 3, 3.25};
  Matrix gradient(kSize), middles, centers;
  double squares = 0;
  for (int at = 0; at < kProbes / 2 * kSize; ++at) {
    const int pair = at / kSize * 2, i = at % kSize;
    const double ahead = probes[pair * kSize + i], behind = probes[(pair + 1) * kSize + i];
    const double draw = (ahead - behind) / (2 * kProbeSize);
    middles.push_back((ahead + behind) / 2);
    centers.push_back(center[i]);
    squares += draw * draw;
    gradient[i] += draw * (losses[pair] - losses[pair + 1]) / (kProbeSize * kProbes);
  }
  CHECK_EQ(disagreement(middles, centers), "");
  CHECK_EQ(squares / static_cast<double>(middles.size()), doctest::Approx(1).epsilon(0.05));

  const kernels::GradientEstimate estimate{directions, kSize, kProbes, caller.place(losses),
                                           caller.room<float>(kSize)};
  caller.run(estimate);
  CHECK_EQ(disagreement(caller.read(estimate.gradient, kSize), gradient), "");

  // One recording, replayed with the step in memory changed.
  uint32_t* offset = caller.place<uint32_t>({0});
  const kernels::Perturbation fourth{{7, 1, kProbeSize, offset}, kSize, all.center, 1,
                                     caller.room<float>(kSize),  3};
  const std::vector<float> expected(&probes[3 * kSize], &probes[4 * kSize]);
  const std::function<void()> replay = caller.record(fourth);
  for (const uint32_t steps : {0, 2}) {
    caller.write(offset, {steps});
    replay();
    CHECK_EQ(same_bits(caller.read(fourth.output, kSize), expected), steps == 2);
  }
}

TEST_CASE("public kernels refuse what they cannot run") {
  Caller caller;
  const Batch batch(caller, kSizes);
  const auto* values = caller.room<float>(1);
  kernels::Context context = caller.context();
  const auto refusal = [&](const kernels::Operation& operation) -> std::string {
    try {
      kernels::run(operation, context);
    } catch (const InputError& error) {
      return error.what();
    }
    return "none";
  };
  CHECK_EQ(refusal(kernels::Aggregation{}), "graphs.nodes is 0, and must be from 1 to 1073741823");
  CHECK_EQ(refusal(kernels::Attention{batch.graphs, 1, 65}), "head_width is 65, and must be from 1 to 64");
  CHECK_EQ(refusal(kernels::Attention{batch.graphs, 1, 8}), "qkv is null");
  CHECK_EQ(refusal(kernels::Attention{.graphs = batch.graphs, .heads = 1, .head_width = 8, .mask_hops = 2}),
           "distance is null");
  CHECK_EQ(refusal(kernels::GradientEstimate{{}, 1, 3}), "probes must be even, since they come in pairs");
  CHECK_EQ(refusal(kernels::Perturbation{{.probe_size = NAN}, 1, values, 1, caller.room<float>(1)}),
           "probe_size is nan, and must be above 0");

  if (context.device == kernels::Device::cpu) {
    kernels::ShortestPaths paths{batch.graphs, {batch.rows(caller, true, true).row_offsets}};
    CHECK_EQ(refusal(paths), "neighbours is null");
    paths.graphs.largest = 36;
    CHECK_EQ(refusal(paths), "a graph's size is 37, and must be from 1 to 36");
  }

  float* unwritten = caller.room<float>(1);
  const kernels::AttentionBackward backward{
      {batch.graphs, 1, 8, values, unwritten, unwritten}, values, unwritten};
  const size_t needed =
      kernels::workspace_size(kernels::AttentionBackward{{{4, 61, nullptr, 37}, 1, 8}}, context);
  context.workspace = unwritten;
  context.workspace_bytes = needed - 1;
  CHECK_EQ(refusal(backward),
           "the workspace has " + std::to_string(needed - 1) + " bytes, and needs " + std::to_string(needed));
}

}  // namespace graft::test
