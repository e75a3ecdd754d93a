// Output that appears whole or not at all: written beside its path, then renamed over it.
#pragma once

#include <cstdio>
#include <filesystem>
#include <string_view>

namespace graft {

// A symbolic link is followed. Devices, pipes and the standard streams are written in place.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);  // throws InputError where it cannot be created
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();  // discards what was not committed

  // Both throw std::system_error, as on a full disk. Neither may follow commit().
  void write(std::string_view bytes);
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::filesystem::path destination_, temporary_;  // empty when writing in place
  std::FILE* file_ = nullptr;
};

void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace graft
