#include "data/encodings/components.hpp"

#include <algorithm>

namespace graft {

Components::Components(const AdjacencyView& undirected) : graph_(undirected), places_(undirected.nodes()) {
  std::vector<bool> reached(graph_.nodes());
  nodes_.reserve(graph_.nodes());
  for (int root = 0; root < graph_.nodes(); ++root) {
    if (reached[root]) continue;
    const int first = starts_.back();
    reached[root] = true;
    nodes_.push_back(root);
    for (size_t next = first; next < nodes_.size(); ++next) {
      for (const int32_t neighbour : graph_.row(nodes_[next])) {
        if (!reached[neighbour]) nodes_.push_back(neighbour);
        reached[neighbour] = true;
      }
    }
    std::sort(nodes_.begin() + first, nodes_.end());
    starts_.push_back(static_cast<int32_t>(nodes_.size()));
    for (int place = first; place < starts_.back(); ++place) places_[nodes_[place]] = place - first;
  }
}

std::span<const int32_t> Components::nodes(int component) const {
  return std::span(nodes_).subspan(starts_[component], starts_[component + 1] - starts_[component]);
}

int64_t Components::entries(int component) const {
  int64_t sum = 0;
  for (const int32_t node : nodes(component)) sum += graph_.degree(node);
  return sum;
}

Adjacency Components::subgraph(int component) const {
  Adjacency result{{0}};
  for (const int32_t node : nodes(component)) {
    for (const int32_t neighbour : graph_.row(node)) result.neighbours.push_back(places_[neighbour]);
    result.row_offsets.push_back(static_cast<int32_t>(result.neighbours.size()));
  }
  return result;
}

}  // namespace graft
