#include "data/tables/edge_lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "data/cell_text.hpp"
#include "data/input_error.hpp"
#include "data/limits.hpp"
#include "data/number_text.hpp"

namespace graft {
namespace {

constexpr size_t kFormLines = 200;

}  // namespace

EdgeLines::EdgeLines(const std::filesystem::path& path, const IdRule& rule)
    : reader_(path),
      known_(rule.known),
      numbers_only_(rule.numbers_only),
      first_lines_(read_first()),
      form_(find_edge_form(first_lines_, rule)),
      splitter_(form_.separator),
      replayed_(form_.headings) {}

bool EdgeLines::passes_over(std::string_view text) {
  const size_t start = text.find_first_not_of(" \t\",;|");
  if (start == std::string_view::npos) {
    ++empty_lines_;
    return true;
  }
  if (text[start] == '#' || text[start] == '%') {
    const std::string_view word = text.substr(start, text.find_first_of(" \t\",;|", start) - start);
    if (known_ && known_->find(word)) return false;  // such as a hashtag
    awaits_matrix_size_ |= folded(word) == "%%matrixmarket";
  } else if (!std::exchange(awaits_matrix_size_, false)) {
    return false;
  }
  ++comments_;
  return true;
}

std::vector<Line> EdgeLines::read_first() {
  std::vector<Line> lines;
  for (size_t bytes = 0; lines.size() < kFormLines && bytes < kMaxRowBytes;) {
    std::optional<Line> line = reader_.next();
    if (!line) break;
    if (passes_over(line->text)) continue;
    bytes += line->text.size();
    lines.push_back(std::move(*line));
  }
  return lines;
}

std::optional<EdgeLine> EdgeLines::next() {
  EdgeLine edge;
  std::optional<std::span<const std::string_view>> cells;
  for (bool runs_on = false; !cells;) {
    if (replayed_ < first_lines_.size()) {
      edge.line = first_lines_[replayed_].number;
      edge.text = first_lines_[replayed_++].text;
    } else if (const std::optional<std::string_view> text = reader_.next_text()) {
      if (!runs_on && passes_over(*text)) continue;
      edge.line = reader_.line_number();
      edge.text = *text;
    } else {
      splitter_.finish();
      return std::nullopt;
    }
    cells = splitter_.split(edge.text, edge.line);
    runs_on = true;
  }
  edge.cells = cells->size();
  if (std::exchange(is_first_edge_, false) && form_.named_columns > 0 && edge.cells > form_.named_columns) {
    throw InputError(
        fmt::format("line {} has more cells than the heading has names; name every column", edge.line));
  }
  const auto is_id = [&](std::string_view cell) {
    return whole_number(cell) || (known_ && known_->find(cell));
  };
  if (edge.cells > kMostUnnamedEdgeColumns && form_.named_columns == 0 && !numbers_only_ &&
      std::ranges::all_of(*cells, is_id)) {
    throw InputError(
        fmt::format("line {} has {} ids, as an adjacency list, a matrix or a row of edge_index would; write "
                    "one edge on a "
                    "line or, if these are an edge's attributes, add a header that names source and target",
                    edge.line, edge.cells));
  }
  if (form_.source < edge.cells) edge.source = (*cells)[form_.source];
  if (form_.target < edge.cells) edge.target = (*cells)[form_.target];
  longer_lines_ += edge.cells > 2;
  return edge;
}

std::vector<std::string> EdgeLines::notes() const {
  std::vector<std::string> notes;
  if (const int64_t text_lines = comments_ + static_cast<int64_t>(form_.headings); text_lines > 0)
    notes.push_back(counted(text_lines, "line") + " of headings or comments set aside");
  if (empty_lines_ > 0) notes.push_back("passed over " + counted(empty_lines_, "empty line"));
  if (longer_lines_ > 0) {
    notes.push_back(fmt::format("only columns {} and {} are read, and no weights; there are more on {}",
                                form_.source + 1, form_.target + 1, counted(longer_lines_, "line")));
  }
  return notes;
}

}  // namespace graft
