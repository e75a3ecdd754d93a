// The raw files of the Open Graph Benchmark. Two lists of counts cut the other files into graphs.
#include <fmt/core.h>

#include <utility>

#include "data/cell_text.hpp"
#include "data/formats/category_codes.hpp"
#include "data/formats/feature_files.hpp"
#include "data/formats/numbered_labels.hpp"
#include "data/formats/ogb_extras.hpp"
#include "data/formats/readers.hpp"
#include "data/input_error.hpp"
#include "data/limits.hpp"
#include "data/molecule_features.hpp"

namespace graft {
namespace {

// Nodes that no file has a row for take memory that nothing on disk vouches for.
constexpr int64_t kMostUnlistedNodes = 1 << 20;

class OgbReader {
 public:
  OgbReader(Folder root, Folder raw, const ReadOptions& options)
      : root_(std::move(root)), files_(std::move(raw)), options_(options) {}

  Dataset read() &&;

 private:
  NumberFile open(std::string_view key) {
    return {files_.take(key, dataset_), dataset_.notes, {.decimal_commas = decimal_commas_}};
  }

  size_t first_row_width(const std::filesystem::path& path) const {
    std::vector<std::string> notes;
    NumberFile file(path, notes, {.decimal_commas = decimal_commas_});
    return file.next() ? file.width() : 0;
  }

  void read_node_counts();
  void read_edge_counts();
  void read_edges();
  void read_node_features();
  void read_edge_features();
  void read_targets(std::optional<Task> task);

