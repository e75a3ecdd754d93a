#include "data/atomic_file.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <optional>
#include <random>
#include <system_error>
#include <utility>

#include "data/input_error.hpp"

namespace graft {
namespace {

namespace fs = std::filesystem;

// /dev/stdout leads to an ordinary file when output is redirected; replacing that would lose the rest of it.
std::optional<int> standard_stream(const struct stat& file) {
  for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat stream{};
    if (fstat(descriptor, &stream) == 0 && stream.st_dev == file.st_dev && stream.st_ino == file.st_ino) {
      return descriptor;
    }
  }
  return std::nullopt;
}

}  // namespace

AtomicFile::AtomicFile(fs::path path) : path_(std::move(path)) {
  struct stat existing{};
  const bool exists = stat(path_.c_str(), &existing) == 0;
  if (const auto stream = exists ? standard_stream(existing) : std::nullopt) {
    const int copy = dup(*stream);
    file_ = copy < 0 ? nullptr : fdopen(copy, "wb");
  } else if (exists && !S_ISREG(existing.st_mode)) {
    file_ = std::fopen(path_.c_str(), "wb");
  } else if (path_.has_filename()) {
    destination_ = exists ? fs::canonical(path_) : path_;
    temporary_ = destination_.parent_path() / fmt::format(".graft-{:08x}.partial", std::random_device()());
    file_ = std::fopen(temporary_.c_str(), "wbx");
    if (file_ && exists) fchmod(fileno(file_), existing.st_mode & ACCESSPERMS);
  }
  if (!file_) {
    const std::string cause = std::generic_category().message(errno);
    throw InputError(fmt::format("{}: cannot be written: {}", path_.string(), cause));
  }
}

AtomicFile::~AtomicFile() {
  if (file_) std::fclose(file_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_) != bytes.size()) fail();
}

void AtomicFile::commit() {
  const bool in_place = temporary_.empty();
  if (std::fflush(file_) != 0 || (!in_place && fsync(fileno(file_)) != 0)) fail();
  if (std::fclose(std::exchange(file_, nullptr)) != 0) fail();
  if (!in_place && std::rename(temporary_.c_str(), destination_.c_str()) != 0) fail();
  temporary_.clear();
}

void AtomicFile::fail() const {
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(), path_.string() + ": writing failed");
}

void write_file(const fs::path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

}  // namespace graft
