#include "data/formats/category_codes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "data/cell_text.hpp"
#include "data/input_error.hpp"
#include "data/limits.hpp"
#include "data/number_text.hpp"

namespace graft {
namespace {

// NaN for other text.
double number_in(const std::string& text) { return parsed<double>(text).value_or(NAN); }

void renumber(std::vector<int32_t>& codes, const std::vector<int32_t>& new_codes) {
  for (int32_t& code : codes) code = new_codes[code];
}

}  // namespace

void sort_values(RawCategory& column) {
  std::vector<std::string>& values = column.category.values;
  if (std::ssize(values) > kMaxCategoryValues) {
    throw InputError(fmt::format("feature {} has {} distinct values, and a category's limit is {}",
                                 in_quotes(column.category.name), values.size(), kMaxCategoryValues));
  }
  std::vector<double> numbers(values.size());
  std::ranges::transform(values, numbers.begin(), number_in);
  if (std::ranges::any_of(numbers, [](double number) { return std::isnan(number); }))
    std::ranges::fill(numbers, 0);
  std::vector<int32_t> order(values.size()), new_codes(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](int32_t at) { return std::pair(numbers[at], std::string_view(values[at])); });
  std::vector<std::string> sorted;
  for (const int32_t at : order) {
    new_codes[at] = static_cast<int32_t>(sorted.size());
    sorted.push_back(std::move(values[at]));
  }
  values = std::move(sorted);
  renumber(column.codes, new_codes);
}

void recode_as(const Category& known, int vocab, std::string_view rows, RawCategory& column,
               std::vector<std::string>& notes) {
  std::unordered_map<std::string_view, int32_t> known_codes;
  for (int32_t code = 0; code < std::min<int64_t>(vocab, std::ssize(known.values)); ++code)
    known_codes.emplace(known.values[code], code);
  const std::vector<std::string>& values = column.category.values;
  std::vector<int64_t> uses(values.size());
  for (const int32_t code : column.codes) ++uses[code];

  std::vector<int32_t> new_codes;
  std::vector<std::string> unseen;
  int64_t unseen_uses = 0;
  for (size_t at = 0; at < values.size(); ++at) {
    const auto found = known_codes.find(values[at]);
    new_codes.push_back(found == known_codes.end() ? vocab - 1 : found->second);
    if (found != known_codes.end() || uses[at] == 0) continue;
    unseen.push_back(values[at]);
    unseen_uses += uses[at];
  }
  renumber(column.codes, new_codes);
  if (unseen.empty()) return;
  notes.push_back(fmt::format("feature {} has {} unseen in training, on {}, taken as \"other\": {}",
                              in_quotes(known.name), counted(std::ssize(unseen), "value"),
                              counted(unseen_uses, rows), listed(unseen)));
}

bool values_are_codes(const std::vector<RawCategory>& columns, const std::vector<int>& vocab) {
  return std::ranges::equal(columns, vocab, [](const RawCategory& column, int size) {
    return std::ranges::all_of(column.category.values, [&](const std::string& value) {
      const double number = number_in(value);
      return number >= 0 && number < size && number == std::floor(number);
    });
  });
}

void take_values_as_codes(RawCategory& column) {
  std::vector<int32_t> new_codes;
  new_codes.reserve(column.category.values.size());
  for (const std::string& value : column.category.values)
    new_codes.push_back(static_cast<int32_t>(number_in(value)));
  renumber(column.codes, new_codes);
}

std::vector<int32_t> interleave_codes(std::vector<RawCategory>& columns) {
  if (columns.empty()) return {};
  if (columns.size() == 1) return std::move(columns[0].codes);
  std::vector<int32_t> all(columns[0].codes.size() * columns.size());
  for (size_t column = 0; column < columns.size(); ++column) {
    const std::vector<int32_t> codes = std::move(columns[column].codes);
    for (size_t row = 0; row < codes.size(); ++row) all[row * columns.size() + column] = codes[row];
  }
  return all;
}

}  // namespace graft
