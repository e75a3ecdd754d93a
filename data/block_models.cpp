// Each graph has two random sequences of its own, one for its nodes and one for its edges, so that graphs can
// be drawn in any order, and all the features before any edge.
#include "data/block_models.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "data/cell_text.hpp"
#include "data/input_error.hpp"
#include "data/number_text.hpp"
#include "data/parallel_for.hpp"
#include "data/random.hpp"

namespace graft {
namespace {

struct BlockModel {
  std::string_view name;
  int communities;
  double inside, across;  // the chance of an edge
  int feature_values;
  int patterns;
  int graphs, held_out;  // all, and those in each of validation and test
  uint64_t seed;
};

constexpr std::array kModels{BlockModel{"pattern", 5, 0.5, 0.35, 3, 100, 14'000, 2'000, 100},
                             BlockModel{"cluster", 6, 0.55, 0.25, 7, 0, 12'000, 1'000, 200}};
constexpr int kSmallestBlock = 5, kLargestBlock = 34;
constexpr double kPatternDensity = 0.5;  // within a pattern, and between it and the other nodes
constexpr int kGraphsAtOnce = 512;

enum class Draw { pattern, nodes, edges };

Random sequence(const BlockModel& model, Draw draw, int index) {
  return {model.seed + static_cast<uint64_t>(draw), Purpose::generated_data, static_cast<uint32_t>(index)};
}

int draw_size(Random& random) { return kSmallestBlock + random.below(kLargestBlock - kSmallestBlock + 1); }

struct Pattern {
  std::vector<int> features;
  std::array<std::array<bool, kLargestBlock>, kLargestBlock> joined{};
};

Pattern draw_pattern(const BlockModel& model, Random random) {
  Pattern pattern{std::vector<int>(draw_size(random))};
  for (int node = 0; node < std::ssize(pattern.features); ++node) {
    pattern.features[node] = random.below(model.feature_values);
    for (int other = 0; other < node; ++other)
      pattern.joined[node][other] = pattern.joined[other][node] = random.uniform() < kPatternDensity;
  }
  return pattern;
}

struct Node {
  static constexpr int kPlanted = -1;

