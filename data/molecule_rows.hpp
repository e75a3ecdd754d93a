// Streams a table's rows with their molecules, a chunk at a time. Training and prediction both read so.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "data/csv.hpp"
#include "data/line_reader.hpp"
#include "data/molecules.hpp"
#include "data/table_layout.hpp"

namespace graft {

struct MoleculeRow {
  Row row;            // with as many cells as the header; a longer row's surplus is joined into its last
  Molecule molecule;  // its `problem` also tells of a row that does not fit the header
};

// Its InputErrors leave naming the file to the caller.
class MoleculeRows {
 public:
  MoleculeRows(const std::filesystem::path& path, const SmilesColumnChoice& choice, int threads);

  const TableLayout& layout() const { return layout_; }
  std::vector<MoleculeRow> next_chunk();   // empty at the end; a blank line is no row
  std::vector<std::string> notes() const;  // on all that was read so far

 private:
  std::optional<Line> next_line();
  MoleculeRow fit_to_header(Row row) const;
  void tally(const MoleculeRow& entry);

  LineReader lines_;
  std::vector<Line> first_lines_;
  size_t replayed_ = 0;
  int64_t lines_given_ = 0;  // while replaying, with the blank ones put back
  TableLayout layout_;
  CsvParser parser_;
  int threads_;

  int64_t blank_lines_ = 0, last_line_ = 0, rare_values_ = 0;
  std::vector<int64_t> spanning_lines_, named_lines_, rare_lines_;
};

}  // namespace graft
