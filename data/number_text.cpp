#include "data/number_text.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string>
#include <utility>

#include "data/cell_text.hpp"

namespace graft {
namespace {

constexpr size_t kLongestNumber = 100;
constexpr double kLargestExact = 0x1p53;

bool fits_float(std::optional<double> value) {
  return value && std::abs(*value) <= std::numeric_limits<float>::max();
}

// Typographic minus signs become '-', and the marks that can only group thousands a space.
std::string in_ascii(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kSpellings{{{"\u2212", "-"},
                                                                                     {"\u2013", "-"},
                                                                                     {"\u00a0", " "},
                                                                                     {"\u202f", " "},
                                                                                     {"\u2009", " "},
                                                                                     {"\u2019", " "},
                                                                                     {"'", " "}}};
  std::string result(text);
  for (const auto& [from, to] : kSpellings) {
    for (size_t at = 0; (at = result.find(from, at)) != std::string::npos;)
      result.replace(at, from.size(), to);
  }
  return result;
}

// Removes the marks from a whole part such as 1,234,567. False if they do not mark off threes.
bool ungroup(std::string& text, char decimal_mark, char group_mark) {
  const size_t end = std::min(text.find(decimal_mark), text.size());
  const size_t first = text.find_first_of(std::string{group_mark, ' '});
  if (first >= end) return true;
  if (first == 0 || first > 3 || text[0] == '0' || (end - first) % 4 != 0) return false;
  const char mark = text[first];
  for (size_t at = end; at > first; at -= 4) {
    if (text[at - 4] != mark) return false;
    text.erase(at - 4, 1);
  }
  return true;
}

std::optional<double> read_with(std::string text, char decimal_mark, char group_mark) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.erase(0, 1);
  if (!ungroup(text, decimal_mark, group_mark)) return std::nullopt;
  if (text.starts_with('-') || text.find(group_mark) != std::string::npos) return std::nullopt;
  std::ranges::replace(text, decimal_mark, '.');
  const std::optional<double> value = parsed<double>(text);
  if (!fits_float(value)) return std::nullopt;
  return negative ? -*value : *value;
}

}  // namespace

NumberReadings read_number(std::string_view text) {
  if (text.size() > kLongestNumber) return {};
  // The short way, for a plain number whose point cannot mark off thousands.
  if (const std::optional<double> plain = parsed<double>(text); fits_float(plain)) {
    const size_t point = text.find('.');
    if (point == std::string_view::npos) return {.point = plain, .comma = plain};
    if (text.size() - point != 4 || text[0] == '0') return {.point = plain};
  }
  const bool percent = text.ends_with('%');
  if (percent) text = trimmed(text.substr(0, text.size() - 1));
  const std::string ascii = in_ascii(text);
  return {.point = read_with(ascii, '.', ','), .comma = read_with(ascii, ',', '.'), .percent = percent};
}

std::optional<double> plain_number(std::string_view text) { return parsed<double>(text); }

std::optional<int64_t> whole_number(std::string_view text) {
  if (const std::optional<int64_t> whole = parsed<int64_t>(text)) return whole;
  const double real = parsed<double>(text).value_or(NAN);
  if (real != std::floor(real) || std::abs(real) >= kLargestExact) return std::nullopt;
  return static_cast<int64_t>(real);
}

}  // namespace graft
