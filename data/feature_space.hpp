// How a file's values became features. A checkpoint keeps it, so that other files are read the same way.
#pragma once

#include <string>
#include <vector>

#include "data/graph_set.hpp"

namespace graft {

// A value's code is its place here. One more code, the last, stands for any other value.
struct Category {
  std::string name;
  std::vector<std::string> values;

  bool operator==(const Category&) const = default;
};

// The feature is (value - mean) / scale.
struct RealColumn {
  std::string name;
  double mean = 0;
  double scale = 1;

  bool operator==(const RealColumn&) const = default;
};

// Molecules have OGB's fixed tables, and leave all of this empty.
struct FeatureSpace {
  std::vector<Category> node_categories, edge_categories;
  std::vector<RealColumn> real_columns;  // of a node table; other formats' are unnamed and used as they are
  bool directed = false;                 // otherwise an edge was given its reverse
  std::string id_column;                 // of a node table

  bool operator==(const FeatureSpace&) const = default;
};

// What a model was trained on.
struct TrainedFeatures {
  FeatureSchema schema;
  FeatureSpace space;
};

}  // namespace graft
