#include "data/table_layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "data/cell_text.hpp"
#include "data/csv.hpp"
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

size_t commonest_width(std::span<const Row> rows) {
  std::map<size_t, int> counts;
  for (const Row& row : rows) ++counts[row.cells.size()];
  if (counts.empty()) return 0;
  return std::ranges::max_element(counts, {}, [](auto entry) { return entry.second; })->first;
}

// The first lines as one separator would have them.
struct Reading {
  char separator = ',';
  std::vector<Row> rows;  // without the empty ones
  std::optional<size_t> header;
  size_t first_data = 0;

  std::span<const Row> data() const { return std::span(rows).subspan(first_data); }
  size_t width() const { return header ? rows[*header].cells.size() : commonest_width(data()); }
};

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
      reading.header = index;
      reading.first_data = index + 1;
    }
    in_data = in_data || std::ranges::any_of(row.cells, looks_like_smiles);
    if (in_data && reading.header) return;
  }
}

Reading read_with(char separator, std::span<const Line> lines, const SmilesColumnChoice& choice) {
  Reading reading{.separator = separator};
  CsvParser parser(separator);
  for (const Line& line : lines) {
    if (auto row = parser.feed(line); row && row->filled_cells() > 0) reading.rows.push_back(std::move(*row));
  }
  find_named_header(reading, choice);
  return reading;
}

// The number of rows that have the table's width; 0 unless the separator divides most of them.
int64_t fit_of(const Reading& reading) {
  const size_t width = reading.width();
  const auto divided =
      std::ranges::count_if(reading.data(), [](const Row& row) { return row.cells.size() > 1; });
  if (width < 2 || 2 * divided < std::ssize(reading.data())) return 0;
  return std::ranges::count(reading.rows, width, [](const Row& row) { return row.cells.size(); });
}

// Commas also occur in numbers and names, and so lose a tie. Bars and spaces occur in SMILES cells, and so
// need a header that they divide.
Reading best_reading(std::span<const Line> lines, const SmilesColumnChoice& choice) {
  Reading best = read_with(',', lines, choice);
  for (const char separator : {';', '\t', '|', ' '}) {
    const bool last_resort = separator == '|' || separator == ' ';
    if (last_resort && fit_of(best) > 0) break;
    Reading other = read_with(separator, lines, choice);
    if (last_resort && !other.header) continue;
    if (fit_of(other) >= std::max<int64_t>(fit_of(best), 1)) best = std::move(other);
  }
  return best;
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
      if (!looks_like_smiles(cells[column])) {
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
    reading.header = 0;
    reading.first_data = 1;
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

void name_columns(const Reading& reading, TableLayout& layout) {
  layout.header =
      reading.header ? reading.rows[*reading.header].cells : std::vector<std::string>(reading.width());
  for (const std::string& name : layout.header) {
    if (!is_utf8(name)) {
      throw InputError(
          fmt::format("the column name {} is not UTF-8; save the file as CSV in UTF-8", in_quotes(name)));
    }
    layout.names.push_back(name.empty() ? fmt::format("column {}", layout.names.size() + 1) : name);
  }
  if (!reading.header) layout.header = layout.names;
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

// Some programs end every row but the header with a separator, and some only the header.
size_t cells_per_row(const Reading& reading, const std::vector<std::string>& header) {
  const size_t usual = commonest_width(reading.data());
  if (usual >= header.size()) return usual;
  return std::ranges::all_of(std::span(header).subspan(usual), &std::string::empty) ? usual : header.size();
}

}  // namespace

int TableLayout::column(std::string_view name) const {
  const bool exact = std::ranges::count(names, name) > 0;
  const auto matches = [&](const std::string& other) {
    return exact ? other == name : folded(other) == folded(name);
  };
  const auto count = std::ranges::count_if(names, matches);
  if (count == 0)
    throw InputError(fmt::format("no column {}; the columns are {}", in_quotes(name), listed(names)));
  if (count > 1)
    throw InputError(fmt::format("{} columns are named {}; rename all but one", count, in_quotes(name)));
  return static_cast<int>(std::ranges::find_if(names, matches) - names.begin());
}

TableLayout find_layout(std::span<const Line> first_lines, const SmilesColumnChoice& choice) {
  Reading reading = best_reading(first_lines, choice);
  if (reading.rows.empty()) throw InputError("the file holds no rows");
  const bool named = reading.header.has_value();
  if (!named) find_unnamed_header(reading);

  TableLayout layout{.separator = reading.separator};
  const Row& top = reading.rows[reading.header.value_or(reading.first_data)];
  layout.data_line = reading.header ? top.last_line + 1 : top.line;
  if (!reading.header)
    layout.notes.emplace_back("there is no header, so columns are named by their position");
  if (&top != reading.rows.data()) {
    layout.notes.push_back(fmt::format("the {} is on line {}; what is above it is not read",
                                       reading.header ? "header" : "first row", top.line));
  } else if (reading.header && !named) {
    layout.notes.push_back(fmt::format("line {} is taken for the header", top.line));
  }
  name_columns(reading, layout);
  layout.row_cells = cells_per_row(reading, layout.header);
  layout.smiles_column = choose_smiles_column(reading, choice, layout);
  return layout;
}

}  // namespace graft
