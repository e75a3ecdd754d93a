#include "data/formats/raw_graphs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "data/cell_text.hpp"
#include "data/formats/category_codes.hpp"
#include "data/formats/edge_cleaning.hpp"
#include "data/input_error.hpp"
#include "data/limits.hpp"
#include "data/molecule_features.hpp"

namespace graft {
namespace {

constexpr int kLargestDegree = 63;

Category degree_category() {
  Category category{.name = "degree"};
  for (int degree = 0; degree <= kLargestDegree; ++degree) category.values.push_back(std::to_string(degree));
  return category;
}

bool has_no_node_features(const RawGraphs& raw) {
  return raw.node_categories.empty() && raw.reals.columns() == 0;
}

bool takes_degrees(const TrainedFeatures& trained) {
  const std::vector<Category>& categories = trained.space.node_categories;
  return trained.schema.node_dense == 0 && trained.schema.node_vocab.size() == 1 && categories.size() == 1 &&
         is_degree_stand_in(categories[0]);
}

// As molecules do: the data's values are the codes.
bool has_fixed_tables(const TrainedFeatures& features) {
  return features.space.node_categories.empty() && !features.schema.node_vocab.empty();
}

bool fits_fixed_tables(const RawGraphs& raw, const FeatureSchema& schema) {
  return raw.reals.columns() == schema.node_dense &&
         values_are_codes(raw.node_categories, schema.node_vocab) &&
         values_are_codes(raw.edge_categories, schema.edge_vocab);
}

std::string describe(size_t node_categories, int reals, size_t edge_categories) {
  const std::string edges = counted(static_cast<int64_t>(edge_categories), "categorical edge feature");
  if (node_categories == 0 && reals == 0) return "no node features and " + edges;
  return fmt::format("{} categorical and {} real node features, and {}", node_categories, reals, edges);
}

void check_limits(const RawGraphs& raw) {
  const int64_t nodes = std::accumulate(raw.sizes.begin(), raw.sizes.end(), int64_t{0});
  if (nodes > kMaxNodes)
    throw InputError(fmt::format("there are {} nodes, and the limit is {}", nodes, kMaxNodes));
  if (std::ssize(raw.edges) > kMaxEdges)
    throw InputError(fmt::format("there are {} edges, and the limit is {}", raw.edges.size(), kMaxEdges));
}

void check_fit(const TrainedFeatures& trained, RawGraphs& raw, std::vector<std::string>& notes) {
  const FeatureSchema& schema = trained.schema;
  std::string found = describe(raw.node_categories.size(), raw.reals.columns(), raw.edge_categories.size());
  if (fits_fixed_tables(raw, molecule_schema())) found = "molecules";
  if (schema.edge_vocab.empty() && !raw.edge_categories.empty())
    notes.emplace_back("the edges' features are not used, as the model was trained without any");
  if (schema.edge_vocab.empty() || raw.edges.empty()) raw.edge_categories.resize(schema.edge_vocab.size());

  const bool nodes_fit = takes_degrees(trained) ? has_no_node_features(raw)
                                                : raw.node_categories.size() == schema.node_vocab.size() &&
                                                      raw.reals.columns() == schema.node_dense;
  if (!nodes_fit || raw.edge_categories.size() != schema.edge_vocab.size()) refuse_for_model(trained, found);
  const auto is_rescaled = [](const RealColumn& column) { return column.mean != 0 || column.scale != 1; };
  if (raw.real_columns.empty() && std::ranges::any_of(trained.space.real_columns, is_rescaled))
    throw InputError("the model standardises the named columns of a node table; give it such a table");
  if (has_fixed_tables(trained)) {
    if (!fits_fixed_tables(raw, schema)) refuse_for_model(trained, "values outside the model's tables");
  } else if (trained.space.node_categories.size() != schema.node_vocab.size() ||
             trained.space.edge_categories.size() != schema.edge_vocab.size()) {
    throw InputError(
        "the model does not list the values of each of its categorical features; train it again");
  }
}

void code_as_trained(const TrainedFeatures& trained, RawGraphs& raw, std::vector<std::string>& notes) {
  const auto recode = [&](std::vector<RawCategory>& columns, const std::vector<Category>& known,
                          const std::vector<int>& vocab, std::string_view rows) {
    for (size_t at = 0; at < columns.size(); ++at) {
      if (has_fixed_tables(trained)) {
        take_values_as_codes(columns[at]);
      } else {
        recode_as(known[at], vocab[at], rows, columns[at], notes);
      }
    }
  };
  recode(raw.node_categories, trained.space.node_categories, trained.schema.node_vocab, "node");
  recode(raw.edge_categories, trained.space.edge_categories, trained.schema.edge_vocab, "edge");
}

TrainedFeatures code_anew(RawGraphs& raw) {
  TrainedFeatures features{{.node_dense = raw.reals.columns(), .sparse = raw.reals.suits_sparse()},
                           {.real_columns = std::move(raw.real_columns)}};
  const auto code = [](std::vector<RawCategory>& columns, std::vector<Category>& categories,
                       std::vector<int>& vocab) {
    for (RawCategory& column : columns) {
      sort_values(column);
      vocab.push_back(static_cast<int>(column.category.values.size()) + 1);
      categories.push_back(std::move(column.category));
    }
  };
  code(raw.node_categories, features.space.node_categories, features.schema.node_vocab);
  code(raw.edge_categories, features.space.edge_categories, features.schema.edge_vocab);
  if (has_no_node_features(raw)) {
    features.space.node_categories = {degree_category()};
    features.schema.node_vocab = {kLargestDegree + 2};
  }
  return features;
}

// Leaves `raw` holding the codes that a model takes.
TrainedFeatures code_features(RawGraphs& raw, const ReadOptions& options, std::vector<std::string>& notes) {
  if (options.trained) {
    check_fit(*options.trained, raw, notes);
    code_as_trained(*options.trained, raw, notes);
    return *options.trained;
  }
  TrainedFeatures features{.schema = molecule_schema()};
  if (fits_fixed_tables(raw, features.schema)) {
    code_as_trained(features, raw, notes);
  } else {
    features = code_anew(raw);
  }
  features.space.directed = options.directed.value_or(raw.directed);
  return features;
}

// Frees the listed edges, before the set takes more memory for directed graphs.
std::vector<CleanEdges> clean_edges(RawGraphs& raw, bool directed, int threads,
                                    std::vector<std::string>& notes) {
  const std::vector<Edge> edges = std::move(raw.edges);
  const std::vector<int32_t> codes = interleave_codes(raw.edge_categories);
  const size_t columns = raw.edge_categories.size();
  EdgeCleaner cleaner(directed, columns, threads);
  std::vector<CleanEdges> graphs;
  graphs.reserve(raw.sizes.size());
  for (size_t graph = 0, first = 0; graph < raw.sizes.size(); ++graph) {
    const size_t count = raw.edge_counts[graph];
    graphs.push_back(cleaner.clean(raw.sizes[graph], std::span(edges).subspan(first, count),
                                   std::span(codes).subspan(first * columns, count * columns)));
    first += count;
  }
  cleaner.add_notes(notes);
  return graphs;
}

// A neighbour counts once, whichever way its edges point.
std::vector<int32_t> degree_codes(const std::vector<CleanEdges>& graphs, bool directed,
                                  std::vector<std::string>& notes) {
  std::vector<int32_t> codes;
  int64_t capped = 0;
  Adjacency outgoing, undirected;
  for (const CleanEdges& graph : graphs) {
    AdjacencyView rows = graph.incoming.view();
    if (directed) {
      transpose(rows, outgoing);
      unite(rows, outgoing.view(), undirected);
      rows = undirected.view();
    }
    for (int node = 0; node < rows.nodes(); ++node) {
      codes.push_back(std::min(rows.degree(node), kLargestDegree));
      capped += rows.degree(node) > kLargestDegree;
    }
  }
  notes.emplace_back("the nodes have no features, so each one's degree stands in");
  if (capped > 0)
    notes.back() += fmt::format(", capped at {} for {}", kLargestDegree, counted(capped, "node"));
  return codes;
}

}  // namespace

bool is_degree_stand_in(const Category& category) {
  const Category degree = degree_category();
  return category.name == degree.name && category.values == degree.values;
}

void refuse_for_model(const TrainedFeatures& trained, std::string_view found) {
  const FeatureSchema& schema = trained.schema;
  const std::string taken = has_fixed_tables(trained) && schema == molecule_schema()
                                ? "molecules (SMILES, or OGB's atom and bond features)"
                                : describe(takes_degrees(trained) ? 0 : schema.node_vocab.size(),
                                           schema.node_dense, schema.edge_vocab.size());
  throw InputError(fmt::format(
      "the model was trained on data with {}, but this has {}; train a model on data of this kind", taken,
      found));
}

void build_graphs(RawGraphs raw, const ReadOptions& options, Dataset& dataset) {
  check_limits(raw);
  auto [schema, space] = code_features(raw, options, dataset.notes);
  std::vector<CleanEdges> graphs = clean_edges(raw, space.directed, options.threads, dataset.notes);
  NodeFeatures features{.codes = has_no_node_features(raw)
                                     ? degree_codes(graphs, space.directed, dataset.notes)
                                     : interleave_codes(raw.node_categories)};
  std::move(raw.reals).move_into(features, schema.sparse);
  dataset.graphs = GraphSet(std::move(schema), std::move(features));
  for (CleanEdges& graph : graphs)
    dataset.graphs.add_edges(std::move(graph.incoming), std::move(graph.codes));
  dataset.features = std::move(space);
}

}  // namespace graft
