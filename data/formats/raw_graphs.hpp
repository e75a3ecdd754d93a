// Graphs as a reader finds them, and the cleaning and coding that all the graph formats share.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/read_options.hpp"

namespace graft {

// Real features, row by row. Wide rows that are mostly zero are never held densely.
// Throws InputError past the limits of data/limits.hpp.
class RealRows {
 public:
  explicit RealRows(int64_t columns = 0);

  void add(std::span<const float> row);
  void add(std::span<const int32_t> columns, std::span<const float> values);  // columns ascending

  int columns() const { return columns_; }
  int64_t rows() const { return rows_; }
  bool suits_sparse() const;
  void move_into(NodeFeatures& features, bool sparse) &&;

 private:
  int columns_;
  int64_t rows_ = 0;
  NodeFeatures held_;
};

// A categorical column, with its distinct values in any order.
struct RawCategory {
  Category category;
  std::vector<int32_t> codes;  // for each node or edge, a place in the values
};

struct RawGraphs {
  std::vector<int> sizes;            // each graph's nodes, at least one
  std::vector<int64_t> edge_counts;  // each graph's share of `edges`
  std::vector<Edge> edges;           // numbered within their graph, and in range; loops and repeats may occur
  std::vector<RawCategory> node_categories, edge_categories;
  RealRows reals;
  std::vector<RealColumn> real_columns;  // if they have names; already applied to `reals`
  bool directed = false;                 // the format's custom, which the options overrule
};

// Sets the dataset's graphs and features, and notes each count: self loops and repeats set aside, reverse
// edges added, values that the trained model never saw. Nodes without any feature get their degree as one.
// Throws InputError where the features are not of the kind that the trained model takes.
void build_graphs(RawGraphs raw, const ReadOptions& options, Dataset& dataset);

}  // namespace graft
