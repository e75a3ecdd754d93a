#include "data/cell_text.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

namespace graft {
namespace {

template <class Item>
std::string first_few(std::span<const Item> items, size_t most, size_t count) {
  std::string text = fmt::to_string(fmt::join(items.first(std::min(most, items.size())), ", "));
  return count > most ? fmt::format("{} and {} more", text, count - most) : text;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  const auto is_visible_ascii = [](unsigned char byte) { return byte > ' ' && byte <= '~'; };
  if (text.empty() || (is_visible_ascii(text.front()) && is_visible_ascii(text.back()))) return text;
  constexpr std::array<std::string_view, 7> kBlanks{" ", "\t", "\n", "\u00a0", "\u200b", "\u202f", "\ufeff"};
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view blank : kBlanks) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

std::string folded(std::string_view text) {
  std::string result;
  for (const char byte : trimmed(text)) {
    if (byte != ' ' && byte != '_' && byte != '\n') {
      result += byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
    } else if (!result.ends_with(' ')) {
      result += ' ';
    }
  }
  return result;
}

bool is_missing(std::string_view text) {
  constexpr std::array<std::string_view, 8> kWords{"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null"};
  if (text.size() > 4 || (!text.empty() && text[0] >= '0' && text[0] <= '9')) return false;
  return std::ranges::count(kWords, folded(text)) > 0;
}

bool is_utf8(std::string_view text) {
  const std::unique_ptr<void, int (*)(iconv_t)> decoder(iconv_open("UTF-16LE", "UTF-8"), iconv_close);
  std::string input(text), output(2 * text.size(), '\0');
  char *from = input.data(), *to = output.data();
  size_t unread = input.size(), room = output.size();
  iconv(decoder.get(), &from, &unread, &to, &room);
  return unread == 0;
}

std::string shortened(std::string_view text, size_t bytes) {
  size_t end = std::min(bytes, text.size());
  while (end > 0 && end < text.size() && (text[end] & 0xc0) == 0x80) --end;  // not within a character
  std::string result(text.substr(0, end));
  const bool readable = is_utf8(result);
  std::ranges::replace_if(result, [&](unsigned char byte) { return byte > '~' && !readable; }, '?');
  std::ranges::replace_if(result, [](unsigned char byte) { return byte < ' '; }, ' ');
  return end < text.size() ? result + "..." : result;
}

std::string in_quotes(std::string_view text) { return fmt::format("\"{}\"", shortened(text, 60)); }

std::string listed(std::span<const std::string> names) {
  std::vector<std::string> shown;
  for (const std::string& name : names) {
    const std::string text = shortened(name, 100);
    shown.push_back(text.find(',') == std::string::npos ? text : fmt::format("\"{}\"", text));
  }
  return first_few<std::string>(shown, 30, shown.size());
}

std::string rows_at(std::span<const int64_t> lines) { return rows_at(lines, std::ssize(lines)); }

std::string rows_at(std::span<const int64_t> first_lines, int64_t count) {
  if (count == 1) return fmt::format("1 row (line {})", first_lines[0]);
  return fmt::format("{} rows (lines {})", count, first_few(first_lines, kShownLines, count));
}

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace graft
