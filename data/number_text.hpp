// Numbers as people and spreadsheets write them, whatever the process's locale.
#pragma once

#include <optional>
#include <string_view>

namespace graft {

// A cell's value if the decimal mark is a point, and if it is a comma. The other mark, a space or an
// apostrophe may group thousands, so "1,234" has both readings. A value fits a float.
struct NumberReadings {
  std::optional<double> point, comma;
  bool percent = false;  // the value is what stands before the sign

  bool is_number() const { return point || comma; }
  bool is_ambiguous() const { return point && comma && *point != *comma; }
};

NumberReadings read_number(std::string_view text);

}  // namespace graft
