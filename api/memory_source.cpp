#include "api/memory_source.hpp"

#include <fmt/core.h>

#include <map>
#include <set>

#include "data/cell_text.hpp"
#include "data/formats/feature_files.hpp"
#include "data/formats/numbered_labels.hpp"
#include "data/formats/smiles_table.hpp"
#include "data/input_error.hpp"
#include "data/limits.hpp"
#include "data/molecule_table.hpp"
#include "data/parallel_for.hpp"

namespace graft::engine {
namespace {

// The width of a matrix that comes in pieces. The first piece with any rows settles it.
class Width {
 public:
  explicit Width(const char* name) : name_(name) {}

  size_t take(size_t values, size_t rows) {
    if (rows > 0 && !columns_ && values % rows == 0) columns_ = values / rows;
    if (values == rows * columns()) return columns();
    throw InputError(fmt::format("{} has {}, which is not {} for each of {}", name_,
                                 counted(static_cast<int64_t>(values), "value"),
                                 columns_ ? std::to_string(*columns_) : "the same number",
                                 counted(static_cast<int64_t>(rows), "row")));
  }
  size_t columns() const { return columns_.value_or(0); }

 private:
  const char* name_;
  std::optional<size_t> columns_;
};

class CategoryRows {
 public:
  CategoryRows(const char* name, const char* noun) : width_(name), noun_(noun) {}

  void add(const std::vector<int>& values, size_t rows) {
    const size_t width = width_.take(values.size(), rows);
    if (width > kMaxCategoryColumns)
      throw InputError(
          fmt::format("it has {} categorical features, and the limit is {}", width, kMaxCategoryColumns));
    while (columns_.size() < width)
      columns_.push_back({{.name = fmt::format("{} category {}", noun_, columns_.size())}});
    places_.resize(width);
    for (size_t at = 0; at < values.size(); ++at) {
      auto& [category, codes] = columns_[at % width];
      const auto [entry, is_new] = places_[at % width].try_emplace(values[at], category.values.size());
      if (is_new) category.values.push_back(std::to_string(values[at]));
      codes.push_back(entry->second);
    }
  }
  std::vector<RawCategory> take() { return std::move(columns_); }

 private:
  Width width_;
  const char* noun_;
  std::vector<RawCategory> columns_;
  std::vector<std::map<int, int32_t>> places_;
};

class LabelRows {
 public:
  explicit LabelRows(const char* name) : width_(name) {}

  void add(const std::vector<double>& labels, size_t rows) {
    width_.take(labels.size(), rows);
    if (std::ranges::any_of(labels, [](double label) { return std::isinf(label); }))
      throw InputError("a label is infinite");
    values_.insert(values_.end(), labels.begin(), labels.end());
  }
  size_t targets() const { return width_.columns(); }

  void move_into(graft::Dataset& dataset, const ReadOptions& options) {
    NumberedLabels labels{options.targets, std::move(values_)};
    for (size_t at = 0; options.targets.empty() && at < targets(); ++at)
      labels.names.push_back(targets() == 1 ? "label" : fmt::format("label_{}", at));
    if (std::set(labels.names.begin(), labels.names.end()).size() != targets() ||
        labels.names.size() != targets())
      throw InputError(fmt::format(
          "\"target\" must give each column of labels a name of its own, and there are {}", targets()));
    if (std::ssize(labels.values) > kMaxLabels)
      throw InputError(fmt::format("there are more than the limit of {} labels", kMaxLabels));
    set_labels(labels, {.task = options.task}, dataset);
  }

