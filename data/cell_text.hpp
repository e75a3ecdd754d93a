// The text of a table's cells: how it is compared, and how a message shows it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace graft {

inline constexpr int kShownLines = 12;  // in a message

// Without white space at either end, including the invisible kinds that come with pasted text.
std::string_view trimmed(std::string_view text);

// What two spellings of one name share: trimmed, ASCII in lower case, a space for each run of ' ', '_' or
// '\n'.
std::string folded(std::string_view text);

// Whether a trimmed cell is empty, or says so, as NA does.
bool is_missing(std::string_view text);

bool is_utf8(std::string_view text);

// For messages: of bounded length, on one line, and valid UTF-8 whatever the input.
std::string shortened(std::string_view text, size_t bytes);
std::string in_quotes(std::string_view text);
std::string listed(std::span<const std::string> names);
std::string rows_at(std::span<const int64_t> lines);  // "2 rows (lines 3, 6)"
std::string rows_at(std::span<const int64_t> first_lines, int64_t count);
std::string counted(int64_t count, std::string_view noun);  // "1 row" or "2 rows"

}  // namespace graft
