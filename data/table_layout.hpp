// Works out from a table's first lines its separator, its header and its column of SMILES.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/tables/table_shape.hpp"

namespace graft {

struct SmilesColumnChoice {
  std::string required;   // may be empty
  std::string preferred;  // may be empty, or absent from the table
};

struct TableLayout : TableShape {
  int smiles_column = 0;
  std::vector<std::string> molecule_columns;  // all that seem to hold SMILES
};

// Throws InputError where the lines hold no column of SMILES, or several and no name decides.
TableLayout find_layout(std::span<const Line> first_lines, const SmilesColumnChoice& choice);

}  // namespace graft
