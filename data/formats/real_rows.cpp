#include "data/formats/real_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "data/input_error.hpp"
#include "data/limits.hpp"

namespace graft {
namespace {

constexpr int64_t kValuesToJudgeDensity = 1 << 20;

void check_stored(int64_t values) {
  if (values <= kMaxFeatureValues) return;
  throw InputError(fmt::format("the features take more than the limit of {} values", kMaxFeatureValues));
}

void add_nonzeros(std::span<const float> row, SparseMatrix& matrix) {
  for (int column = 0; column < std::ssize(row); ++column) {
    if (row[column] == 0) continue;
    matrix.columns.push_back(column);
    matrix.values.push_back(row[column]);
  }
}

void end_row(SparseMatrix& matrix) {
  check_stored(std::ssize(matrix.values));
  matrix.row_offsets.push_back(static_cast<int32_t>(matrix.values.size()));
}

}  // namespace

RealRows::RealRows(int64_t columns)
    : columns_(static_cast<int>(columns)), held_sparse_(columns >= kFewestSparseColumns) {
  if (columns < 0 || columns > kMaxSparseColumns) {
    throw InputError(
        fmt::format("there are {} feature columns, and the limit is {}", columns, kMaxSparseColumns));
  }
}

void RealRows::add(std::span<const float> row) {
  if (held_sparse_) {
    add_nonzeros(row, held_.sparse);
    return end_sparse_row();
  }
  check_stored(++rows_ * columns_);
  nonzeros_ += std::ssize(row) - std::ranges::count(row, 0.0f);
  held_.dense.insert(held_.dense.end(), row.begin(), row.end());
}

void RealRows::add(std::span<const int32_t> columns, std::span<const float> values) {
  if (held_sparse_) {
    for (size_t entry = 0; entry < values.size(); ++entry) {
      if (values[entry] == 0) continue;
      held_.sparse.columns.push_back(columns[entry]);
      held_.sparse.values.push_back(values[entry]);
    }
    return end_sparse_row();
  }
  const int64_t start = rows_++ * columns_;
  check_stored(start + columns_);
  nonzeros_ += std::ssize(values) - std::ranges::count(values, 0.0f);
  held_.dense.resize(start + columns_);
  for (size_t entry = 0; entry < values.size(); ++entry) held_.dense[start + columns[entry]] = values[entry];
}

// Past half full, the sparse form is the larger one.
void RealRows::end_sparse_row() {
  end_row(held_.sparse);
  ++rows_;
  nonzeros_ = std::ssize(held_.sparse.values);
  if (columns_ <= kMaxDenseColumns && nonzeros_ >= kValuesToJudgeDensity && 2 * nonzeros_ > rows_ * columns_)
    make_dense();
}

bool RealRows::suits_sparse() const {
  return columns_ > kMaxDenseColumns ||
         (columns_ >= kFewestSparseColumns && 8 * nonzeros_ <= rows_ * columns_);
}

void RealRows::make_dense() {
  check_stored(rows_ * columns_);
  const SparseMatrix sparse = std::exchange(held_.sparse, {});
  held_.dense.resize(rows_ * columns_);
  for (int64_t row = 0; row < rows_; ++row) {
    for (int entry = sparse.row_offsets[row]; entry < sparse.row_offsets[row + 1]; ++entry)
      held_.dense[row * columns_ + sparse.columns[entry]] = sparse.values[entry];
  }
  held_sparse_ = false;
}

void RealRows::make_sparse() {
  const std::vector<float> dense = std::exchange(held_.dense, {});
  for (int64_t row = 0; row < rows_; ++row) {
    add_nonzeros(std::span(dense).subspan(row * columns_, columns_), held_.sparse);
    end_row(held_.sparse);
  }
  held_sparse_ = true;
}

void RealRows::move_into(NodeFeatures& features, bool sparse) && {
  if (sparse && !held_sparse_) make_sparse();
  if (!sparse && held_sparse_) make_dense();
  features.dense = std::move(held_.dense);
  features.sparse = std::move(held_.sparse);
}

}  // namespace graft
