// Four adjacent floats of a row that may end among them, or be misaligned. For kernels too large to
// instantiate once per pack width: `wide` is the host's finding that pack_width() is 4.
#pragma once

#include "kernels/cuda/pack.cuh"

namespace graft::cuda {

using Quad = Pack<4>;

// Of a row with `remaining` floats from `address` on; the rest are zero.
__device__ inline Quad load_quad(const float* address, int remaining, bool wide) {
  Quad quad{};
  if (wide) {
    if (remaining > 0) quad = load<4>(address);
  } else {
#pragma unroll
    for (int i = 0; i < 4; ++i)
      if (i < remaining) quad[i] = address[i];
  }
  return quad;
}

__device__ inline void store_quad(float* address, int remaining, bool wide, Quad quad) {
  if (wide) {
    if (remaining > 0) store(address, quad);
  } else {
#pragma unroll
    for (int i = 0; i < 4; ++i)
      if (i < remaining) address[i] = quad[i];
  }
}

}  // namespace graft::cuda
