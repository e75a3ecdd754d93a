// Works out from a table's first lines its separator, its header and its column of SMILES.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "data/line_reader.hpp"

namespace graft {

struct SmilesColumnChoice {
  std::string required;   // may be empty
  std::string preferred;  // may be empty, or absent from the table
};

struct TableLayout {
  char separator = ',';
  int64_t data_line = 1;            // rows start here
  std::vector<std::string> header;  // as the file has it, or made up where it has none
  std::vector<std::string> names;   // the same, but "column N" for a blank; valid UTF-8
  size_t row_cells = 0;             // differs from the header's where only one of them ends in separators
  int smiles_column = 0;
  std::vector<std::string> molecule_columns;  // all that seem to hold SMILES
  std::vector<std::string> notes;

  // By exact name, or else by folded(). Throws InputError unless that finds just one.
  int column(std::string_view name) const;
};

// Throws InputError where the lines hold no column of SMILES, or several and no name decides.
TableLayout find_layout(std::span<const Line> first_lines, const SmilesColumnChoice& choice);

}  // namespace graft
