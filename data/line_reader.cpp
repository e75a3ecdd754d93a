#include "data/line_reader.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <cerrno>
#include <system_error>

#include "data/input_error.hpp"

namespace graft {
namespace {

constexpr unsigned kBufferBytes = 1 << 16;
constexpr std::string_view kByteOrderMark = "\ufeff";

[[noreturn]] void refuse_with_errno() { throw InputError(std::generic_category().message(errno)); }

}  // namespace

LineReader::LineReader(const std::filesystem::path& path) : file_(gzopen(path.c_str(), "rb"), gzclose) {
  if (!file_) refuse_with_errno();
}

int LineReader::next_byte() {
  if (position_ == buffer_.size()) {
    buffer_.resize(kBufferBytes);
    const int bytes = gzread(file_.get(), buffer_.data(), kBufferBytes);
    int status = Z_OK;
    gzerror(file_.get(), &status);
    if (status == Z_ERRNO) refuse_with_errno();
    if (status != Z_OK) throw InputError("the gzip data is damaged or cut short");
    buffer_.resize(bytes);
    position_ = 0;
    if (bytes == 0) return -1;
  }
  return static_cast<unsigned char>(buffer_[position_++]);
}

std::optional<Line> LineReader::next() {
  int byte = next_byte();
  if (after_cr_ && byte == '\n') byte = next_byte();
  if (byte < 0) return std::nullopt;
  Line line{.number = ++lines_};
  for (; byte >= 0 && byte != '\n' && byte != '\r'; byte = next_byte()) {
    if (byte == 0) {
      throw InputError(fmt::format(
          "line {} is not UTF-8 text (is the file UTF-16, or a workbook?); save it as CSV in UTF-8", lines_));
    }
    if (line.text.size() == kMaxRowBytes) {
      throw InputError(fmt::format("line {} is longer than the limit of {} bytes", lines_, kMaxRowBytes));
    }
    line.text += static_cast<char>(byte);
  }
  after_cr_ = byte == '\r';
  if (line.text.starts_with(kByteOrderMark)) line.text.erase(0, kByteOrderMark.size());
  return line;
}

}  // namespace graft
