// One undirected graph from a text file, plain or gzipped, with two node numbers on a line.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "data/graph_set.hpp"

namespace graft {

// Nodes are renumbered from 0, in the order of their numbers in the file.
struct EdgeList {
  int nodes = 0;
  std::vector<Edge> edges;  // each pair of neighbours once
  std::vector<std::string> notes;
};

// Blanks, commas or semicolons separate. Headings, comments (# or %), an index and other columns,
// self loops and repeats are set aside, with a note. Throws InputError, naming the file, for any other line
// and past `most_edges` lines of edges.
EdgeList read_edge_list(const std::filesystem::path& path, int most_edges);

}  // namespace graft
