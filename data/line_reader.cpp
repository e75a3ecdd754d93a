#include "data/line_reader.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "data/input_error.hpp"

namespace graft {
namespace {

constexpr unsigned kBufferBytes = 1 << 16;
constexpr std::string_view kByteOrderMark = "\ufeff";

[[noreturn]] void refuse_with_errno() { throw InputError(std::generic_category().message(errno)); }

[[noreturn]] void refuse_size(int64_t max_bytes) {
  throw InputError(fmt::format("it holds more than the limit of {} bytes of text", max_bytes));
}

}  // namespace

LineReader::LineReader(const std::filesystem::path& path, int64_t max_bytes)
    : file_(gzopen(path.c_str(), "rb"), gzclose), max_bytes_(max_bytes) {
  if (!file_) refuse_with_errno();
  gzbuffer(file_.get(), kBufferBytes / 2);  // zlib fills a buffer of twice its own without a copy
  std::error_code not_regular;
  const auto size = static_cast<int64_t>(std::filesystem::file_size(path, not_regular));
  if (!not_regular && size > max_bytes && gzdirect(file_.get())) refuse_size(max_bytes);
}

size_t LineReader::find(char byte) const { return std::min(buffer_.find(byte, position_), buffer_.size()); }

bool LineReader::read_more() {
  buffer_.erase(0, position_);
  position_ = 0;
  const size_t kept = buffer_.size();
  buffer_.resize(kept + kBufferBytes);
  const int bytes = gzread(file_.get(), buffer_.data() + kept, kBufferBytes);
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO) refuse_with_errno();
  if (status != Z_OK) throw InputError("the gzip data is damaged or cut short");
  bytes_ += bytes;
  if (bytes_ > max_bytes_) refuse_size(max_bytes_);
  buffer_.resize(kept + bytes);
  next_lf_ = find('\n');
  next_cr_ = find('\r');
  next_nul_ = find('\0');
  return bytes > 0;
}

size_t LineReader::line_end() {
  if (next_lf_ < position_) next_lf_ = find('\n');
  if (next_cr_ < position_) next_cr_ = find('\r');
  const size_t end = std::min(next_lf_, next_cr_);
  if (next_nul_ < end) {
    throw InputError(fmt::format(
        "line {} is not UTF-8 text (is the file UTF-16, or a workbook?); save it as CSV in UTF-8", lines_));
  }
  if (end - position_ > kMaxRowBytes) {
    throw InputError(fmt::format("line {} is longer than the limit of {} bytes", lines_, kMaxRowBytes));
  }
  return end;
}

std::optional<std::string_view> LineReader::next_text() {
  const auto at_end = [&] { return position_ == buffer_.size() && !read_more(); };
  if (after_cr_ && !at_end() && buffer_[position_] == '\n') ++position_;
  if (at_end()) return std::nullopt;
  ++lines_;
  for (bool more = true; more && line_end() == buffer_.size();) more = read_more();
  const size_t end = line_end();
  std::string_view text(buffer_.data() + position_, end - position_);
  after_cr_ = buffer_[end] == '\r';
  position_ = std::min(end + 1, buffer_.size());
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  return text;
}

std::optional<Line> LineReader::next() {
  const std::optional<std::string_view> text = next_text();
  if (!text) return std::nullopt;
  return Line{lines_, std::string(*text)};
}

}  // namespace graft