  Folder root_, files_;
  const ReadOptions& options_;
  Dataset dataset_{.format = Format::ogb};
  RawGraphs raw_;
  int64_t nodes_ = 0, edges_ = 0;  // as the lists claim
  bool decimal_commas_ = false;
};

void OgbReader::read_node_counts() {
  NumberFile file = open("num_node_list");
  while (file.next()) {
    file.require_width(1);
    const int64_t size = file.whole(0);
    if (size < 1) file.refuse_line(fmt::format("gives a graph {} nodes, but it needs at least one", size));
    if (size > kMaxNodes - nodes_)
      file.refuse_line(fmt::format("takes the nodes past the limit of {}", kMaxNodes));
    nodes_ += size;
    raw_.sizes.push_back(static_cast<int>(size));
  }
  if (raw_.sizes.empty()) file.refuse("it lists no graphs");
}

void OgbReader::read_edge_counts() {
  for (NumberFile file = open("num_edge_list"); file.next_of(std::ssize(raw_.sizes), "graph");) {
    file.require_width(1);
    const int64_t count = file.whole(0);
    if (count < 0) file.refuse_line(fmt::format("gives a graph {} edges", count));
    if (count > kMaxEdges - edges_)
      file.refuse_line(fmt::format("takes the edges past the limit of {}", kMaxEdges));
    edges_ += count;
    raw_.edge_counts.push_back(count);
  }
}

void OgbReader::read_edges() {
  NumberFile file = open("edge");
  size_t graph = 0;
  const auto node = [&](size_t column) {
    const int64_t number = file.whole(column);
    if (number < 0 || number >= raw_.sizes[graph]) {
      file.refuse_line(fmt::format("names node {}, but the nodes of graph {} are numbered 0 to {}", number,
                                   graph, raw_.sizes[graph] - 1));
    }
    return static_cast<int32_t>(number);
  };
  for (int64_t end = raw_.edge_counts[0]; file.next_of(edges_, "edge");) {
    while (file.rows() > end) end += raw_.edge_counts[++graph];
    file.require_width(2);
    raw_.edges.push_back({node(0), node(1)});
  }
  decimal_commas_ = file.uses_semicolons();
}

void OgbReader::read_node_features() {
  if (!files_.has("node_feat")) {
    if (nodes_ <= kMostUnlistedNodes + 2 * edges_) return;
    throw InputError(fmt::format(
        "{}: num-node-list claims {} nodes, but there are only {} and no node-feat; mend the count",
        files_.path().string(), nodes_, counted(edges_, "edge")));
  }
  NumberFile file = open("node_feat");
  if (options_.trained) {
    // The model says what the columns are, however their numbers are written.
    const FeatureSchema& schema = options_.trained->schema;
    const size_t width = first_row_width(dataset_.files.back());
    if (schema.node_dense > 0 && std::cmp_equal(width, schema.node_dense)) {
      raw_.reals = read_reals(file, nodes_, "node");
      return;
    }
    if (width == schema.node_vocab.size()) {
      raw_.node_categories = read_categories(file, nodes_, "node");
      return;
    }
  }
  auto [categories, reals, all_whole] = read_as_written(file, nodes_, "node");
  if (!categories.empty() && !values_are_codes(categories, molecule_schema().node_vocab)) {
    dataset_.notes.emplace_back(
        "the nodes' features are integers, and taken for categories; amounts need a decimal point");
  } else if (categories.empty() && all_whole && std::cmp_less_equal(reals.columns(), kMaxCategoryColumns)) {
    dataset_.notes.emplace_back(
        "the nodes' features have decimal points, and are taken for amounts; categories have none");
  }
  raw_.node_categories = std::move(categories);
  raw_.reals = std::move(reals);
}

// A model takes no real features of edges, so whole numbers are categories however they are written.
void OgbReader::read_edge_features() {
  if (!files_.has("edge_feat")) return;
  NumberFile file = open("edge_feat");
  if (auto categories = read_if_categories(file, edges_, "edge")) {
    raw_.edge_categories = std::move(*categories);
  } else {
    dataset_.notes.emplace_back(
        "the edges' real features are not used, as a model takes only categories of edges");
  }
}

void OgbReader::read_targets(std::optional<Task> task) {
  const bool of_graphs = dataset_.level == Level::graph;
  std::vector<std::string> names;
  if (of_graphs) names = read_ogb_mapping(root_, std::ssize(raw_.sizes), dataset_);
  const std::string_view key = of_graphs ? "graph_label" : "node_label";
  if (!options_.reads_labels() || !files_.has(key)) return;
  if (of_graphs && files_.has("node_label"))
    dataset_.notes.emplace_back("node-label is not used, as there is a graph-label");
  const std::filesystem::path path = files_.take(key, dataset_);
  NumberedLabels labels = read_labels(path, of_graphs ? std::ssize(raw_.sizes) : nodes_,
                                      of_graphs ? "graph" : "node", decimal_commas_, dataset_.notes);
  if (names.size() == labels.names.size()) labels.names = std::move(names);
  labels.task = task;
  naming_file(path, [&] { set_labels(labels, options_, dataset_); });
}

Dataset OgbReader::read() && {
  const OgbDefaults defaults = read_ogb_defaults(root_, dataset_);
  raw_.directed = defaults.directed;
  dataset_.balances_classes = defaults.balances_classes;
  read_node_counts();
  read_edge_counts();
  read_edges();
  read_node_features();
  read_edge_features();
  if (!files_.has("graph_label") && raw_.sizes.size() == 1) {
    dataset_.level = Level::node;
  } else if (!files_.has("graph_label") && files_.has("node_label")) {
    dataset_.level = Level::nodes_of_graphs;
  }
  read_targets(defaults.task);
  if (options_.reads_labels())
    read_ogb_splits(root_, dataset_.level == Level::node ? nodes_ : std::ssize(raw_.sizes), {}, dataset_);
  naming_file(root_.path(), [&] { build_graphs(std::move(raw_), options_, dataset_); });
  return std::move(dataset_);
}

}  // namespace

Dataset read_ogb(const std::filesystem::path& folder, const ReadOptions& options) {
  const Folder root(folder);
  const Folder raw = root.has("num_node_list") ? root : root.subfolder("raw");
  if (raw.entries().empty()) return read_ogb_molecules(root, options);
  if (!options.smiles_column.empty())
    throw InputError(folder.string() + ": its graphs come from raw/, so leave out --smiles-column");
  return OgbReader(root, raw, options).read();
}

}  // namespace graft
