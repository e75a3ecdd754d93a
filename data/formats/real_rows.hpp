// Real-valued node features, gathered row by row.
#pragma once

#include <cstdint>
#include <span>

#include "data/graph_set.hpp"

namespace graft {

inline constexpr int kFewestSparseColumns = 128;

// Wide rows that are mostly zero are never held densely. Throws InputError past the limits of
// data/limits.hpp.
class RealRows {
 public:
  explicit RealRows(int64_t columns = 0);

  void add(std::span<const float> row);
  void add(std::span<const int32_t> columns, std::span<const float> values);  // columns ascending

  int columns() const { return columns_; }
  bool suits_sparse() const;
  void move_into(NodeFeatures& features, bool sparse) &&;

 private:
  void end_sparse_row();
  void make_dense();
  void make_sparse();

  int columns_;
  int64_t rows_ = 0, nonzeros_ = 0;
  bool held_sparse_;
  NodeFeatures held_;
};

}  // namespace graft
