// A graph's edges as they were listed, to sorted rows without self loops or repeats.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/graph_set.hpp"

namespace graft {

struct CleanEdges {
  Adjacency incoming;
  std::vector<int32_t> codes;  // a row per entry
};

// Counts what it changes, over all the graphs that it is given.
class EdgeCleaner {
 public:
  EdgeCleaner(bool directed, size_t code_columns, int threads)
      : directed_(directed), code_columns_(code_columns), threads_(threads) {}

  // `codes` has a row per edge. Of repeated edges the first is kept, and an added reverse has its codes.
  CleanEdges clean(int nodes, std::span<const Edge> edges, std::span<const int32_t> codes);

  void add_notes(std::vector<std::string>& notes) const;

 private:
  template <class Entry>
  CleanEdges merge(std::vector<int32_t> row_offsets, std::vector<Entry> entries,
                   std::span<const int32_t> codes);

  bool directed_;
  size_t code_columns_;
  int threads_;
  int64_t loops_ = 0, repeats_ = 0, conflicts_ = 0, reverses_ = 0;
};

}  // namespace graft
