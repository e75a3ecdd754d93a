// A file is a header and then the rows, as they lie in memory. On a platform with another byte order or
// string hash it is merely not found.
#include "data/encodings/encoding_cache.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "data/atomic_file.hpp"

namespace graft {
namespace {

constexpr uint64_t kVersion = 1;  // raise it with any change to the values that are computed

struct Header {
  uint64_t version, structure, exact, checksum;

  bool operator==(const Header&) const = default;
};

template <class T>
std::string_view bytes_of(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

template <class T>
uint64_t hash_of(std::span<const T> values) {
  return std::hash<std::string_view>()(bytes_of(values));
}

Header header_for(uint64_t structure, std::span<const float> rows, bool exact) {
  return {kVersion, structure, exact, hash_of(rows) + exact};
}

}  // namespace

EncodingCache::EncodingCache(const std::filesystem::path& folder, std::string_view encoding,
                             const GraphView& graph)
    : structure_(3 * hash_of(graph.incoming.row_offsets) + hash_of(graph.incoming.neighbours)),
      path_(folder / fmt::format("{:016x}.{}", structure_, encoding)) {}

EncodingCache::Found EncodingCache::read(std::span<float> rows) const {
  std::error_code error;
  if (!std::filesystem::exists(path_, error)) return Found::nothing;
  Header header{};
  if (std::filesystem::file_size(path_, error) != sizeof header + rows.size_bytes()) return Found::unusable;
  std::ifstream file(path_, std::ios::binary);
  file.read(reinterpret_cast<char*>(&header), sizeof header);
  file.read(reinterpret_cast<char*>(rows.data()), static_cast<std::streamsize>(rows.size_bytes()));
  if (file && header == header_for(structure_, rows, header.exact))
    return header.exact ? Found::exact : Found::approximate;
  std::ranges::fill(rows, 0);
  return Found::unusable;
}

void EncodingCache::write(std::span<const float> rows, bool exact) const {
  std::filesystem::create_directories(path_.parent_path());
  const Header header = header_for(structure_, rows, exact);
  AtomicFile file(path_);
  file.write(bytes_of(std::span(&header, 1)));
  file.write(bytes_of(rows));
  file.commit();
}

}  // namespace graft
