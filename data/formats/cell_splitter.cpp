#include "data/formats/cell_splitter.hpp"

#include <algorithm>

namespace graft {

Separator separator_of(std::string_view line) {
  if (line.find_first_of(";|") != std::string_view::npos) return Separator::semicolon;
  if (line.find(',') != std::string_view::npos) {
    std::vector<std::string_view> words;
    CellSplitter(Separator::blanks).split(line, words);
    const auto borders_comma = [](std::string_view word) {
      return word.starts_with(',') || word.ends_with(',');
    };
    if (words.size() == 1 || std::ranges::any_of(words, borders_comma) ||
        line.find("\",") != std::string_view::npos)
      return Separator::comma;
  }
  return line.find('\t') != std::string_view::npos ? Separator::tab : Separator::blanks;
}

CellSplitter::CellSplitter(Separator separator) {
  const bool any = separator == Separator::any;
  roles_[' '] = roles_['\t'] = kPads;
  if (any) roles_['"'] = kPads;
  if (any || separator == Separator::comma) roles_[','] = kEndsCell;
  if (any || separator == Separator::semicolon) roles_[';'] = roles_['|'] = kEndsCell;
  if (any || separator == Separator::tab) roles_['\t'] = kEndsCell;
  if (separator == Separator::blanks) roles_['\t'] |= kEndsCell;
  if (separator != Separator::comma && separator != Separator::semicolon) roles_[' '] |= kEndsCell;
}

void CellSplitter::split(std::string_view line, std::vector<std::string_view>& cells) const {
  cells.clear();
  const auto has = [&](size_t at, Role role) {
    return (roles_[static_cast<unsigned char>(line[at])] & role) != 0;
  };
  const auto past_padding = [&](size_t at) {
    while (at < line.size() && has(at, kPads)) ++at;
    return at;
  };
  for (size_t at = past_padding(0);;) {
    size_t start = at;
    const bool quoted = at < line.size() && line[at] == '"';
    if (quoted) at = std::min(line.find('"', at + 1), line.size());
    while (at < line.size() && !has(at, kEndsCell)) ++at;
    size_t end = at;
    while (end > start && has(end - 1, kPads)) --end;
    if (quoted && end - start >= 2 && line[end - 1] == '"') {
      ++start;
      --end;
    }
    cells.emplace_back(line.data() + start, end - start);
    at = past_padding(at);
    if (at == line.size()) return;
    if (has(at, kEndsCell)) at = past_padding(at + 1);
  }
}

}  // namespace graft
