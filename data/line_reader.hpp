// The lines of a text file, plain or gzipped, read once from start to end, so that a pipe will do.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "data/limits.hpp"

struct gzFile_s;

namespace graft {

inline constexpr size_t kMaxRowBytes = size_t{1} << 20;
inline constexpr int64_t kUnlimitedBytes = INT64_MAX;  // for a reader that keeps nothing

struct Line {
  int64_t number = 0;  // from 1
  std::string text;    // without its LF, CRLF or CR, or a byte-order mark
};

// Throws InputError for a file that is unreadable, cut short or not text, has a line past the limit, or
// holds more than `max_bytes` once decompressed.
class LineReader {
 public:
  explicit LineReader(const std::filesystem::path& path, int64_t max_bytes = kMaxTextBytes);

  std::optional<Line> next();
  std::optional<std::string_view> next_text();  // the same without a copy; valid until the next line
  int64_t line_number() const { return lines_; }

 private:
  size_t find(char byte) const;  // from the position on; the buffer's size if it is not there
  size_t line_end();
  bool read_more();

  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  int64_t max_bytes_;
  int64_t bytes_ = 0, lines_ = 0;
  std::string buffer_;
  size_t position_ = 0;
  size_t next_lf_ = 0, next_cr_ = 0, next_nul_ = 0;  // remembered, so no search covers the same bytes again
  bool after_cr_ = false;
};

}  // namespace graft
