#include "data/formats/npz_archive.hpp"

#include <fmt/core.h>
#include <iconv.h>
#include <zip.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <system_error>
#include <utility>

#include "data/cell_text.hpp"
#include "data/input_error.hpp"
#include "data/limits.hpp"

namespace graft {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY", kExtension = ".npy";
constexpr int64_t kBufferBytes = 1 << 16;  // and the most that a header or one item may take

// Empty if the file is not gzipped.
std::string gunzip(const std::filesystem::path& path) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file) throw InputError(std::generic_category().message(errno));
  std::string bytes;
  if (gzdirect(file.get())) return bytes;
  std::vector<char> block(kBufferBytes);
  for (int size = 0; (size = gzread(file.get(), block.data(), kBufferBytes)) > 0;) {
    if (std::ssize(bytes) + size > kMaxTextBytes)
      throw InputError(fmt::format("it holds more than the limit of {} bytes", kMaxTextBytes));
    bytes.append(block.data(), size);
  }
  return bytes;
}

std::string from_utf32(std::string input, bool big_endian) {
  const std::unique_ptr<void, int (*)(iconv_t)> converter(
      iconv_open("UTF-8", big_endian ? "UTF-32BE" : "UTF-32LE"), iconv_close);
  std::string output(input.size(), '\0');
  char *from = input.data(), *to = output.data();
  size_t unread = input.size(), room = output.size();
  iconv(converter.get(), &from, &unread, &to, &room);
  return unread == 0 ? output : "\xff";
}

}  // namespace

NpyStream::NpyStream(zip* archive, std::string key) : key_(std::move(key)), file_(nullptr, zip_fclose) {
  const std::string name = key_ + std::string(kExtension);
  zip_stat_t entry;
  if (zip_stat(archive, name.c_str(), ZIP_FL_NOCASE, &entry) == 0)
    file_.reset(zip_fopen_index(archive, entry.index, 0));
  if (!file_) refuse(fmt::format("it cannot be read ({})", zip_strerror(archive)));

  std::array<char, 8> start{};
  read(start.data(), start.size());
  if (std::string_view(start.data(), kMagic.size()) != kMagic) refuse("it is not in NumPy's format");
  std::array<unsigned char, 4> length{};
  const size_t length_bytes = start[kMagic.size()] == 1 ? 2 : 4;
  read(length.data(), length_bytes);
  const auto dict_bytes = static_cast<size_t>(npy_number({.kind = 'u', .item_bytes = 4}, length.data()));
  if (dict_bytes > kBufferBytes) refuse("its header is damaged; save the array again");
  std::string dict(dict_bytes, '\0');
  read(dict.data(), dict.size());
  header_ = naming_file("array " + key_, [&] { return parse_npy_header(dict); });

  if (header_.item_bytes > kBufferBytes)
    refuse(fmt::format("an item is past the limit of {} bytes", kBufferBytes));
  const uint64_t needed = start.size() + length_bytes + dict_bytes + header_.items * header_.item_bytes;
  if (needed > entry.size)
    refuse(fmt::format("its shape needs {} bytes, but it has {}; the file is damaged", needed, entry.size));
}

void NpyStream::refuse(std::string_view cause) const {
  throw InputError(fmt::format("array {}: {}", key_, cause));
}

void NpyStream::read(void* destination, size_t bytes) {
  if (zip_fread(file_.get(), destination, bytes) != static_cast<zip_int64_t>(bytes))
    refuse("it is damaged or cut short");
}

const unsigned char* NpyStream::next_item() {
  if (items_given_ == size()) refuse(fmt::format("it ends too soon, after {}", counted(size(), "item")));
  if (position_ == buffer_.size()) {
    const int64_t left = size() - items_given_;
    const int64_t items = std::min(left, kBufferBytes / std::max<int64_t>(header_.item_bytes, 1));
    buffer_.resize(items * header_.item_bytes);
    read(buffer_.data(), buffer_.size());
    position_ = 0;
    char past_end = 0;  // libzip tests the checksum only on reaching the end
    if (items == left && zip_fread(file_.get(), &past_end, 1) < 0) refuse("it is damaged or cut short");
  }
  ++items_given_;
  return buffer_.data() + std::exchange(position_, position_ + header_.item_bytes);
}

double NpyStream::next_number() {
  if (header_.kind == 'O')
    refuse("it is a pickle, which could run code and is not read; save it as a plain array of numbers");
  if (!header_.is_number()) refuse("it should hold integers, floats or booleans");
  return npy_number(header_, next_item());
}

int64_t NpyStream::next_whole(int64_t least, int64_t most) {
  const double value = next_number();
  if (value != std::floor(value) || value < static_cast<double>(least) || value > static_cast<double>(most)) {
    refuse(fmt::format("item {} is {}, but should be a whole number from {} to {}", items_given_ - 1, value,
                       least, most));
  }
  return static_cast<int64_t>(value);
}

std::string NpyStream::next_text() {
  if (!header_.is_text()) return fmt::format("{}", next_number());
  const unsigned char* item = next_item();
  std::string text(item, item + header_.item_bytes);
  if (header_.kind == 'U') text = from_utf32(std::move(text), header_.big_endian);
  text.resize(std::min(text.find('\0'), text.size()));
  if (!is_utf8(text)) refuse(fmt::format("item {} is not valid text", items_given_ - 1));
  return text;
}

NpzArchive::NpzArchive(const std::filesystem::path& path)
    : gunzipped_(gunzip(path)), archive_(nullptr, zip_discard) {
  zip_error_t error;
  zip_error_init(&error);
  zip_source_t* source = gunzipped_.empty()
                             ? zip_source_file_create(path.c_str(), 0, -1, &error)
                             : zip_source_buffer_create(gunzipped_.data(), gunzipped_.size(), 0, &error);
  if (source) archive_.reset(zip_open_from_source(source, ZIP_RDONLY, &error));
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  if (archive_) return;
  zip_source_free(source);
  throw InputError(fmt::format("it cannot be read as an npz ({}); was it downloaded whole?", cause));
}

std::vector<std::string> NpzArchive::keys() const {
  std::vector<std::string> keys;
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive_.get(), 0); ++index) {
    const char* name = zip_get_name(archive_.get(), index, 0);
    std::string& key = keys.emplace_back(name ? name : "");
    if (key.ends_with(kExtension)) key.resize(key.size() - kExtension.size());
  }
  return keys;
}

bool NpzArchive::has(const std::string& key) const {
  return zip_name_locate(archive_.get(), (key + std::string(kExtension)).c_str(), ZIP_FL_NOCASE) >= 0;
}

NpyStream NpzArchive::open(const std::string& key) const {
  if (!has(key)) throw InputError(fmt::format("it has no array {}; its arrays are {}", key, listed(keys())));
  return {archive_.get(), key};
}

}  // namespace graft
