// What batches hold: neighbourhoods against their definition, parts, full batches and awkward graphs.
#include <doctest/doctest.h>

#include <map>
#include <set>

#include "data/random.hpp"
#include "data/read_dataset.hpp"
#include "engine/trainer.hpp"
#include "kernels/cpu/cpu_backend.hpp"
#include "tests/data/scratch_folder.hpp"
#include "tests/support/compare.hpp"

namespace graft::test {
namespace {

using Edges = std::set<std::pair<int, int>>;

GraphSet set_of(const std::vector<std::pair<int, Edges>>& graphs) {
  GraphSet set({.node_vocab = {5}, .edge_vocab = {1}});
  for (const auto& [nodes, edges] : graphs) {
    Graph graph{.nodes = nodes, .edge_codes = std::vector<int32_t>(edges.size())};
    for (int node = 0; node < nodes; ++node) graph.node_codes.push_back((node + nodes) % 5);
    for (const auto& [source, target] : edges) graph.edges.push_back({source, target});
    set.add(graph);
  }
  return set;
}

// Node 0 is a hub whose row is long enough to be searched and not scanned.
Edges random_edges(int nodes, bool directed) {
  Random random(3, Purpose::generated_data);
  Edges edges;
  for (int edge = 0; edge < 3 * nodes; ++edge) {
    const int source = random.below(nodes), target = edge % 2 == 0 ? 0 : random.below(nodes);
    if (source == target) continue;
    edges.emplace(source, target);
    if (!directed) edges.emplace(target, source);
  }
  return edges;
}

Edges edges_in(const AdjacencyView& rows, const std::vector<int32_t>& names, bool rows_are_sources) {
  Edges edges;
  for (int row = 0; row < rows.nodes(); ++row) {
    REQUIRE(std::ranges::is_sorted(rows.row(row)));
    for (const int other : rows.row(row))
      edges.emplace(names[rows_are_sources ? row : other], names[rows_are_sources ? other : row]);
  }
  REQUIRE(edges.size() == rows.neighbours.size());
  return edges;
}

TEST_CASE("a neighbourhood is within reach of its root, and has just the edges among its nodes") {
  for (const bool directed : {false, true}) {
    const Edges all = random_edges(900, directed);
    const GraphSet graphs = set_of({{900, all}});
    const GraphView graph = graphs[0];
    NeighbourhoodSampler sampler(graph, {2, 3});
    Neighbourhood sampled;
    for (int root = 0; root < 60; ++root) {
      sampler.sample(root, {7, 1, 2}, sampled);
      const std::vector<int32_t>& nodes = sampled.nodes;
      const std::set<int> members(nodes.begin(), nodes.end());
      REQUIRE(nodes[0] == root);
      REQUIRE(members.size() == nodes.size());
      REQUIRE(nodes.size() <= 1 + 3 + 9);
      const auto joined = [&](int one, int other) {
        return all.contains({one, other}) || all.contains({other, one});
      };
      const int first_hop = std::min(3, graph.undirected.degree(root));
      for (int place = 1; place < std::ssize(nodes); ++place) {
        const auto parents =
            place <= first_hop ? std::span(nodes).first(1) : std::span(nodes).subspan(1, first_hop);
        CHECK(std::ranges::any_of(parents, [&](int parent) { return joined(parent, nodes[place]); }));
      }

      Edges expected = all;
      std::erase_if(expected, [&](auto edge) {
        return !members.contains(edge.first) || !members.contains(edge.second);
      });
      CHECK(edges_in(sampled.incoming.view(), nodes, false) == expected);
      CHECK(edges_in(sampled.outgoing.view(), nodes, true) == expected);
      for (int target = 0; target < std::ssize(nodes); ++target) {
        for (int edge = sampled.incoming.row_offsets[target]; edge < sampled.incoming.row_offsets[target + 1];
             ++edge) {
          const int place = sampled.edges.at(edge) - graph.incoming.row_offsets[nodes[target]];
          REQUIRE((place >= 0 && place < graph.incoming.degree(nodes[target])));
          CHECK(graph.incoming.row(nodes[target])[place] == nodes[sampled.incoming.neighbours[edge]]);
        }
      }
    }
  }
}

TEST_CASE("every choice of neighbours is as likely, and a key fixes it") {
  const GraphSet star = set_of({{6, {{1, 0}, {0, 2}, {3, 0}, {0, 4}, {5, 0}}}});
  NeighbourhoodSampler sampler(star[0], {1, 2});
  Neighbourhood sampled, again;
  std::map<std::set<int>, int> counts;
  for (uint32_t step = 0; step < 10000; ++step) {
    sampler.sample(0, {1, 2, step}, sampled);
    ++counts[{sampled.nodes.begin(), sampled.nodes.end()}];
  }
  REQUIRE(counts.size() == 10);
  for (const auto& [nodes, count] : counts) CHECK(std::abs(count - 1000) < 120);  // four deviations
  NeighbourhoodSampler(star[0], {1, 2}).sample(0, {1, 2, 9999}, again);
  CHECK(again.nodes == sampled.nodes);
}

ModelConfig config_for(const GraphSet& graphs, Readout readout, Sampling sampling = {}) {
  return {parse_architecture("gnn=gat,attn=se"),
          {1, 8, 1, 5, 8},
          readout,
          2,
          graphs.schema(),
          2,
          false,
          sampling};
}

std::vector<float> outputs_of(const GraphSet& graphs, const ModelConfig& config, BatchSize size, int threads,
                              const std::vector<int>& examples, int* taken_at_once = nullptr) {
  const auto backend = make_cpu_backend(1);
  const NodeEncodings none;
  Runner runner(*backend, config, {.graphs = &graphs, .encodings = &none, .threads = threads}, size);
  runner.set_weights(runner.parameters().initial_weights(1));
  if (taken_at_once) *taken_at_once = runner.forward(examples);
  return runner.outputs(examples);
}

TEST_CASE("neighbourhoods denser than planned are taken in parts, and score as they do alone") {
  Edges complete;
  for (int pair = 0; pair < 100 * 100; ++pair) {
    if (pair / 100 != pair % 100) complete.emplace(pair / 100, pair % 100);
  }
  const GraphSet graphs = set_of({{100, complete}});
  const ModelConfig config = config_for(graphs, Readout::root, {1, 70});
  const std::vector roots{5, 3, 99, 0, 42, 17, 8};
  int taken = 0;
  const std::vector<float> together = outputs_of(graphs, config, 7, 3, roots, &taken);
  CHECK(taken == 6);
  CHECK_EQ(disagreement(together, outputs_of(graphs, config, 1, 1, roots)), "");
}

TEST_CASE("huge graphs are planned for one at a time, and past the limit are refused") {
  const GraphSet graphs = set_of({{9000, {}}, {3, {}}, {8000, {}}, {8500, {}}});
  ModelConfig config = config_for(graphs, Readout::mean);
  CHECK(batch_limits(config, graphs, {4, true}).pairs == 9000 * 9000);

  const GraphSet too_large = set_of({{kMaxAttendedNodes + 1, {{0, 1}, {0, 2}}}});
  CHECK(mentions(refusal([&] { batch_limits(config, too_large, {1, true}); }), "32769 nodes"));
  CHECK(mentions(refusal([&] { batch_limits(config_for(graphs, Readout::root, {16, 2}), too_large, 1); }),
                 "lower"));
  config.architecture = parse_architecture("gnn=gcn,attn=none");
  config.plain = true;
  CHECK(outputs_of(too_large, config, 1, 1, {0}).size() == 2);
}

TEST_CASE("a full batch scores its nodes as they are scored among other graphs") {
  const GraphSet alone = set_of({{40, random_edges(40, true)}}),
                 among = set_of({{3, {}}, {40, random_edges(40, true)}});
  ModelConfig config = config_for(alone, Readout::node);
  config.architecture = parse_architecture("attn=pem+se");
  CHECK_EQ(disagreement(outputs_of(alone, config, 1, 1, {0}), outputs_of(among, config, 2, 1, {1})), "");
}

TEST_CASE("the awkward TU graphs have their stated encodings") {
  const auto load = [](const std::string& name) {
    return read_dataset(GRAFT_FIXTURES "/inputs/tu/" + name, {}).graphs;
  };
  const GraphSet tiny = load("TINY"), parted = load("DISCONNECTED");
  NodeEncodings vectors, walks;
  add_encodings(tiny, {.laplacian = true}, 1, vectors);
  std::vector<size_t> columns_used;
  for (int graph = 0; graph < tiny.size(); ++graph) {
    std::set<int> used;
    for (int at = 0; at < tiny[graph].nodes * kLaplacianColumns; ++at) {
      if (vectors.laplacian[tiny[graph].first_node * kLaplacianColumns + at] != 0)
        used.insert(at % kLaplacianColumns);
    }
    columns_used.push_back(used.size());
  }
  CHECK(columns_used == std::vector<size_t>{0, 1, 2, 2, 8, 0});
  add_encodings(parted, {.random_walk = true}, 1, walks);
  CHECK(walks.random_walk[2] == 0);
  CHECK(walks.random_walk[parted[1].first_node * kWalkSteps + 2] == doctest::Approx(0.25));

  const auto backend = make_cpu_backend(1);
  MemoryPlan memory;
  Batch batch(config_for(parted, Readout::mean), {&parted, &walks}, 1, memory);
  memory.commit(*backend, {.largest_graph = batch.limits().largest_graph});
  batch.upload_dataset(*backend);
  std::vector<int64_t> unreachable;
  for (int graph = 0; graph < parted.size(); ++graph) {
    batch.select(*backend, std::array{graph}, std::nullopt);
    batch.assemble(*backend);
    const std::span distances(batch.view().pairs.distance, parted[graph].nodes * parted[graph].nodes);
    unreachable.push_back(std::ranges::count(distances, kUnreachable));
  }
  CHECK(unreachable == std::vector<int64_t>{0, 18, 0, 8});
}

TEST_CASE("training on nodes never sees a held-out label") {
  Dataset dataset{.graphs = set_of({{60, random_edges(60, false)}}),
                  .level = Level::node,
                  .task = Task::multiclass,
                  .targets = {{"y", {"a", "b"}}}};
  for (int node = 0; node < 60; ++node) dataset.labels.push_back(node % 7 == 0 ? NAN : node % 2);
  const Split split = make_split(dataset, {SplitKind::stratified, {0.2, 0.2}}, 0);
  const auto backend = make_cpu_backend(1);
  const NodeEncodings none;
  const auto weights = [&](const Dataset& data, Readout readout) {
    Trainer trainer(*backend, data, none, split,
                    {config_for(data.graphs, readout), {.loss = LossKind::multiclass}});
    trainer.train_epoch([](int) {});
    return trainer.checkpoint().weights;
  };
  const auto flipped = [&](const std::vector<int>& part) {
    Dataset other = dataset;
    for (const int node : part) other.labels[node] = 1 - other.labels[node];
    return other;
  };
  for (const Readout readout : {Readout::root, Readout::node}) {
    const std::vector<float> expected = weights(dataset, readout);
    CHECK(weights(flipped(split.valid), readout) == expected);
    CHECK(weights(flipped(split.test), readout) == expected);
    CHECK(weights(flipped(split.train), readout) != expected);
  }
}

}  // namespace
}  // namespace graft::test