  int community;  // or kPlanted
  int place;      // within its community or the pattern
  int feature;
};

// With a pattern all features are noise. Without, one node of each community names it, and the rest are 0.
std::vector<Node> draw_nodes(const BlockModel& model, const Pattern* pattern, Random random) {
  std::vector<Node> nodes;
  for (int community = 0; community < model.communities; ++community) {
    const int size = draw_size(random);
    for (int place = 0; place < size; ++place) {
      const int hint = place == 0 ? community + 1 : 0;
      nodes.push_back({community, place, pattern ? random.below(model.feature_values) : hint});
    }
  }
  for (int place = 0; pattern && place < std::ssize(pattern->features); ++place)
    nodes.push_back({Node::kPlanted, place, pattern->features[place]});
  random.shuffle(nodes);
  return nodes;
}

Adjacency draw_edges(const BlockModel& model, const Pattern* pattern, std::span<const Node> nodes,
                     Random random) {
  const auto draw_edge = [&](const Node& a, const Node& b) {
    const bool together = a.community == b.community;
    if (a.community != Node::kPlanted && b.community != Node::kPlanted)
      return random.uniform() < (together ? model.inside : model.across);
    return together ? pattern->joined[a.place][b.place] : random.uniform() < kPatternDensity;
  };
  const auto count = static_cast<int>(nodes.size());
  std::vector<uint8_t> joined(count * count);
  Adjacency adjacency{{0}, std::vector<int32_t>(count * count)};
  int entries = 0;
  for (int node = 0; node < count; ++node) {
    for (int other = node + 1; other < count; ++other)
      joined[node * count + other] = joined[other * count + node] = draw_edge(nodes[node], nodes[other]);
    for (int other = 0; other < count; ++other) {  // no branch, since none could be predicted
      adjacency.neighbours[entries] = other;
      entries += joined[node * count + other];
    }
    adjacency.row_offsets.push_back(entries);
  }
  adjacency.neighbours.resize(entries);
  return adjacency;
}

BlockModel model_named(std::string_view name) {
  const size_t colon = name.find(':');
  const auto found = std::ranges::find(kModels, folded(name.substr(0, colon)), &BlockModel::name);
  if (found == kModels.end()) {
    throw InputError(fmt::format("no built-in dataset {}; there are builtin:pattern and builtin:cluster",
                                 in_quotes(name.substr(0, colon))));
  }
  BlockModel model = *found;
  if (colon == std::string_view::npos) return model;

  model.graphs = parsed<int>(name.substr(colon + 1)).value_or(0);
  if (model.graphs < kMinBuiltinGraphs || model.graphs > kMaxBuiltinGraphs) {
    throw InputError(fmt::format(
        "builtin:{} takes a number of graphs from {} to {}, as in builtin:{}:600; not {}", model.name,
        kMinBuiltinGraphs, kMaxBuiltinGraphs, model.name, in_quotes(name.substr(colon + 1))));
  }
  model.held_out = model.graphs * found->held_out / found->graphs;
  model.patterns = std::min(model.patterns, model.held_out);  // so that every part has every pattern
  return model;
}

std::vector<int> numbers(int first, int end) {
  std::vector<int> all(end - first);
  std::iota(all.begin(), all.end(), first);
  return all;
}

std::vector<std::string> numerals(int count) {
  std::vector<std::string> all(count);
  for (int value = 0; value < count; ++value) all[value] = std::to_string(value);
  return all;
}

}  // namespace

Dataset builtin_dataset(std::string_view name, int threads) {
  const BlockModel model = model_named(name);
  std::vector<Pattern> patterns(model.patterns);
  for (int index = 0; index < model.patterns; ++index)
    patterns[index] = draw_pattern(model, sequence(model, Draw::pattern, index));
  const auto pattern_of = [&](int graph) {
    return patterns.empty() ? nullptr : &patterns[graph % patterns.size()];
  };
  std::vector<std::vector<Node>> nodes(model.graphs);
  parallel_for(model.graphs, threads, [&](int graph) {
    nodes[graph] = draw_nodes(model, pattern_of(graph), sequence(model, Draw::nodes, graph));
  });

  Dataset dataset;
  dataset.format = Format::builtin;
  dataset.level = Level::nodes_of_graphs;
  dataset.task = Task::multiclass;
  dataset.balances_classes = true;
  dataset.features.node_categories = {{"feature", numerals(model.feature_values)}};
  dataset.targets = {{std::string(model.name), numerals(patterns.empty() ? model.communities : 2)}};
  const int first_test = model.graphs - model.held_out, first_valid = first_test - model.held_out;
  dataset.given_splits = {
      {numbers(0, first_valid), numbers(first_valid, first_test), numbers(first_test, model.graphs)}};

  NodeFeatures features;
  for (const std::vector<Node>& graph : nodes) {
    for (const Node& node : graph) {
      features.codes.push_back(node.feature);
      dataset.labels.push_back(patterns.empty() ? node.community : node.community == Node::kPlanted);
    }
  }
  dataset.graphs = GraphSet({.node_vocab = {model.feature_values + 1}}, std::move(features));
  for (int first = 0; first < model.graphs; first += kGraphsAtOnce) {
    std::vector<Adjacency> drawn(std::min(kGraphsAtOnce, model.graphs - first));
    parallel_for(static_cast<int>(drawn.size()), threads, [&](int index) {
      const int graph = first + index;
      drawn[index] = draw_edges(model, pattern_of(graph), nodes[graph], sequence(model, Draw::edges, graph));
    });
    for (Adjacency& adjacency : drawn) dataset.graphs.add_edges(std::move(adjacency), {});
  }
  return dataset;
}

}  // namespace graft
