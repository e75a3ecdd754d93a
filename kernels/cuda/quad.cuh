// Four adjacent floats of a row that may end among them, or be misaligned. For kernels too large to
// instantiate once per pack width: `wide` is the host's finding that pack_width() is 4.
#pragma once

#include "kernels/cuda/pack.cuh"

namespace graft::cuda {

using Quad = Pack<4>;

// Reads row[column] onwards, with zeros from `width` on.
__device__ inline Quad load_quad(const float* row, int column, int width, bool wide) {
  Quad quad{};
  if (wide) {
    if (column < width) quad = load<4>(row + column);
  } else {
#pragma unroll
    for (int i = 0; i < 4; ++i)
      if (column + i < width) quad[i] = row[column + i];
  }
  return quad;
}

__device__ inline void store_quad(float* row, int column, int width, bool wide, Quad quad) {
  if (wide) {
    if (column < width) store(row + column, quad);
  } else {
#pragma unroll
    for (int i = 0; i < 4; ++i)
      if (column + i < width) row[column + i] = quad[i];
  }
}

}  // namespace graft::cuda
