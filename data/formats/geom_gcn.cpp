// One graph as Geom-GCN published it: a file of nodes, a file of edges, and an npz of masks for each split.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "data/cell_text.hpp"
#include "data/formats/folder.hpp"
#include "data/formats/given_split.hpp"
#include "data/formats/npz_archive.hpp"
#include "data/formats/numbered_labels.hpp"
#include "data/formats/raw_graphs.hpp"
#include "data/formats/readers.hpp"
#include "data/input_error.hpp"
#include "data/limits.hpp"

namespace graft {
namespace {

namespace fs = std::filesystem;

// In the file's order, which need not be that of the nodes' numbers.
struct NodeRows {
  std::vector<int64_t> numbers, lines;
  std::vector<double> labels;
  SparseMatrix features;
  int64_t columns = 0;
};

// The cells between the number and the label: every feature, or the columns of those that are 1.
void add_features(NumberFile& file, bool lists_columns, NodeRows& rows) {
  SparseMatrix& features = rows.features;
  for (size_t cell = 1; cell + 1 < file.width(); ++cell) {
    if (lists_columns && file.text(cell).empty()) continue;
    const int64_t column = lists_columns ? file.whole(cell) : static_cast<int64_t>(cell) - 1;
    if (column < 0 || column >= kMaxSparseColumns)
      file.refuse_line(fmt::format("has feature {}, outside 0 to {}", column, kMaxSparseColumns - 1));
    rows.columns = std::max(rows.columns, column + 1);
    const float value = lists_columns ? 1 : static_cast<float>(file.number(cell));
    if (value == 0) continue;
    features.columns.push_back(static_cast<int32_t>(column));
    features.values.push_back(value);
  }
  const auto row =
      std::ranges::subrange(features.columns.begin() + features.row_offsets.back(), features.columns.end());
  std::ranges::sort(row);
  features.columns.erase(std::ranges::unique(row).begin(), row.end());
  features.values.resize(features.columns.size());
  if (std::ssize(features.values) > kMaxFeatureValues)
    file.refuse_line(fmt::format("takes the features past the limit of {} values", kMaxFeatureValues));
  features.row_offsets.push_back(static_cast<int32_t>(features.values.size()));
}

NodeRows read_node_rows(NumberFile& file, const ReadOptions& options) {
  NodeRows rows;
  bool lists_columns = false;
  for (size_t width = 0; file.next();) {
    if (file.rows() == 1) {
      // Were it read on, each label would be taken for a feature.
      if (!file.heading().empty() &&
          std::string_view(",;\t").find(file.heading().back()) != std::string_view::npos &&
          file.text(file.width() - 1).empty())
        file.refuse_line("ends in an empty cell, as does the header; remove the columns after the label");
      if (const size_t at = file.heading().find("node_id");
          at != std::string::npos && at > 0 && file.heading().find_last_of(",;\t", at) == at - 1)
        file.refuse("its header has a column before node_id, such as an index; remove that column");
      lists_columns = folded(file.heading()).find("feature amount") != std::string::npos;
      width = file.width();
    }
    if (file.rows() > kMaxNodes) file.refuse_line(fmt::format("is past the limit of {} nodes", kMaxNodes));
    if (file.width() < 2) file.refuse_line("should have a node's number, its features and its label");
    if (!lists_columns) file.require_width(width);
    rows.numbers.push_back(file.whole(0));
    rows.lines.push_back(file.line());
    add_features(file, lists_columns, rows);
    if (options.reads_labels()) rows.labels.push_back(read_label(file, file.width() - 1));
  }
  if (file.rows() == 0) file.refuse("it has no nodes");
  if (lists_columns && options.trained)
    rows.columns = std::max<int64_t>(rows.columns, options.trained->schema.node_dense);
  return rows;
}

std::vector<int> row_of_each_node(const NodeRows& rows, const NumberFile& file) {
  const int nodes = static_cast<int>(rows.numbers.size());
  std::vector<int> row_of(nodes, -1);
  for (int row = 0; row < nodes; ++row) {
    const int64_t node = rows.numbers[row];
    if (node < 0 || node >= nodes) {
      file.refuse(fmt::format("line {} is for node {}, but {} are numbered 0 to {}", rows.lines[row], node,
                              counted(nodes, "node"), nodes - 1));
    }
    if (row_of[node] >= 0)
      file.refuse(
          fmt::format("line {} repeats node {} of line {}", rows.lines[row], node, rows.lines[row_of[node]]));
    row_of[node] = row;
  }
  return row_of;
}

RawGraphs read_nodes(const fs::path& path, const ReadOptions& options, Dataset& dataset) {
  NumberFile file(path, dataset.notes,
                  {.separator = Separator::any, .has_header = true, .empty_cells_count = true});
  const NodeRows rows = read_node_rows(file, options);
  const std::vector<int> row_of = row_of_each_node(rows, file);
  RawGraphs raw{
      .sizes = {static_cast<int>(row_of.size())}, .reals = RealRows(rows.columns), .directed = true};
  naming_file(path, [&] {
    NumberedLabels labels;
    for (const int row : row_of) {
      const int first = rows.features.row_offsets[row], size = rows.features.row_offsets[row + 1] - first;
      raw.reals.add(std::span(rows.features.columns).subspan(first, size),
                    std::span(rows.features.values).subspan(first, size));
      if (options.reads_labels()) labels.values.push_back(rows.labels[row]);
    }
    if (options.reads_labels()) set_labels(labels, options, dataset);
  });
  return raw;
}

void read_edges(const fs::path& path, RawGraphs& raw, std::vector<std::string>& notes) {
  NumberFile file(path, notes, {.has_header = true});
  const auto node = [&](size_t column) {
    const int64_t number = file.whole(column);
    if (number < 0 || number >= raw.sizes[0])
      file.refuse_line(fmt::format("names node {}, but the nodes are 0 to {}", number, raw.sizes[0] - 1));
    return static_cast<int32_t>(number);
  };
  while (file.next()) {
    if (file.rows() > kMaxEdges) file.refuse_line(fmt::format("is past the limit of {} edges", kMaxEdges));
    file.require_width(2);
    raw.edges.push_back({node(0), node(1)});
  }
  raw.edge_counts = {std::ssize(raw.edges)};
}

Split read_masks(const fs::path& path, int nodes) {
  const NpzArchive archive(path);
  const std::array<std::string, GivenSplit::kParts> keys{"train_mask", "val_mask", "test_mask"};
  GivenSplit split(nodes);
  for (int part = 0; part < GivenSplit::kParts; ++part) {
    NpyStream mask = archive.open(keys[part]);
    if (mask.size() != nodes)
      mask.refuse(fmt::format("it has {} for {}", counted(mask.size(), "item"), counted(nodes, "node")));
    for (int node = 0; node < nodes; ++node) {
      if (mask.next_whole(0, 1) == 1 && !split.add(part, node))
        mask.refuse(fmt::format("node {} is also in another part of the split", node));
    }
  }
  return split.finish();
}

// Beside the graph or else, as in the authors' repository, in ../../splits.
void read_splits(const Folder& folder, int nodes, Dataset& dataset) {
  const auto read_from = [&](const Folder& place, const std::string& prefix) {
    for (const fs::path& entry : place.ending_in(".npz")) {
      const std::string key = name_key(entry);
      if (!key.starts_with(prefix) || key.find("_split_") == std::string::npos) continue;
      const fs::path path = place.take(key, dataset);
      dataset.given_splits.push_back(naming_file(path, [&] { return read_masks(path, nodes); }));
    }
  };
  read_from(folder, "");
  if (dataset.given_splits.empty())
    read_from(Folder(folder_above(folder_above(folder.path()))).subfolder("splits"),
              name_key(folder.path()) + "_split_");
}

}  // namespace

Dataset read_geom_gcn(const fs::path& folder, const ReadOptions& options) {
  const Folder files(folder);
  Dataset dataset{.format = Format::geom_gcn, .level = Level::node};
  RawGraphs raw = read_nodes(files.take("out1_node_feature_label", dataset), options, dataset);
  read_edges(files.take("out1_graph_edges", dataset), raw, dataset.notes);
  if (options.reads_labels()) read_splits(files, raw.sizes[0], dataset);
  naming_file(folder, [&] { build_graphs(std::move(raw), options, dataset); });
  return dataset;
}

}  // namespace graft
