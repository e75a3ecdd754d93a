// Streams a table's rows with their molecules, a chunk at a time. Training and prediction both read so.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "data/molecules.hpp"
#include "data/table_layout.hpp"
#include "data/tables/table_rows.hpp"

namespace graft {

struct MoleculeRow {
  Row row;            // with as many cells as the header; a longer row's surplus is joined into its last
  Molecule molecule;  // its `problem` also tells of a row that does not fit the header
};

// Takes constant memory. Its InputErrors leave naming the file to the caller.
class MoleculeRows {
 public:
  MoleculeRows(const std::filesystem::path& path, const SmilesColumnChoice& choice, MoleculeFeatures features,
               int threads, int64_t max_bytes = kUnlimitedBytes);

  const TableLayout& layout() const { return layout_; }
  std::vector<MoleculeRow> next_chunk();   // empty at the end; a blank line is no row
  std::vector<std::string> notes() const;  // on all that was read so far

 private:
  TableLayout layout_;
  TableRows rows_;
  MoleculeFeatures features_;
  int threads_;

  int64_t rare_values_ = 0;
  LineTally named_, rare_;
};

}  // namespace graft
