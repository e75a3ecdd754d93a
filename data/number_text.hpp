// Numbers as people and spreadsheets write them, whatever the process's locale.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace graft {

// All of the text, as a program writes a T.
template <typename T>
std::optional<T> parsed(std::string_view text) {
  T number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

// A cell's value if the decimal mark is a point, and if it is a comma. The other mark, a space or an
// apostrophe may group thousands, so "1,234" has both readings. A value fits a float.
struct NumberReadings {
  std::optional<double> point, comma;
  bool percent = false;  // the value is what stands before the sign

  bool is_number() const { return point || comma; }
  bool is_ambiguous() const { return point && comma && *point != *comma; }
  double value(bool prefer_comma) const { return comma && (prefer_comma || !point) ? *comma : *point; }
};

NumberReadings read_number(std::string_view text);

// As programs write them: with a point, and no groups.
std::optional<double> plain_number(std::string_view text);

// Also 12.0 or 1.2e+01, as NumPy and pandas write a column of floats, where that is exact.
std::optional<int64_t> whole_number(std::string_view text);

}  // namespace graft
