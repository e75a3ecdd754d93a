// Works out from an edge list's first lines its separator, its headings and the columns of an edge's ends.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "data/csv.hpp"
#include "data/tables/node_ids.hpp"

namespace graft {

// Cuts a line into cells. Empty ones at its end are left off.
class EdgeCells {
 public:
  // Blanks, which run together, commas and semicolons. Also for a line that lacks the file's separator.
  static constexpr char kAnySeparator = ' ';

  explicit EdgeCells(char separator) : separator_(separator), parser_(separator) {}

  // Valid until the next call, and while `text` is. Nothing if a quoted cell runs on into the next line.
  std::optional<std::span<const std::string_view>> split(std::string_view text, int64_t line);
  void finish() const { parser_.finish(); }

 private:
  void split_at_any(std::string_view rest);

  char separator_;
  CsvParser parser_;
  bool in_quotes_ = false;
  Row quoted_;
  std::vector<std::string_view> cells_;
};

// What tells an edge from a heading.
struct IdRule {
  bool numbers_only = false;
  const NodeIds* known = nullptr;  // the node table's, if there is one
};

struct EdgeForm {
  char separator = EdgeCells::kAnySeparator;
  size_t source = 0, target = 1;
  size_t named_columns = 0;  // how many the heading has, if it names those two
  size_t headings = 0;       // lines before the first edge; all of them, if there is none
  bool numbered = false;     // ids are whole numbers
  size_t edges = 0;          // among these lines
};

// `lines` has no comments or empty rows.
EdgeForm find_edge_form(std::span<const Line> lines, const IdRule& rule);

}  // namespace graft
