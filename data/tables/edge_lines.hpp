// Streams the two ids on each line of an edge list, plain or gzipped. It reads once, so a pipe will do.
#pragma once

#include <filesystem>

#include "data/tables/edge_form.hpp"

namespace graft {

struct EdgeLine {
  int64_t line = 0;
  std::string_view text, source, target;  // valid until the next edge; an end that is absent is empty
  size_t cells = 0;
};

// Passes over headings, comments (# or %) and empty rows. Its InputErrors leave naming the file to the
// caller.
class EdgeLines {
 public:
  EdgeLines(const std::filesystem::path& path, const IdRule& rule);

  const EdgeForm& form() const { return form_; }
  std::span<const Line> first_lines() const { return first_lines_; }  // with the headings
  std::optional<EdgeLine> next();
  std::vector<std::string> notes() const;  // on all that was read so far

 private:
  bool passes_over(std::string_view text);
  std::vector<Line> read_first();

  LineReader reader_;
  const NodeIds* known_;
  bool numbers_only_;
  int64_t comments_ = 0, empty_lines_ = 0, longer_lines_ = 0;
  bool awaits_matrix_size_ = false;

  std::vector<Line> first_lines_;
  EdgeForm form_;
  EdgeCells splitter_;
  size_t replayed_;
  bool is_first_edge_ = true;
};

}  // namespace graft
