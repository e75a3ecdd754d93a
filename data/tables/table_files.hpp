#pragma once

#include <filesystem>

#include "data/read_options.hpp"

namespace graft {

struct TableFiles {
  std::filesystem::path nodes, edges;
};

// From the folder that holds them, or from the table. Throws InputError unless there is just one of each.
TableFiles find_table_files(const std::filesystem::path& path, const ReadOptions& options);

// As LINQS names its tables, whose last column is the class.
bool is_linqs_table(const std::filesystem::path& path);

}  // namespace graft
