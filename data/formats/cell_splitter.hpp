// Cuts lines of numbers into cells, without a copy.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace graft {

enum class Separator {
  comma,
  semicolon,  // or a bar
  tab,        // or a run of spaces; two tabs hold an empty cell
  blanks,     // any run of spaces and tabs
  any,        // each of the above; quotes, which may then surround a list of cells, are passed over
};

// That of one line. A comma between digits is a decimal mark if something else parts the cells.
Separator separator_of(std::string_view line);

class CellSplitter {
 public:
  explicit CellSplitter(Separator separator);

  // Overwrites `cells`, each without its quotes and the blanks round it.
  void split(std::string_view line, std::vector<std::string_view>& cells) const;

 private:
  enum Role : uint8_t { kPads = 1, kEndsCell = 2 };

  std::array<uint8_t, 256> roles_{};
};

}  // namespace graft
