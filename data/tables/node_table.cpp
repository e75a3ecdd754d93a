// Two passes over the table: one finds the nodes and sums up each column, and one codes the features. So
// memory goes to the features, and not to the text.
#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "data/input_error.hpp"
#include "data/tables/feature_coder.hpp"
#include "data/tables/graph_tables.hpp"
#include "data/tables/node_edges.hpp"
#include "data/tables/node_shape.hpp"
#include "data/tables/split_column.hpp"
#include "data/tables/table_files.hpp"
#include "data/tables/table_rows.hpp"
#include "data/target_choice.hpp"

namespace graft {
namespace {

namespace fs = std::filesystem;

struct Survey {
  TableShape shape;
  int id_column = 0;
  NodeIds ids;
  std::vector<ColumnSummary> summaries;
};

[[noreturn]] void refuse_change() { throw InputError("the file changed while it was being read"); }

// Why the row is no node; empty once it has become one.
std::string add_node(const TableRow& entry, Survey& survey, const std::vector<int64_t>& lines) {
  if (!entry.problem.empty()) return entry.problem;
  if (entry.row.cells == survey.shape.header) return "the row repeats the header";
  const std::string& id = entry.row.cells[survey.id_column];
  if (id.empty()) return "no id";
  if (survey.ids.add(id)) return "";
  return fmt::format("the id {} is already on line {}", in_quotes(id), lines[survey.ids.find(id)->node]);
}

// Fills in the dataset's lines and skipped rows.
Survey survey_table(const TableFiles& files, const ReadOptions& options, Dataset& dataset) {
  if (std::error_code unknown; fs::exists(files.nodes, unknown) && !fs::is_regular_file(files.nodes, unknown))
    throw InputError(
        "a node table is read twice, so it cannot be a pipe; save it as a file, gzipped if you like");
  TableRows rows(files.nodes, [&](std::span<const Line> lines) {
    return find_node_shape(lines, expected_names(options));
  });
  Survey survey{.shape = rows.shape(),
                .id_column = choose_id_column(files.nodes, files.edges, rows.shape(), options)};
  survey.summaries.resize(survey.shape.names.size());
  int64_t empty_rows = 0;
  while (const std::optional<TableRow> entry = rows.next()) {
    const Row& row = entry->row;
    if (row.filled_cells() == 0) {
      ++empty_rows;
    } else if (std::string problem = add_node(*entry, survey, dataset.lines); !problem.empty()) {
      dataset.skipped.push_back({row.line, std::move(problem)});
    } else {
      dataset.lines.push_back(row.line);
      for (size_t column = 0; column < row.cells.size(); ++column)
        survey.summaries[column].add(row.cells[column], row.line);
    }
  }
  const std::string id_name = in_quotes(survey.shape.names[survey.id_column]);
  if (dataset.lines.empty() && dataset.skipped.empty())
    throw InputError("there are no rows below the header");
  if (dataset.skipped.size() > dataset.lines.size()) {
    throw InputError(fmt::format(
        "most rows cannot be used; line {}: {}. The ids are read from {}; --id-column names another",
        dataset.skipped[0].line, dataset.skipped[0].reason, id_name));
  }
  dataset.notes = rows.notes();
  if (empty_rows > 0) dataset.notes.push_back("passed over " + counted(empty_rows, "empty row"));
  if (options.id_column.empty()) dataset.notes.push_back("the nodes' ids are read from " + id_name);
  return survey;
}

// Fills in the dataset's labels and split, and returns the features.
RawGraphs read_columns(const fs::path& path, const Survey& survey, const ReadOptions& options,
                       Dataset& dataset) {
  const TableShape& shape = survey.shape;
  const NodeColumns columns = options.reads_labels()
                                  ? choose_columns(shape, survey.id_column, survey.summaries,
                                                   is_linqs_table(path), options, dataset.notes)
                                  : trained_columns(shape, options);
  FeatureCoder coder(shape, columns, survey.summaries, survey.ids.size(), options.trained);
  std::vector<Cells> labels(columns.targets.size());
  Cells parts;
  bool target_copies_ids = options.targets.empty() && options.reads_labels();
  TableRows rows(path, shape);
  for (const int64_t line : dataset.lines) {
    std::optional<TableRow> entry = rows.next();
    while (entry && entry->row.line < line) entry = rows.next();
    if (!entry || entry->row.line != line) refuse_change();
    coder.add(entry->row);
    for (size_t target = 0; target < labels.size(); ++target)
      labels[target].add(entry->row.cells[columns.targets[target]]);
    if (columns.split) parts.add(entry->row.cells[*columns.split]);
    if (!columns.masks.empty()) parts.add(masked_part(entry->row, columns.masks, shape.names));
    target_copies_ids =
        target_copies_ids && entry->row.cells[columns.targets[0]] == entry->row.cells[survey.id_column];
  }
  if (target_copies_ids) {
    throw InputError(fmt::format("column {} only repeats the ids; name the labels with --target",
                                 in_quotes(shape.names[columns.targets[0]])));
  }
  RawGraphs raw = std::move(coder).finish(dataset.notes);
  if (columns.split) add_column_split(shape.names[*columns.split], parts, dataset);
  if (!columns.masks.empty()) add_column_split("*_mask", parts, dataset);
  if (!options.reads_labels()) return raw;

  std::vector<LabelColumn> targets;
  targets.reserve(labels.size());
  for (size_t target = 0; target < labels.size(); ++target)
    targets.emplace_back(shape.names[columns.targets[target]], labels[target], dataset.lines,
                         shape.separator);
  drop_unlabelled(targets, dataset.notes);
  set_labels(targets, options.task, dataset);
  return raw;
}

// Yields exactly `nodes` rows without a problem, or throws.
InputRows stream_again(const fs::path& path, const TableShape& shape, const std::vector<RowProblem>& skipped,
                       int nodes) {
  const auto rows = naming_file(path, [&] { return std::make_shared<TableRows>(path, shape); });
  auto next = [path, rows, skipped, nodes, passed = size_t{0}]() mutable {
    return naming_file(path, [&]() -> std::optional<InputRows::Entry> {
      std::optional<TableRow> entry = rows->next();
      if (!entry) {
        if (nodes > 0) refuse_change();
        return std::nullopt;
      }
      std::string problem = entry->row.filled_cells() == 0 ? "the row is empty" : "";
      if (passed < skipped.size() && skipped[passed].line == entry->row.line)
        problem = skipped[passed++].reason;
      if (problem.empty() && --nodes < 0) refuse_change();
      return InputRows::Entry{entry->row.line, std::move(entry->row.cells), std::move(problem)};
    });
  };
  return {shape.header, std::move(next)};
}

}  // namespace

Dataset read_node_table(const fs::path& path, const ReadOptions& options) {
  const TableFiles files = naming_file(path, [&] { return find_table_files(path, options); });
  Dataset dataset{.format = Format::node_table, .files = {files.nodes, files.edges}, .level = Level::node};
  Survey survey = naming_file(files.nodes, [&] { return survey_table(files, options, dataset); });
  RawGraphs raw =
      naming_file(files.nodes, [&] { return read_columns(files.nodes, survey, options, dataset); });

  if (options.edges.empty())
    dataset.notes.push_back("the edges are read from " + files.edges.filename().string());
  raw.edges = read_node_edges(files.edges, survey.ids, survey.shape.names[survey.id_column], dataset.notes);
  raw.sizes = {survey.ids.size()};
  raw.edge_counts = {std::ssize(raw.edges)};
  dataset.input_rows = [table = files.nodes, shape = survey.shape, skipped = dataset.skipped,
                        nodes = survey.ids.size()] { return stream_again(table, shape, skipped, nodes); };
  dataset.ids = std::exchange(survey.ids, {}).cells();
  naming_file(files.nodes, [&] { build_graphs(std::move(raw), options, dataset); });
  if (!options.trained) dataset.features.id_column = survey.shape.names[survey.id_column];
  return dataset;
}

}  // namespace graft
