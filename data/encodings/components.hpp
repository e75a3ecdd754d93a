// The connected components of an undirected graph, as lists of its nodes. The graph is not copied.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/graph_set.hpp"

namespace graft {

// In the order of their first nodes. The graph must outlive this.
class Components {
 public:
  explicit Components(const AdjacencyView& undirected);

  int size() const { return static_cast<int>(starts_.size()) - 1; }
  std::span<const int32_t> nodes(int component) const;  // ascending
  int64_t entries(int component) const;
  Adjacency subgraph(int component) const;  // numbered by place in nodes()

 private:
  AdjacencyView graph_;
  std::vector<int32_t> starts_{0}, nodes_;
  std::vector<int32_t> places_;  // of each node in its component
};

}  // namespace graft
