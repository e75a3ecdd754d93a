#include "data/molecule_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "data/cell_text.hpp"
#include "data/parallel_for.hpp"

namespace graft {
namespace {

constexpr int kLayoutLines = 100;
constexpr size_t kChunkRows = 4096;
constexpr size_t kChunkBytes = size_t{4} << 20;

// Blank lines are left out, so that any number of them may come first.
std::vector<Line> read_first_lines(LineReader& reader) {
  std::vector<Line> lines;
  for (size_t bytes = 0; lines.size() < kLayoutLines && bytes < kMaxRowBytes;) {
    std::optional<Line> line = reader.next();
    if (!line) break;
    if (trimmed(line->text).empty()) continue;
    bytes += line->text.size();
    lines.push_back(std::move(*line));
  }
  return lines;
}

}  // namespace

MoleculeRows::MoleculeRows(const std::filesystem::path& path, const SmilesColumnChoice& choice, int threads)
    : lines_(path),
      first_lines_(read_first_lines(lines_)),
      layout_(find_layout(first_lines_, choice)),
      parser_(layout_.separator),
      threads_(threads),
      last_line_(layout_.data_line - 1) {
  std::erase_if(first_lines_, [&](const Line& line) { return line.number < layout_.data_line; });
}

std::optional<Line> MoleculeRows::next_line() {
  if (replayed_ == first_lines_.size()) return lines_.next();
  const int64_t number = layout_.data_line + lines_given_++;
  return first_lines_[replayed_].number == number ? std::move(first_lines_[replayed_++])
                                                  : Line{.number = number};
}

// A cell too many or too few may have shifted the others, so nothing in such a row is trusted.
MoleculeRow MoleculeRows::fit_to_header(Row row) const {
  const size_t width = layout_.header.size(), size = row.cells.size();
  const auto surplus = std::span(row.cells).subspan(std::min(width, size));
  const bool fits =
      size == width || (size == layout_.row_cells && std::ranges::all_of(surplus, &std::string::empty));
  Molecule molecule;
  if (!fits && row.filled_cells() > 0) {
    molecule.problem =
        fmt::format("the row has {}, but the table has {}", counted(std::ssize(row.cells), "cell"),
                    counted(std::ssize(layout_.header), "column"));
    for (const std::string& cell : surplus) row.cells[width - 1] += layout_.separator + cell;
  }
  row.cells.resize(width);
  return {std::move(row), std::move(molecule)};
}

void MoleculeRows::tally(const MoleculeRow& entry) {
  const auto& [row, molecule] = entry;
  blank_lines_ += row.line - last_line_ - 1;
  last_line_ = row.last_line;
  rare_values_ += molecule.rare_values;
  if (row.last_line > row.line) spanning_lines_.push_back(row.line);
  if (molecule.named) named_lines_.push_back(row.line);
  if (molecule.rare_values > 0) rare_lines_.push_back(row.line);
}

std::vector<MoleculeRow> MoleculeRows::next_chunk() {
  std::vector<MoleculeRow> chunk;
  for (size_t bytes = 0; chunk.size() < kChunkRows && bytes < kChunkBytes;) {
    const std::optional<Line> line = next_line();
    if (!line) {
      parser_.finish();
      break;
    }
    if (std::optional<Row> row = parser_.feed(*line)) {
      chunk.push_back(fit_to_header(std::move(*row)));
      for (const std::string& cell : chunk.back().row.cells) bytes += sizeof(std::string) + cell.size();
    }
  }
  parallel_for(static_cast<int>(chunk.size()), threads_, [&](int index) {
    auto& [row, molecule] = chunk[index];
    if (molecule.problem.empty()) molecule = parse_molecule(row.cells[layout_.smiles_column]);
  });
  for (const MoleculeRow& entry : chunk) tally(entry);
  return chunk;
}

std::vector<std::string> MoleculeRows::notes() const {
  std::vector<std::string> notes = layout_.notes;
  const auto note = [&](std::string_view what, const std::vector<int64_t>& lines) {
    if (!lines.empty()) notes.push_back(fmt::format("{} in {}", what, rows_at(lines)));
  };
  if (blank_lines_ > 0) notes.push_back("passed over " + counted(blank_lines_, "blank line"));
  note("a quoted cell runs on into the following lines", spanning_lines_);
  note("text after the SMILES and a space is taken for a name", named_lines_);
  note(fmt::format("\"other\" stands for {} outside the feature tables", counted(rare_values_, "value")),
       rare_lines_);
  return notes;
}

}  // namespace graft
