// The safetensors container: a JSON header of names, types, shapes and offsets, then the raw values.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "engine/parameters.hpp"

namespace graft {

// Every method throws InputError, naming the file, where it does not hold what is asked for.
class SafetensorsFile {
 public:
  explicit SafetensorsFile(std::filesystem::path path);

  const std::string& metadata(const std::string& key) const;
  const std::vector<int64_t>& shape(const std::string& name) const { return entry(name).shape; }

  // T is float, int32_t or uint8_t.
  template <typename T>
  std::vector<T> values(const std::string& name) const {
    const char* type = std::is_same_v<T, float> ? "F32" : std::is_same_v<T, int32_t> ? "I32" : "U8";
    std::vector<T> values(count(name, type, sizeof(T)));
    read(entry(name), values.data());
    return values;
  }

  // The layout's tensors, each stored as prefix + name. The file may have no others with that prefix.
  std::vector<float> flat(const ParameterLayout& layout, const std::string& prefix = "") const;

  [[noreturn]] void refuse(const std::string& reason) const;

 private:
  struct Entry {
    std::string type;
    std::vector<int64_t> shape;
    uint64_t begin = 0, end = 0;  // in the file
  };

  void parse_header(const std::string& text, uint64_t data_start, uint64_t file_size);
  const Entry& entry(const std::string& name) const;
  size_t count(const std::string& name, const char* type, size_t value_bytes) const;
  void read(const Entry& entry, void* values) const;

  std::filesystem::path path_;
  std::map<std::string, std::string> metadata_;
  std::map<std::string, Entry> entries_;
};

void write_safetensors(const std::filesystem::path& path, const ParameterLayout& layout,
                       std::span<const float> values, const std::map<std::string, std::string>& metadata);

}  // namespace graft
