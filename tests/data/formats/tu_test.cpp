// Every folder under fixtures/inputs/tu with its right result, and the cleaning that all formats share.
#include <doctest/doctest.h>

#include <set>

#include "data/formats/raw_graphs.hpp"
#include "data/limits.hpp"
#include "data/molecules.hpp"
#include "data/random.hpp"
#include "tests/data/formats/dataset_files.hpp"

namespace graft {
namespace {

using Codes = std::vector<int32_t>;
using Labels = std::vector<double>;

Dataset load_tu(const std::string& name, const ReadOptions& options = {}) {
  return read_dataset(GRAFT_FIXTURES "/inputs/tu/" + name, options);
}

Counts per_graph(const Dataset& dataset, int64_t (*count)(const GraphView&)) {
  Counts counts(dataset.graphs.size());
  for (int index = 0; index < dataset.graphs.size(); ++index) counts[index] = count(dataset.graphs[index]);
  return counts;
}

int64_t nodes(const GraphView& graph) { return graph.nodes; }
int64_t pairs(const GraphView& graph) { return graph.edges() / 2; }

int64_t unreachable_pairs(const GraphView& graph) {
  int64_t count = 0;
  for (int start = 0; start < graph.nodes; ++start) {
    std::set<int> reached{start};
    for (int step = 0; step < graph.nodes; ++step) {
      for (const int node : std::set(reached))
        reached.insert(graph.incoming.row(node).begin(), graph.incoming.row(node).end());
    }
    count += graph.nodes - std::ssize(reached);
  }
  return count;
}

Counts class_sizes(const Dataset& dataset) {
  Counts sizes(dataset.targets.at(0).classes.size());
  for (const double label : dataset.labels) ++sizes.at(static_cast<size_t>(label));
  return sizes;
}

// The edges are not grouped by graph.
const Files kSmall{{"S_A.txt", "4, 5\n1, 2\n3, 2\n"},
                   {"S_graph_indicator.txt", "1\n1\n1\n2\n2\n"},
                   {"S_graph_labels.txt", "2\n1\n"},
                   {"S_node_labels.txt", "10\n9\n10\n-1\n9\n"},
                   {"S_node_attributes.txt", "0.5, 1\n-2, 0\n3, 4\n5, 6\n7, 1e-3\n"},
                   {"S_edge_labels.txt", "7\n3\n5\n"}};

TEST_CASE("tu: the clean set") {
  const Dataset clean = load_tu("CLEAN");
  CHECK(per_graph(clean, nodes) == Counts{3, 3, 4, 4, 5, 4});
  CHECK(per_graph(clean, pairs) == Counts{3, 2, 4, 3, 5, 3});
  CHECK(clean.format == Format::tu);
  CHECK(clean.task == Task::multiclass);
  CHECK(clean.targets.at(0).classes.size() == 2);
  CHECK(clean.graphs.schema() == FeatureSchema{.node_vocab = {4}});
  CHECK(clean.id_of(0) == "1");
  CHECK(clean.files.size() == 4);
  CHECK(clean.notes.empty());
  CHECK(same_data(load_tu("CLEAN/CLEAN_A.txt"), clean));
  CHECK(same_data(load_tu("CLEAN/"), clean));
}

TEST_CASE("tu: labels keep their spelling, and unseen ones are not renumbered") {
  const Dataset signed_labels = load_tu("SIGNED"), gaps = load_tu("GAPS");
  CHECK(signed_labels.targets.at(0).classes == Names{"-1", "1"});
  CHECK(class_sizes(signed_labels) == Counts{3, 3});
  CHECK(gaps.targets.at(0).classes == Names{"1", "3", "7"});
  CHECK(class_sizes(gaps) == Counts{2, 1, 3});
  CHECK(gaps.features.node_categories.at(0).values == Names{"2", "5", "1000"});

  const Dataset predicted = load_tu("GAPS", trained_on(load_tu("CLEAN")));
  CHECK(mentions(predicted.notes, "2 values unseen"));
  CHECK(mentions(predicted.notes, "5, 1000"));
  CHECK(predicted.targets.empty());
  Codes expected = gaps.graphs.features().codes;
  for (int32_t& code : expected) code = code == 0 ? 2 : 3;
  CHECK(predicted.graphs.features().codes == expected);

  const Dataset tuned = load_tu("GAPS", fine_tuning(load_tu("CLEAN")));
  CHECK(tuned.graphs.features().codes == expected);
  CHECK(tuned.labels == gaps.labels);
}

TEST_CASE("tu: degrees stand in for missing features") {
  const Dataset bare = load_tu("NO_NODE_LABELS"), clean = load_tu("CLEAN");
  CHECK(edges_of(bare) == edges_of(clean));
  CHECK(mentions(bare.notes, "degree stands in"));
  CHECK(std::ranges::equal(bare.graphs[0].node_codes, Codes{2, 2, 2}));
  CHECK(load_tu("NO_NODE_LABELS", trained_on(bare)).graphs.features().codes == bare.graphs.features().codes);
  CHECK(
      mentions(refusal([&] { load_tu("NO_NODE_LABELS", trained_on(clean)); }), "this has no node features"));
  CHECK(mentions(refusal([&] { load_tu("CLEAN", trained_on(bare)); }),
                 "trained on data with no node features"));

  RawGraphs star{
      .sizes = {101}, .edge_counts = {101}, .edges = {{1, 0}}, .reals = RealRows(), .directed = true};
  for (int32_t leaf = 1; leaf <= 100; ++leaf) star.edges.push_back({0, leaf});
  Dataset dataset;
  build_graphs(std::move(star), {}, dataset);
  CHECK(std::ranges::equal(dataset.graphs[0].node_codes.first(3), Codes{63, 1, 1}));
  CHECK(mentions(dataset.notes, "capped at 63 for 1 node"));
}

TEST_CASE("tu: reverses, loops and repeats are counted") {
  const Dataset clean = load_tu("CLEAN"), one_way = load_tu("ONE_WAY"), untidy = load_tu("LOOPS_DUPLICATES");
  CHECK(same_data(one_way, clean));
  CHECK(mentions(one_way.notes, "added 20 reverse edges"));
  CHECK(same_data(untidy, clean));
  CHECK(untidy.notes == Names{"set aside 2 self loops", "set aside 8 repeated edges"});

  const Dataset directed = load_tu("ONE_WAY", {.directed = true});
  CHECK_FALSE(directed.graphs.is_symmetric());
  CHECK(edges_of(load_tu("ONE_WAY", trained_on(directed))) == edges_of(directed));
}

TEST_CASE("tu: bars separate, and a separator that ends each label changes nothing") {
  const Dataset dataset =
      load_files(with(kSmall, {{"S_A.txt", "4|5\n1|2\n3|2\n"}, {"S_graph_labels.txt", "2,\n1,\n"}}));
  CHECK(same_data(dataset, load_files(kSmall)));
  CHECK(dataset.task == Task::multiclass);
}

TEST_CASE("tu: unusual graphs are kept whole") {
  CHECK(per_graph(load_tu("DISCONNECTED"), unreachable_pairs) == Counts{0, 18, 0, 8});
  CHECK(per_graph(load_tu("TINY"), nodes) == Counts{1, 2, 3, 3, 10, 1});
  CHECK(per_graph(load_tu("HUB"), nodes) == Counts{3, 21, 4, 4});
  CHECK(per_graph(load_tu("HUB"), pairs) == Counts{2, 20, 4, 3});
}

TEST_CASE("tu: faults are refused by file and line") {
  CHECK(mentions(refusal([] { load_tu("BAD_CROSS_EDGE"); }), "BAD_CROSS_EDGE_A.txt: line 41 joins"));
  CHECK(mentions(refusal([] { load_tu("BAD_ZERO_BASED"); }),
                 "_A.txt: line 1 names node 0, but numbering starts at 1"));
  const auto refused = [](const Files& changes) { return refusal_of_files(with(kSmall, changes)); };
  CHECK(mentions(refused({{"S_A.txt", "1, 2\n5, 6\n"}}), "line 2 names node 6"));
  CHECK(mentions(refused({{"S_graph_indicator.txt", "0\n0\n0\n1\n1\n"}}), "numbering starts at 1"));
  CHECK(mentions(refused({{"S_graph_indicator.txt", "1\n1\n1\n999999999999\n2\n"}}), "line 4 names graph"));
  CHECK(mentions(refused({{"S_node_labels.txt", "1\n2\n"}}), "S_node_labels.txt: it has 2 rows for 5 nodes"));
  CHECK(mentions(refused({{"S_graph_labels.txt", "1\n1\n"}}), "needs two classes"));
  CHECK(mentions(refusal_of_files(without(kSmall, {"S_A.txt"})), "s_a is missing"));
  CHECK(mentions(refused({{"T_graph_indicator.txt", "1\n"}}), "several datasets"));
}

TEST_CASE("tu: attributes, edge labels and regression") {
  const Dataset small = load_files(kSmall);
  CHECK(edges_of(small) == "1>0 0>1 2>1 1>2|1>0 0>1");
  CHECK(edge_codes_of(small) == Codes{0, 0, 1, 1, 2, 2});
  CHECK(small.graphs.features().codes == Codes{2, 1, 2, 0, 1});
  CHECK(small.graphs.features().dense == std::vector<float>{0.5, 1, -2, 0, 3, 4, 5, 6, 7, 1e-3f});

  const Files valued =
      with(kSmall, {{"S_graph_attributes.txt", "4\n-3\n"}, {"S_edge_attributes.txt", "1\n2\n3\n"}});
  CHECK(mentions(load_files(valued).notes, "edge attributes are not used"));
  CHECK(mentions(load_files(valued).notes, "graph attributes are not used"));
  CHECK(load_files(valued, {.task = Task::regression}).labels == Labels{4, -3});
  CHECK(load_files(without(valued, {"S_graph_labels.txt"})).task == Task::regression);
  CHECK(load_files(without(kSmall, {"S_graph_labels.txt"})).targets.empty());

  const Dataset repeated =
      load_files(with(kSmall, {{"S_A.txt", "1, 2\n1, 2\n1, 2\n"}, {"S_edge_labels.txt", "7\n3\n7\n"}}));
  CHECK(edge_codes_of(repeated) == Codes{1, 1});
  CHECK(mentions(repeated.notes, "2 repeated edges, 1 with other features"));
  CHECK(
      mentions(refusal_of_files(kSmall, {.trained = TrainedFeatures{molecule_schema()}}), "with molecules"));
}

TEST_CASE("cleaning a large graph agrees with a set of pairs") {
  constexpr int kNodes = 9000;
  for (const bool directed : {false, true}) {
    Random random(1, Purpose::generated_data);
    RawGraphs raw{.sizes = {kNodes}, .edge_counts = {40'000}, .reals = RealRows(), .directed = directed};
    std::set<std::pair<int, int>> expected;
    while (std::ssize(raw.edges) < raw.edge_counts[0]) {
      const int source = random.below(kNodes);
      const int target = (source + kNodes - 4 + random.below(9)) % kNodes;
      raw.edges.push_back({source, target});
      if (source != target) expected.emplace(target, source);
      if (source != target && !directed) expected.emplace(source, target);
    }
    Dataset dataset;
    build_graphs(std::move(raw), {.threads = 2}, dataset);
    std::vector<std::pair<int, int>> found;
    for (int node = 0; node < kNodes; ++node) {
      for (const int source : dataset.graphs[0].incoming.row(node)) found.emplace_back(node, source);
    }
    CHECK(std::ranges::equal(found, expected));
  }
}

TEST_CASE("real features are sparse when wide and mostly zero, and convert either way") {
  const auto filled = [](int columns, int nonzeros, int rows) {
    RealRows reals(columns);
    std::vector<float> row(columns);
    for (int index = 0; index < rows; ++index) {
      std::fill(row.end() - nonzeros, row.end(), static_cast<float>(index + 1));
      reals.add(row);
    }
    return reals;
  };
  CHECK_FALSE(filled(127, 1, 2).suits_sparse());
  CHECK(filled(128, 16, 2).suits_sparse());
  CHECK_FALSE(filled(128, 17, 2).suits_sparse());
  CHECK(filled(kMaxDenseColumns + 1, kMaxDenseColumns, 2).suits_sparse());
  CHECK(mentions(refusal([] { return RealRows(kMaxSparseColumns + 1); }), "limit"));

  NodeFeatures narrow, wide;
  filled(3, 1, 2).move_into(narrow, true);
  CHECK(narrow.sparse.row_offsets == Codes{0, 1, 2});
  CHECK(narrow.sparse.columns == Codes{2, 2});
  CHECK(narrow.sparse.values == std::vector<float>{1, 2});
  filled(256, 255, 5000).move_into(wide, false);  // it turns dense on the way
  REQUIRE(wide.dense.size() == 256 * 5000);
  for (const int row : {0, 4000, 4999}) {
    CHECK(wide.dense[row * 256] == 0);
    CHECK(wide.dense[row * 256 + 255] == row + 1);
  }
}

}  // namespace
}  // namespace graft