 private:
  Width width_;
  std::vector<double> values_;
};

void add_structure(const Graph& graph, RawGraphs& raw) {
  if (graph.nodes < 1 || graph.nodes > kMaxNodes)
    throw InputError(fmt::format("it has {} nodes, and needs from 1 to {}", graph.nodes, kMaxNodes));
  for (const auto& [source, target] : graph.edges) {
    if (std::min(source, target) < 0 || std::max(source, target) >= graph.nodes) {
      throw InputError(fmt::format("the edge from {} to {} is outside its nodes, 0 to {}", source, target,
                                   graph.nodes - 1));
    }
    raw.edges.push_back({source, target});
  }
  raw.sizes.push_back(graph.nodes);
  raw.edge_counts.push_back(std::ssize(graph.edges));
}

void add_reals(const Graph& graph, size_t width, RealRows& reals) {
  if (!std::ranges::all_of(graph.features, [](float value) { return std::isfinite(value); }))
    throw InputError("a feature is not finite");
  if (reals.columns() == 0) reals = RealRows(static_cast<int64_t>(width));
  for (size_t first = 0; first < graph.features.size(); first += width)
    reals.add(std::span(graph.features).subspan(first, width));
}

}  // namespace

graft::Dataset dataset_of(const std::vector<Graph>& graphs, const ReadOptions& options) {
  if (graphs.empty()) throw InputError("there are no graphs");
  RawGraphs raw;
  Width reals("features");
  CategoryRows node_categories("categories", "node"), edge_categories("edge_categories", "edge");
  LabelRows labels("labels"), node_labels("node_labels");
  for (const Graph& graph : graphs) {
    naming_file(fmt::format("graph {}", raw.sizes.size()), [&] {
      add_structure(graph, raw);
      add_reals(graph, reals.take(graph.features.size(), graph.nodes), raw.reals);
      node_categories.add(graph.categories, graph.nodes);
      edge_categories.add(graph.edge_categories, graph.edges.size());
      if (!options.reads_labels()) return;
      labels.add(graph.labels, 1);
      node_labels.add(graph.node_labels, graph.nodes);
    });
  }
  raw.node_categories = node_categories.take();
  raw.edge_categories = edge_categories.take();

  graft::Dataset dataset{.format = Format::builtin};
  build_graphs(std::move(raw), options, dataset);
  const bool of_nodes = node_labels.targets() > 0;
  if (of_nodes && labels.targets() > 0) throw InputError("give labels or node_labels, not both");
  if (of_nodes) dataset.level = graphs.size() == 1 ? Level::node : Level::nodes_of_graphs;
  (of_nodes ? node_labels : labels).move_into(dataset, options);
  return dataset;
}

graft::Dataset dataset_of(const std::vector<Molecule>& molecules, const ReadOptions& options, bool skips) {
  constexpr size_t kParsedAtOnce = 4096;
  graft::Dataset dataset{.graphs = GraphSet(molecule_schema(options.molecule_features))};
  if (options.trained) {
    check_takes_molecules(*options.trained, options.molecule_features);
    dataset.features = options.trained->space;
  }
  LabelRows labels("labels");
  for (size_t first = 0; first < molecules.size(); first += kParsedAtOnce) {
    std::vector<graft::Molecule> parsed(std::min(kParsedAtOnce, molecules.size() - first));
    parallel_for(static_cast<int>(parsed.size()), options.threads, [&](int index) {
      parsed[index] = parse_molecule(molecules[first + index].smiles, options.molecule_features);
    });
    for (auto place = static_cast<int64_t>(first); graft::Molecule & molecule : parsed) {
      naming_file(fmt::format("molecule {}", place), [&] {
        if (!molecule.problem.empty() && !skips)
          throw InputError(molecule.problem + "; {\"skip\", true} leaves such molecules out");
        if (!molecule.problem.empty()) return dataset.skipped.push_back({place, molecule.problem});
        if (options.reads_labels()) labels.add(molecules[place].labels, 1);
        add_molecule(std::move(molecule), place, molecules[place].smiles, dataset);
      });
      ++place;
    }
  }
  if (dataset.graphs.size() == 0) throw InputError("there is no molecule that can be used");
  labels.move_into(dataset, options);
  return dataset;
}

}  // namespace graft::engine
