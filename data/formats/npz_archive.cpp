#include "data/formats/npz_archive.hpp"

#include <fmt/core.h>
#include <iconv.h>
#include <minizip/unzip.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <system_error>
#include <utility>

#include "data/cell_text.hpp"
#include "data/input_error.hpp"
#include "data/limits.hpp"

namespace graft {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY", kExtension = ".npy";
constexpr int kAnyLetterCase = 2;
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

NpyStream::NpyStream(ZipReader at_array, std::string key) : key_(std::move(key)), file_(std::move(at_array)) {
  unz_file_info64 entry{};
  if (unzGetCurrentFileInfo64(file_.get(), &entry, nullptr, 0, nullptr, 0, nullptr, 0) != UNZ_OK ||
      unzOpenCurrentFile(file_.get()) != UNZ_OK)
    refuse("it is damaged, or compressed in a way that NumPy does not use");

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
  if (needed > entry.uncompressed_size)
    refuse(fmt::format("its shape needs {} bytes, but it has {}; the file is damaged", needed,
                       entry.uncompressed_size));
}

void NpyStream::refuse(std::string_view cause) const {
  throw InputError(fmt::format("array {}: {}", key_, cause));
}

void NpyStream::read(void* destination, size_t bytes) {
  if (unzReadCurrentFile(file_.get(), destination, bytes) != static_cast<int>(bytes))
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
    // Closing tests the checksum.
    if (items == left && unzCloseCurrentFile(file_.get()) != UNZ_OK) refuse("it is damaged or cut short");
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

NpzArchive::NpzArchive(const std::filesystem::path& path) : path_(path), gunzipped_(gunzip(path)) {
  const ZipReader members = reader();
  for (int status = unzGoToFirstFile(members.get()); status == UNZ_OK;
       status = unzGoToNextFile(members.get())) {
    std::array<char, 256> name{};
    unzGetCurrentFileInfo64(members.get(), nullptr, name.data(), name.size() - 1, nullptr, 0, nullptr, 0);
    std::string& key = keys_.emplace_back(name.data());
    if (key.ends_with(kExtension)) key.resize(key.size() - kExtension.size());
  }
}

ZipReader NpzArchive::reader() const {
  zlib_filefunc64_def files{};
  fill_fopen64_filefunc(&files);
  files.opaque = const_cast<std::string*>(&gunzipped_);
  files.zopen64_file = [](void* memory, const void* path, int) -> void* {
    std::string& bytes = *static_cast<std::string*>(memory);
    return bytes.empty() ? std::fopen(static_cast<const char*>(path), "rb")
                         : fmemopen(bytes.data(), bytes.size(), "rb");
  };
  ZipReader members(unzOpen2_64(path_.c_str(), &files), unzClose);
  if (!members)
    throw InputError("it cannot be read as an npz, which is a zip archive; was it downloaded whole?");
  return members;
}

ZipReader NpzArchive::reader_at(const std::string& key) const {
  ZipReader members = reader();
  if (unzLocateFile(members.get(), (key + std::string(kExtension)).c_str(), kAnyLetterCase) != UNZ_OK)
    members.reset();
  return members;
}

bool NpzArchive::has(const std::string& key) const { return reader_at(key) != nullptr; }

NpyStream NpzArchive::open(const std::string& key) const {
  ZipReader at_array = reader_at(key);
  if (!at_array) throw InputError(fmt::format("it has no array {}; its arrays are {}", key, listed(keys_)));
  return {std::move(at_array), key};
}

}  // namespace graft
