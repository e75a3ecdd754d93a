#include "data/molecule_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "data/cell_text.hpp"
#include "data/input_error.hpp"
#include "data/label_column.hpp"
#include "data/molecule_rows.hpp"
#include "data/tables/split_column.hpp"
#include "data/target_choice.hpp"

namespace graft {
namespace {

// The columns whose cells are kept: the targets or, until those are chosen, all that could be.
std::vector<int> label_positions(const TableLayout& layout, const std::vector<std::string>& targets,
                                 std::optional<int> split_column) {
  std::vector<int> positions;
  for (const std::string& name : targets) {
    const int position = layout.column(name);
    if (position == layout.smiles_column) {
      throw InputError(
          fmt::format("column {} holds the molecules, so it cannot be a target", in_quotes(name)));
    }
    if (position == split_column)
      throw InputError(fmt::format("column {} gives the split, so it cannot be a target", in_quotes(name)));
    if (std::ranges::count(positions, position) > 0) {
      throw InputError(fmt::format("column {} is given as a target twice", in_quotes(name)));
    }
    positions.push_back(position);
  }
  if (!targets.empty()) return positions;
  for (int position = 0; position < std::ssize(layout.names); ++position) {
    const bool row_index = position == 0 && layout.header[0].empty();  // as pandas and R write it
    if (position != layout.smiles_column && position != split_column && !row_index)
      positions.push_back(position);
  }
  return positions;
}

// Fills in the graphs and returns the cells of those columns, in the usable rows alone.
std::vector<Cells> read_rows(MoleculeRows& rows, const std::vector<int>& positions, Dataset& dataset) {
  std::vector<Cells> cells(positions.size());
  int64_t empty_rows = 0;
  for (auto chunk = rows.next_chunk(); !chunk.empty(); chunk = rows.next_chunk()) {
    for (auto& [row, molecule] : chunk) {
      if (row.filled_cells() == 0) {
        ++empty_rows;
      } else if (!molecule.problem.empty()) {
        dataset.skipped.push_back({row.line, std::move(molecule.problem)});
      } else {
        add_molecule(std::move(molecule), row.line, row.cells[rows.layout().smiles_column], dataset);
        for (size_t kept = 0; kept < positions.size(); ++kept) cells[kept].add(row.cells[positions[kept]]);
      }
    }
  }
  dataset.notes = rows.notes();
  if (empty_rows > 0) dataset.notes.push_back("passed over " + counted(empty_rows, "empty row"));
  if (dataset.graphs.size() == 0) {
    if (dataset.skipped.empty()) throw InputError("there are no rows below the header");
    throw InputError(
        fmt::format("no row can be used; line {}: {}", dataset.skipped[0].line, dataset.skipped[0].reason));
  }
  return cells;
}

void note_repeats(Dataset& dataset) {
  const auto agree = [](double one, double other) {
    return one == other || std::isnan(one) || std::isnan(other);
  };
  std::unordered_map<std::string_view, size_t> first_graph;
  std::vector<int64_t> repeats, conflicts;
  for (size_t graph = 0; graph < dataset.smiles.size(); ++graph) {
    const size_t first = first_graph.emplace(dataset.smiles[graph], graph).first->second;
    if (first == graph) continue;
    repeats.push_back(dataset.lines[graph]);
    if (!std::ranges::equal(dataset.labels_of(first), dataset.labels_of(graph), agree)) {
      conflicts.push_back(dataset.lines[graph]);
    }
  }
  if (repeats.empty()) return;
  std::string note = "an earlier molecule is repeated, and kept, in " + rows_at(repeats);
  if (!conflicts.empty()) note += ", with a conflicting label in " + rows_at(conflicts);
  dataset.notes.push_back(note);
}

Dataset read_table(const std::filesystem::path& path, const ReadOptions& options) {
  MoleculeRows rows(path, {options.smiles_column, options.preferred_smiles_column}, options.molecule_features,
                    options.threads, kMaxTextBytes);
  const TableLayout& layout = rows.layout();
  Dataset dataset{.graphs = GraphSet(molecule_schema(options.molecule_features)),
                  .files = {path},
                  .smiles_column = layout.names[layout.smiles_column]};
  std::optional<int> split_column;
  if (!options.split_column.empty()) split_column = layout.column(options.split_column);
  std::vector<int> positions = label_positions(layout, options.targets, split_column);
  const size_t label_columns = positions.size();
  if (split_column) positions.push_back(*split_column);
  std::vector<Cells> cells = read_rows(rows, positions, dataset);
  if (split_column) add_column_split(layout.names[*split_column], cells.back(), dataset);

  std::vector<LabelColumn> targets;
  targets.reserve(label_columns);
  for (size_t kept = 0; kept < label_columns; ++kept) {
    targets.emplace_back(layout.names[positions[kept]], std::exchange(cells[kept], {}), dataset.lines,
                         layout.separator);
  }
  drop_unlabelled(targets, dataset.notes);
  if (options.targets.empty()) {
    targets = choose_targets(std::move(targets), layout.molecule_columns, options.task, dataset.notes);
  }
  for (const LabelColumn& target : targets)
    layout.column(target.name());  // refuses a name that two columns share
  set_labels(targets, options.task, dataset);
  note_repeats(dataset);
  return dataset;
}

}  // namespace

void add_molecule(Molecule molecule, int64_t line, const std::string& written, Dataset& dataset) {
  dataset.graphs.add(molecule.graph);
  dataset.lines.push_back(line);
  dataset.smiles.push_back(std::move(molecule.smiles));
  dataset.written_smiles.push_back(written);
}

Dataset read_molecules(const std::filesystem::path& path, const ReadOptions& options) {
  return naming_file(path, [&] { return read_table(path, options); });
}

}  // namespace graft
