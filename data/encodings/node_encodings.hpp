// Positional encodings of nodes, computed once per graph on the host. docs/model.md defines them.
#pragma once

#include <filesystem>
#include <functional>
#include <string_view>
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

// Hears of long work, of the cache, and of whatever is not exact. Called on the caller's thread; may be
// empty.
using EncodingNote = std::function<void(std::string_view)>;

// Computes those of the chosen encodings that `encodings` lacks. The bits do not depend on `threads`.
void add_encodings(const GraphSet& graphs, EncodingChoice choice, int threads, NodeEncodings& encodings,
                   const EncodingNote& note = {});

// The same for node tasks on one large graph, except that `laplacian` is taken per connected component.
// Encodings that are slow to compute are kept in `cache_folder`, unless that is empty.
void add_whole_graph_encodings(const GraphSet& one_graph, EncodingChoice choice, int threads,
                               const std::filesystem::path& cache_folder, NodeEncodings& encodings,
                               const EncodingNote& note);

}  // namespace graft
