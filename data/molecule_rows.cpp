#include "data/molecule_rows.hpp"

#include <fmt/core.h>

#include <utility>

#include "data/cell_text.hpp"
#include "data/parallel_for.hpp"

namespace graft {
namespace {

constexpr size_t kChunkRows = 4096;
constexpr size_t kChunkBytes = size_t{4} << 20;

}  // namespace

MoleculeRows::MoleculeRows(const std::filesystem::path& path, const SmilesColumnChoice& choice,
                           MoleculeFeatures features, int threads, int64_t max_bytes)
    : rows_(
          path,
          [&](std::span<const Line> lines) -> TableShape { return layout_ = find_layout(lines, choice); },
          max_bytes),
      features_(features),
      threads_(threads) {}

std::vector<MoleculeRow> MoleculeRows::next_chunk() {
  std::vector<MoleculeRow> chunk;
  for (size_t bytes = 0; chunk.size() < kChunkRows && bytes < kChunkBytes;) {
    std::optional<TableRow> entry = rows_.next();
    if (!entry) break;
    for (const std::string& cell : entry->row.cells) bytes += sizeof(std::string) + cell.size();
    chunk.push_back({std::move(entry->row), {.problem = std::move(entry->problem)}});
  }
  parallel_for(static_cast<int>(chunk.size()), threads_, [&](int index) {
    auto& [row, molecule] = chunk[index];
    if (molecule.problem.empty()) molecule = parse_molecule(row.cells[layout_.smiles_column], features_);
  });
  for (const auto& [row, molecule] : chunk) {
    rare_values_ += molecule.rare_values;
    if (molecule.named) named_.add(row.line);
    if (molecule.rare_values > 0) rare_.add(row.line);
  }
  return chunk;
}

std::vector<std::string> MoleculeRows::notes() const {
  std::vector<std::string> notes = rows_.notes();
  if (!named_.empty())
    notes.push_back("text after the SMILES and a space is taken for a name in " + named_.rows());
  if (!rare_.empty()) {
    notes.push_back(fmt::format("\"other\" stands for {} outside the feature tables in {}",
                                counted(rare_values_, "value"), rare_.rows()));
  }
  return notes;
}

}  // namespace graft
