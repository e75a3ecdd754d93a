// Graphs as a reader finds them, and the cleaning and coding that all the graph formats share.
#pragma once

#include <string>
#include <vector>

#include "data/formats/real_rows.hpp"
#include "data/read_options.hpp"

namespace graft {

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

// Whether build_graphs() made it. A table's own column of that name has words for values.
bool is_degree_stand_in(const Category& category);

// Throws InputError, saying what the model takes. `found` is what the data has, such as "molecules".
[[noreturn]] void refuse_for_model(const TrainedFeatures& trained, std::string_view found);

}  // namespace graft
