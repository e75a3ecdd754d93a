// The formats that researchers publish graphs in. docs/formats.md describes them.
#pragma once

#include <filesystem>
#include <optional>

#include "data/read_options.hpp"

namespace graft {

struct Location {
  Format format;
  std::filesystem::path root;  // what the format's reader takes
};

// Where `path` is a dataset in one of these formats, or a file or folder that plainly belongs to one.
// It goes by names alone, so it reads nothing from a pipe.
std::optional<Location> locate(const std::filesystem::path& path);

// Throws InputError, with the way out, if `path` is of a well-known kind that is not read.
void refuse_foreign(const std::filesystem::path& path);

// All throw InputError, naming the file.
Dataset read_npz(const std::filesystem::path& file, const ReadOptions& options);
Dataset read_geom_gcn(const std::filesystem::path& folder, const ReadOptions& options);
Dataset read_tu(const std::filesystem::path& indicator_file, const ReadOptions& options);
Dataset read_ogb(const std::filesystem::path& folder, const ReadOptions& options);

}  // namespace graft
