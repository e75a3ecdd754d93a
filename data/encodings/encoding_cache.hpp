// A file for each encoding of each graph, found again by the graph's edges alone.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>

#include "data/graph_set.hpp"

namespace graft {

class EncodingCache {
 public:
  enum class Found { nothing, unusable, exact, approximate };

  EncodingCache(const std::filesystem::path& folder, std::string_view encoding, const GraphView& graph);

  const std::filesystem::path& path() const { return path_; }
  // Fills `rows`, which start as zeros, and stay so if the file is absent, damaged or of another version.
  Found read(std::span<float> rows) const;
  // Creates the folder. Throws std::runtime_error where that or the writing fails.
  void write(std::span<const float> rows, bool exact) const;

 private:
  uint64_t structure_;
  std::filesystem::path path_;
};

}  // namespace graft
