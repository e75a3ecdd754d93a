#include "engine/safetensors.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <fstream>
#include <nlohmann/json.hpp>

#include "data/atomic_file.hpp"
#include "data/input_error.hpp"

namespace graft {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

constexpr uint64_t kMaxHeaderBytes = 100'000'000;  // the format's own limit
constexpr const char* kMetadataKey = "__metadata__";

std::vector<float> transposed(std::span<const float> matrix, int64_t rows, int64_t columns) {
  std::vector<float> result(matrix.size());
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column)
      result[column * rows + row] = matrix[row * columns + column];
  }
  return result;
}

}  // namespace

SafetensorsFile::SafetensorsFile(std::filesystem::path path) : path_(std::move(path)) {
  std::error_code error;
  const uint64_t file_size = std::filesystem::file_size(path_, error);
  if (error) refuse(error.message());
  std::ifstream file(path_, std::ios::binary);
  if (!file) refuse(std::generic_category().message(errno));
  uint64_t header_size = 0;
  file.read(reinterpret_cast<char*>(&header_size), sizeof header_size);
  if (!file || header_size > std::min(kMaxHeaderBytes, file_size - sizeof header_size)) {
    refuse("not a safetensors file, or one that was cut short");
  }
  std::string header(header_size, ' ');
  file.read(header.data(), std::ssize(header));
  try {
    parse_header(header, sizeof header_size + header_size, file_size);
  } catch (const nlohmann::json::exception&) {
    refuse("not a safetensors file, or one whose header is damaged");
  }
}

void SafetensorsFile::parse_header(const std::string& text, uint64_t data_start, uint64_t file_size) {
  const auto header = nlohmann::json::parse(text);
  for (const auto& [name, item] : header.items()) {
    if (name == kMetadataKey) {
      item.get_to(metadata_);
      continue;
    }
    const auto [begin, end] = item.at("data_offsets").get<std::pair<uint64_t, uint64_t>>();
    if (begin > end || end > file_size - data_start)
      refuse(fmt::format("the file ends before the tensor {} does", name));
    entries_[name] = {item.at("dtype"), item.at("shape"), data_start + begin, data_start + end};
  }
}

void SafetensorsFile::refuse(const std::string& reason) const {
  throw InputError(path_.string() + ": " + reason);
}

const std::string& SafetensorsFile::metadata(const std::string& key) const {
  if (!metadata_.contains(key)) refuse(fmt::format("it has no \"{}\" metadata", key));
  return metadata_.at(key);
}

const SafetensorsFile::Entry& SafetensorsFile::entry(const std::string& name) const {
  if (!entries_.contains(name)) refuse("it has no tensor " + name);
  return entries_.at(name);
}

size_t SafetensorsFile::count(const std::string& name, const char* type, size_t value_bytes) const {
  const Entry& found = entry(name);
  if (found.type != type) refuse(fmt::format("the tensor {} is {}, not {}", name, found.type, type));
  auto bytes = static_cast<double>(value_bytes);  // cannot overflow
  for (const int64_t extent : found.shape) bytes *= static_cast<double>(extent);
  if (bytes != static_cast<double>(found.end - found.begin))
    refuse(fmt::format("the tensor {} is damaged", name));
  return (found.end - found.begin) / value_bytes;
}

void SafetensorsFile::read(const Entry& entry, void* values) const {
  std::ifstream file(path_, std::ios::binary);
  file.seekg(static_cast<std::streamoff>(entry.begin));
  file.read(static_cast<char*>(values), static_cast<std::streamsize>(entry.end - entry.begin));
  if (!file) refuse("it could not be read");
}

std::vector<float> SafetensorsFile::flat(const ParameterLayout& layout, const std::string& prefix) const {
  // All is checked first, so that a damaged header cannot ask for more memory than the file has bytes.
  uint64_t bytes = 0;
  for (const auto& tensor : layout.tensors()) {
    const std::string name = prefix + tensor.name;
    if (shape(name) != tensor.shape)
      refuse(fmt::format("the tensor {} is {}, not {}", name, shape(name), tensor.shape));
    bytes += count(name, "F32", sizeof(float)) * sizeof(float);
  }
  if (bytes > std::filesystem::file_size(path_)) refuse("its tensors overlap");
  const auto stored =
      std::ranges::count_if(entries_, [&](const auto& item) { return item.first.starts_with(prefix); });
  if (stored != std::ssize(layout.tensors())) refuse("it has tensors that its model does not");
  std::vector<float> values(layout.size());
  for (const auto& tensor : layout.tensors()) {
    const auto own = std::span(values).subspan(tensor.offset, tensor.size);
    read(entry(prefix + tensor.name), own.data());
    if (tensor.transposed) std::ranges::copy(transposed(own, tensor.shape[0], tensor.shape[1]), own.begin());
  }
  return values;
}

void write_safetensors(const std::filesystem::path& path, const ParameterLayout& layout,
                       std::span<const float> values, const std::map<std::string, std::string>& metadata) {
  nlohmann::json items{{kMetadataKey, metadata}};
  for (const auto& tensor : layout.tensors()) {
    items[tensor.name] = {
        {"dtype", "F32"},
        {"shape", tensor.shape},
        {"data_offsets", {tensor.offset * sizeof(float), (tensor.offset + tensor.size) * sizeof(float)}}};
  }
  std::string header = items.dump();
  header.resize((header.size() + 7) / 8 * 8, ' ');
  const uint64_t header_size = header.size();
  AtomicFile file(path);
  file.write({reinterpret_cast<const char*>(&header_size), sizeof header_size});
  file.write(header);
  const auto write = [&](std::span<const float> floats) {
    file.write({reinterpret_cast<const char*>(floats.data()), floats.size_bytes()});
  };
  for (const auto& tensor : layout.tensors()) {
    const auto own = values.subspan(tensor.offset, tensor.size);
    tensor.transposed ? write(transposed(own, tensor.shape[1], tensor.shape[0])) : write(own);
  }
  file.commit();
}

}  // namespace graft
