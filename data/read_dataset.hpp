// Any data that graft reads, by its path. docs/formats.md gives the rules.
#pragma once

#include <filesystem>

#include "data/read_options.hpp"

namespace graft {

// The options' format, or else the path's. A pipe is a table of SMILES, and is not read here.
// Throws InputError, naming the path and what was looked for.
Format format_of(const std::filesystem::path& path, const ReadOptions& options);

// Throws InputError, naming the file. An option that means nothing to the format is refused.
Dataset read_dataset(const std::filesystem::path& path, const ReadOptions& options);

}  // namespace graft
