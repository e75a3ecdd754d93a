#include "data/table_layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "data/cell_text.hpp"
#include "data/input_error.hpp"
#include "data/molecules.hpp"
#include "data/number_text.hpp"

namespace graft {
namespace {

// How strongly a column's name says that it holds the molecules.
enum class Evidence { none, suggestive, conventional, preferred, required };

Evidence evidence_of(std::string_view cell, const SmilesColumnChoice& choice) {
  const std::string name = folded(cell);
  if (name.empty()) return Evidence::none;
  if (name == folded(choice.required)) return Evidence::required;
  if (name == folded(choice.preferred)) return Evidence::preferred;
  if (name == "smiles") return Evidence::conventional;
  const bool suggestive = name.find("smiles") != std::string::npos || name == "smi" || name == "smile" ||
                          name == "mol" || name == "molecule" || name == "structure";
  return suggestive ? Evidence::suggestive : Evidence::none;
}

// Spares RDKit the cells of a wide table of numbers.
bool is_molecule(const std::string& cell) { return !plain_number(cell) && looks_like_smiles(cell); }

// A title may mention SMILES too, but fills fewer cells than the header.
void find_named_header(Reading& reading, const SmilesColumnChoice& choice) {
  std::pair best(Evidence::none, 0);
  bool in_data = false;
  for (size_t index = 0; index < reading.rows.size(); ++index) {
    const Row& row = reading.rows[index];
    Evidence evidence = Evidence::none;
    for (const std::string& cell : row.cells) evidence = std::max(evidence, evidence_of(cell, choice));
    const std::pair score(evidence, row.filled_cells());
    if (evidence > (in_data ? Evidence::suggestive : Evidence::none) && score > best) {
      best = score;
      reading.set_header(index);
    }
    in_data = in_data || std::ranges::any_of(row.cells, is_molecule);
    if (in_data && reading.header) return;
  }
}

struct MoleculeCount {
  int molecules = 0, others = 0;
  size_t first_row = 0;

  bool mostly_molecules() const { return molecules > 0 && molecules >= others; }
};

std::vector<MoleculeCount> count_molecules(const Reading& reading) {
  std::vector<MoleculeCount> counts(reading.width());
  for (size_t index = reading.first_data; index < reading.rows.size(); ++index) {
    const std::vector<std::string>& cells = reading.rows[index].cells;
    for (size_t column = 0; column < std::min(counts.size(), cells.size()); ++column) {
      MoleculeCount& count = counts[column];
      if (!is_molecule(cells[column])) {
        count.others += !is_missing(cells[column]);
      } else if (count.molecules++ == 0) {
        count.first_row = index;
      }
    }
  }
  return counts;
}

// As a SMILES with a slip in it is, and a name is not: it has a carbon, and no letters but those of common
// atoms.
bool is_spelled_like_smiles(const std::string& cell) {
  std::string rest = cell;
  for (const char* halogen : {"Cl", "Br"})
    for (size_t at = 0; (at = rest.find(halogen, at)) != std::string::npos;) rest.erase(++at, 1);
  return cell.find_first_of("Cc") != std::string::npos &&
         rest.find_first_not_of("BCFHINOPScnos0123456789()[]=#@+-/\\%.") == std::string::npos;
}

// The header is the row above the first molecule and above any rows of data that lead up to it.
void find_unnamed_header(Reading& reading) {
  const std::vector<MoleculeCount> counts = count_molecules(reading);
  const auto column = std::ranges::max_element(counts, {}, &MoleculeCount::molecules);
  if (!column->mostly_molecules()) {
    reading.set_header(0);
    return;
  }
  const auto is_number = [](const std::string& cell) { return read_number(cell).is_number(); };
  const auto is_data = [&, place = static_cast<size_t>(column - counts.begin())](const Row& row) {
    return std::ranges::any_of(row.cells, is_number) ||
           (place < row.cells.size() && is_spelled_like_smiles(row.cells[place]));
  };
  size_t first = column->first_row;
  while (first > 0 && is_data(reading.rows[first - 1])) --first;
  if (first > 0 && reading.rows[first - 1].cells.size() == counts.size()) reading.header = first - 1;
  reading.first_data = first;
}

int choose_smiles_column(const Reading& reading, const SmilesColumnChoice& choice, TableLayout& layout) {
  const std::vector<MoleculeCount> counts = count_molecules(reading);
  std::map<std::tuple<bool, Evidence, bool>, std::vector<int>> ranked;
  for (int column = 0; column < std::ssize(counts); ++column) {
    const Evidence evidence = evidence_of(layout.header[column], choice);
    if (counts[column].mostly_molecules()) layout.molecule_columns.push_back(layout.names[column]);
    if (evidence == Evidence::none && !counts[column].mostly_molecules()) continue;
    // Other text overrules a name, as where "mol" holds identifiers. Being empty does not.
    const bool has_molecules = counts[column].molecules > 0;
    const bool plausible = has_molecules || counts[column].others == 0 || evidence == Evidence::conventional;
    ranked[{plausible, evidence, has_molecules}].push_back(column);
  }
  if (!choice.required.empty()) return layout.column(choice.required);
  if (ranked.empty()) {
    throw InputError(fmt::format("no column holds SMILES, or is named \"smiles\"; the columns are {}",
                                 listed(layout.names)));
  }
  const auto& [rank, columns] = *ranked.rbegin();
  std::vector<std::string> names;
  for (const int column : columns) names.push_back(layout.names[column]);
  if (names.size() > 1) {
    throw InputError(fmt::format(
        "the molecules could be in any of the columns {}; choose with --smiles-column", listed(names)));
  }
  if (std::get<Evidence>(rank) < Evidence::conventional) {
    layout.notes.push_back(fmt::format("molecules are read from {}", in_quotes(names[0])));
  }
  return columns[0];
}

}  // namespace

TableLayout find_layout(std::span<const Line> first_lines, const SmilesColumnChoice& choice) {
  Reading reading = best_reading(first_lines, true, [&](Reading& one) { find_named_header(one, choice); });
  if (reading.rows.empty()) throw InputError("the file holds no rows");
  const bool named = reading.header.has_value();
  if (!named) find_unnamed_header(reading);

  TableLayout layout{shape_of(reading, !named)};
  layout.smiles_column = choose_smiles_column(reading, choice, layout);
  return layout;
}

}  // namespace graft
