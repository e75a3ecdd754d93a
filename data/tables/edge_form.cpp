#include "data/tables/edge_form.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "data/cell_text.hpp"
#include "data/number_text.hpp"

namespace graft {
namespace {

using Words = std::vector<std::string>;
using EndNames = std::array<std::string_view, 2>;

constexpr std::array kSourceNames{"source", "src", "from"}, kTargetNames{"target", "dst", "to"};
constexpr std::array<EndNames, 10> kPairs{{{"node1", "node2"},
                                           {"node 1", "node 2"},
                                           {"node a", "node b"},
                                           {"id1", "id2"},
                                           {"id 1", "id 2"},
                                           {"u", "v"},
                                           {"head", "tail"},
                                           {"citing", "cited"},
                                           {"src", "dest"},
                                           {"source", "destination"}}};

// "source" for source_id, Source Node or FromNodeId.
std::string end_name(std::string_view cell) {
  std::string name = folded(cell);
  for (const std::string_view ending : {"id", " ", "node", " "}) {
    if (name.size() > ending.size() && name.ends_with(ending)) name.erase(name.size() - ending.size());
  }
  return name;
}

// The columns of the source and the target, if the heading names both.
std::optional<std::pair<size_t, size_t>> named_ends(const Words& cells) {
  const auto place_of = [&](const auto& names, const auto& spelling) -> size_t {
    return std::ranges::find_first_of(cells, names, {}, spelling) - cells.begin();
  };
  std::vector<std::pair<size_t, size_t>> places{
      {place_of(kSourceNames, folded), place_of(kTargetNames, folded)},
      {place_of(kSourceNames, end_name), place_of(kTargetNames, end_name)}};
  for (const auto& [source, target] : kPairs)
    places.emplace_back(place_of(std::array{source}, folded), place_of(std::array{target}, folded));
  for (const auto& [source, target] : places) {
    if (std::max(source, target) < cells.size()) return std::pair(source, target);
  }
  return std::nullopt;
}

// An unnamed first column is an index, as pandas writes.
void take_heading(const Words& cells, EdgeForm& form) {
  const auto named = named_ends(cells);
  if (!named && form.named_columns == cells.size()) return;  // such as units, below the header
  const std::string first = folded(cells[0]);
  const bool index = cells.size() > 2 && (first.empty() || first == "unnamed: 0" || first == "edge id");
  form.source = named ? named->first : size_t{index};
  form.target = named ? named->second : form.source + 1;
  form.named_columns = named ? cells.size() : 0;
}

int ids_in(const Words& cells, const EdgeForm& form, const IdRule& rule) {
  const auto is_id = [&](size_t column) {
    if (column >= cells.size() || cells[column].empty()) return false;
    if (form.numbered) return whole_number(cells[column]).has_value();
    return !rule.known || rule.known->find(cells[column]).has_value();
  };
  return int{is_id(form.source)} + int{is_id(form.target)};
}

bool is_heading(std::span<const Words> rows, const EdgeForm& form, const IdRule& rule) {
  const Words& cells = rows[0];
  const int ids = ids_in(cells, form, rule);
  if (ids == 2 && (form.numbered || rule.known)) return false;
  const bool under_header = form.named_columns == cells.size() && !named_ends(cells);
  if (under_header && (ids > 0 || !form.numbered)) return false;
  if (cells.size() == 1 || cells[0].empty()) return true;
  const auto is_text = [](const std::string& cell) { return !cell.empty() && !plain_number(cell); };
  if (form.numbered) return std::ranges::any_of(cells | std::views::take(2), is_text);
  if (named_ends(cells)) return true;
  // Without a table any words could be ids, so a title is known by the header below it, or by its length.
  if (rule.known) return ids == 0;
  const auto is_header = [&](const Words& row) {
    return row.size() == rows.back().size() && named_ends(row);
  };
  return form.named_columns == 0 &&
         (std::ranges::any_of(rows | std::views::take(5), is_header) ||
          std::ranges::count(rows, cells.size(), &Words::size) * 10 < std::ssize(rows));
}

EdgeForm form_with(char separator, std::span<const Line> lines, bool numbered, const IdRule& rule) {
  std::vector<Words> rows;
  for (const Line& line : lines) {
    EdgeCells splitter(separator);
    const auto cells = splitter.split(line.text, line.number);
    rows.push_back(cells && !cells->empty() ? Words(cells->begin(), cells->end()) : Words{line.text});
  }
  EdgeForm form{.separator = separator, .numbered = numbered};
  for (; form.headings < rows.size(); ++form.headings) {
    const Words& cells = rows[form.headings];
    if (std::max(form.source, form.target) >= cells.size()) take_heading({""}, form);  // that was a title
    if (!is_heading(std::span(rows).subspan(form.headings), form, rule)) break;
    take_heading(cells, form);
  }
  form.edges = std::ranges::count_if(rows | std::views::drop(form.headings),
                                     [&](const Words& cells) { return ids_in(cells, form, rule) == 2; });
  return form;
}

// A proper separator wins a tie, since it leaves spaces within a cell alone.
EdgeForm best_form(std::span<const Line> lines, bool numbered, const IdRule& rule) {
  EdgeForm best = form_with(EdgeCells::kAnySeparator, lines, numbered, rule);
  bool proper = false;
  for (const char separator : {'\t', ';', ',', '|'}) {
    const auto has_it = [&](const Line& line) { return line.text.find(separator) != std::string::npos; };
    if (2 * std::ranges::count_if(lines, has_it) < std::ssize(lines)) continue;
    const EdgeForm form = form_with(separator, lines, numbered, rule);
    const bool any_words = !numbered && !rule.known && form.edges > 0;  // then more edges prove nothing
    if (proper ? form.edges <= best.edges : form.edges < best.edges && !any_words) continue;
    best = form;
    proper = true;
  }
  return best;
}

}  // namespace

void EdgeCells::split_at_any(std::string_view rest) {
  const auto is_blank = [](char byte) { return byte == ' ' || byte == '\t' || byte == '"'; };
  const auto ends_cell = [&](char byte) { return is_blank(byte) || byte == ',' || byte == ';'; };
  bool quoted = false;
  const auto skip_blanks = [&] {
    for (; !rest.empty() && is_blank(rest[0]); rest.remove_prefix(1)) quoted ^= rest[0] == '"';
  };
  cells_.clear();
  for (skip_blanks(); !rest.empty(); skip_blanks()) {
    const size_t size = quoted ? rest.find('"') : std::ranges::find_if(rest, ends_cell) - rest.begin();
    rest.remove_prefix(cells_.emplace_back(rest.substr(0, size)).size());
    skip_blanks();
    if (!quoted && (rest.starts_with(',') || rest.starts_with(';'))) rest.remove_prefix(1);
  }
}

std::optional<std::span<const std::string_view>> EdgeCells::split(std::string_view text, int64_t line) {
  cells_.clear();
  if (!in_quotes_ && (separator_ == kAnySeparator || text.find(separator_) == std::string_view::npos)) {
    split_at_any(text);
  } else if (in_quotes_ || text.find('"') != std::string_view::npos) {
    std::optional<Row> row = parser_.feed({line, std::string(text)});
    in_quotes_ = !row;
    if (!row) return std::nullopt;
    quoted_ = std::move(*row);
    cells_.assign(quoted_.cells.begin(), quoted_.cells.end());
  } else {
    for (size_t start = 0, end = 0; end < text.size(); start = end + 1) {
      end = std::min(text.find(separator_, start), text.size());
      cells_.push_back(trimmed(text.substr(start, end - start)));
    }
  }
  while (!cells_.empty() && cells_.back().empty()) cells_.pop_back();
  return cells_;
}

EdgeForm find_edge_form(std::span<const Line> lines, const IdRule& rule) {
  if (rule.known) return best_form(lines, rule.known->all_whole_numbers(), rule);
  const EdgeForm numbers = best_form(lines, true, rule);
  if (rule.numbers_only || (numbers.edges > 0 && 2 * numbers.edges + 2 >= lines.size())) return numbers;
  return best_form(lines, false, rule);
}

}  // namespace graft
