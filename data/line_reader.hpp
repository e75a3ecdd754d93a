// The lines of a text file, plain or gzipped, read once from start to end, so that a pipe will do.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

struct gzFile_s;

namespace graft {

inline constexpr size_t kMaxRowBytes = size_t{1} << 20;

struct Line {
  int64_t number = 0;  // from 1
  std::string text;    // without its LF, CRLF or CR, or a byte-order mark
};

// Throws InputError for a file that is unreadable, cut short or not text, or has a line past the limit.
class LineReader {
 public:
  explicit LineReader(const std::filesystem::path& path);

  std::optional<Line> next();

 private:
  int next_byte();  // negative at the end

  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string buffer_;
  size_t position_ = 0;
  int64_t lines_ = 0;
  bool after_cr_ = false;
};

}  // namespace graft
