// The most that is read. docs/limits.md lists these with the others.
#pragma once

#include <cstddef>
#include <cstdint>

namespace graft {

inline constexpr int64_t kMaxTextBytes = int64_t{8} << 30;  // of one file or array, once decompressed
inline constexpr int64_t kMaxNodes = 1 << 27;               // in a dataset
inline constexpr int64_t kMaxEdges = 1 << 29;               // as listed, before any reverse is added
inline constexpr int kMaxDenseColumns = 8192;
inline constexpr int kMaxSparseColumns = 1 << 20;
inline constexpr int64_t kMaxFeatureValues = (int64_t{1} << 31) - 1;  // real ones, as stored
inline constexpr int kMaxCategoryValues = 1 << 16;                    // of one categorical feature
inline constexpr int64_t kMaxLabels = 1 << 29;                        // rows times targets
inline constexpr int kMaxNumberedClasses = 4096;                      // in the graph formats
inline constexpr size_t kMostUnnamedEdgeColumns = 4;                  // two ends, a weight and a time

}  // namespace graft
