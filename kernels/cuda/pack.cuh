// V adjacent floats that move in one instruction. Kernels are written once over V, and the host
// picks 4 where widths and addresses allow and 1 elsewhere.
#pragma once

#include <cstdint>

#include "kernels/cuda/launch.cuh"
#include "kernels/operands.hpp"

namespace graft::cuda {

template <int V>
struct alignas(V * sizeof(float)) Pack {
  float value[V];

  __device__ float& operator[](int i) { return value[i]; }
  __device__ float operator[](int i) const { return value[i]; }

  __device__ Pack& operator+=(const Pack& other) {
    for (int i = 0; i < V; ++i) value[i] += other[i];
    return *this;
  }
  __device__ friend Pack operator+(Pack left, const Pack& right) { return left += right; }
  __device__ friend Pack operator*(Pack left, const Pack& right) {
    for (int i = 0; i < V; ++i) left[i] *= right[i];
    return left;
  }
  __device__ friend Pack operator*(float factor, Pack pack) {
    for (int i = 0; i < V; ++i) pack[i] *= factor;
    return pack;
  }
  __device__ friend Pack operator-(Pack pack, float amount) {
    for (int i = 0; i < V; ++i) pack[i] -= amount;
    return pack;
  }
  __device__ float sum() const {
    float total = value[0];
    for (int i = 1; i < V; ++i) total += value[i];
    return total;
  }
};

template <int V>
__device__ Pack<V> load(const float* address) {
  return *reinterpret_cast<const Pack<V>*>(address);
}

template <int V>
__device__ void store(float* address, Pack<V> pack) {
  *reinterpret_cast<Pack<V>*>(address) = pack;
}

inline bool is_aligned(int floats, const float* address) {
  return reinterpret_cast<uintptr_t>(address) % (floats * sizeof(float)) == 0;
}

template <typename T>
bool is_aligned(int floats, const Replicated<T>& operand) {
  return is_aligned(floats, operand.data) && operand.stride % floats == 0;
}

// The V for rows of `width` floats in these operands, of which any may be null.
template <typename... Operands>
int pack_width(int width, const Operands&... operands) {
  return width % 4 == 0 && (is_aligned(4, operands) && ...) ? 4 : 1;
}

}  // namespace graft::cuda
