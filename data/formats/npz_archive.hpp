// The arrays in NumPy's .npz, a zip of .npy files. They are streamed, so that memory follows what the
// archive holds and not what it claims. Pickles are never read.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "data/formats/npy_header.hpp"

namespace graft {

using ZipReader = std::unique_ptr<void, int (*)(void*)>;  // it reads one member at a time

// One array's items, in order. It must not outlive its archive. InputErrors name the array, not the file.
class NpyStream {
 public:
  NpyStream(ZipReader at_array, std::string key);

  const NpyHeader& header() const { return header_; }
  int64_t size() const { return header_.items; }

  double next_number();
  int64_t next_whole(int64_t least, int64_t most);
  std::string next_text();  // as UTF-8

  [[noreturn]] void refuse(std::string_view cause) const;

 private:
  void read(void* destination, size_t bytes);
  const unsigned char* next_item();

  std::string key_;
  ZipReader file_;
  NpyHeader header_;
  std::vector<unsigned char> buffer_;
  size_t position_ = 0;
  int64_t items_given_ = 0;
};

// It may itself be gzipped. InputErrors leave naming the file to the caller.
class NpzArchive {
 public:
  explicit NpzArchive(const std::filesystem::path& path);

  const std::vector<std::string>& keys() const { return keys_; }
  bool has(const std::string& key) const;
  NpyStream open(const std::string& key) const;

 private:
  ZipReader reader() const;
  ZipReader reader_at(const std::string& key) const;  // null if there is no such array

  std::filesystem::path path_;
  std::string gunzipped_;
  std::vector<std::string> keys_;
};

}  // namespace graft
