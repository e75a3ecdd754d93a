// One graph from a user's own text files, and a split from a file of row numbers.
// All throw InputError, naming the file.
#pragma once

#include <filesystem>
#include <optional>

#include "data/read_options.hpp"

namespace graft {

// Format::node_table or Format::edge_list, or nothing for any other path, such as a table of SMILES.
// It looks only into regular files, so a pipe keeps all its bytes.
std::optional<Format> table_format(const std::filesystem::path& path, const ReadOptions& options);

// `path` is the table, or a folder that holds it and its edge list.
Dataset read_node_table(const std::filesystem::path& path, const ReadOptions& options);

// The nodes are those that the edges name. They have no labels.
Dataset read_bare_edges(const std::filesystem::path& path, const ReadOptions& options);

// Replaces the dataset's given splits with the one in `path`, whose columns train, valid and test hold
// example numbers from 0. For a table these count its data rows, the skipped ones too.
void apply_split_file(const std::filesystem::path& path, Dataset& dataset);

}  // namespace graft
