#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "data/graph_set.hpp"
#include "data/tables/node_ids.hpp"

namespace graft {

// The edges between a table's nodes, as listed. Those that name another id are set aside, with a note.
// Throws InputError, naming the file, if they are most.
std::vector<Edge> read_node_edges(const std::filesystem::path& path, const NodeIds& ids,
                                  const std::string& id_column, std::vector<std::string>& notes);

}  // namespace graft
