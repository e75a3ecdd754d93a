#include "tests/emulator/gemm.hpp"

#include <algorithm>
#include <vector>

namespace graft::emulator {
namespace {

constexpr int kTileRows = 8, kTileColumns = 8;

// `panel` holds the tile's rows of a, a column after another.
[[gnu::target_clones("avx2", "default")]] void multiply_tile(const Product& product, const float* panel,
                                                             int row, int column) {
  using Lanes = float __attribute__((vector_size(kTileRows * sizeof(float)), aligned(sizeof(float))));
  const float* b[kTileColumns];
  for (int j = 0; j < kTileColumns; ++j)
    b[j] = product.b.data + std::min(column + j, product.n - 1) * product.b.column_step;
  Lanes sums[kTileColumns] = {};
  for (int i = 0; i < product.k; ++i) {
    const Lanes a = reinterpret_cast<const Lanes*>(panel)[i];
#pragma GCC unroll kTileColumns
    for (int j = 0; j < kTileColumns; ++j) sums[j] += a * b[j][i * product.b.row_step];
  }
  for (int j = 0; j < std::min(kTileColumns, product.n - column); ++j) {
    float* c = product.c + (column + j) * product.c_leading + row;
    for (int i = 0; i < std::min(kTileRows, product.m - row); ++i)
      c[i] = product.alpha * sums[j][i] + (product.beta == 0 ? 0 : product.beta * c[i]);
  }
}

}  // namespace

void gemm(const Product& product) {
  std::vector<float> panel(static_cast<size_t>(product.k) * kTileRows);
  for (int row = 0; row < product.m; row += kTileRows) {
    for (int j = 0; j < product.k; ++j)
      for (int i = 0; i < std::min(kTileRows, product.m - row); ++i)
        panel[j * kTileRows + i] = product.a.data[(row + i) * product.a.row_step + j * product.a.column_step];
    for (int column = 0; column < product.n; column += kTileColumns)
      multiply_tile(product, panel.data(), row, column);
  }
}

}  // namespace graft::emulator
