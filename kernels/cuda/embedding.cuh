// The table look-up that node and edge features share.
#pragma once

#include "kernels/cuda/pack.cuh"

namespace graft::cuda {

// The sum, over the codes of `row`, of one pack of a [codes.table_rows, width] table.
template <int V>
__device__ Pack<V> embedded(const Codes& codes, int row, const float* table, int width, int column) {
  Pack<V> sum{};
  const int32_t* own = codes.data + int64_t{row} * codes.columns;
#pragma unroll 3  // molecules have three columns for a bond and nine for an atom
  for (int i = 0; i < codes.columns; ++i) sum += load<V>(table + column + int64_t{own[i]} * width);
  return sum;
}

}  // namespace graft::cuda
