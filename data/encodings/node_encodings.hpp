// Positional encodings of nodes, computed once per graph on the host. docs/model.md defines them.
#pragma once

#include <vector>

#include "data/graph_set.hpp"

namespace graft {

inline constexpr int kLaplacianColumns = 8;
inline constexpr int kSingularPairs = 4;
inline constexpr int kSvdColumns = 2 * kSingularPairs;  // U's columns, then V's
inline constexpr int kWalkSteps = 16;

struct EncodingChoice {
  bool laplacian = false;
  bool svd = false;
  bool random_walk = false;
};

// A row for each node of a GraphSet; empty where not computed. In each eigenvector, and in the U of
// each singular pair, the first entry of largest magnitude is positive.
struct NodeEncodings {
  std::vector<float> laplacian;
  std::vector<float> svd;
  std::vector<float> random_walk;
};

// Computes those of the chosen encodings that `encodings` lacks. The bits do not depend on `threads`.
void add_encodings(const GraphSet& graphs, EncodingChoice choice, int threads, NodeEncodings& encodings);

}  // namespace graft
