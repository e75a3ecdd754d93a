// What nvcc gives a .cu file, for the host compiler: qualifiers, thread indices, intrinsics and the
// launch. There are no floating-point atomics, since they would make sums depend on timing.
#pragma once

#include <cuda_runtime.h>
#include <math.h>

#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>

#include "tests/emulator/scheduler.hpp"

// The tag marks kernels in the symbol table, where kernel_coverage.cmake finds them.
#undef __global__
#define __global__ __attribute__((abi_tag("kernel"), noinline, used))

// Puts a one-byte no-op per thread before the kernel's entry, where a launch can count them. GCC 12
// crashes on a named constant here unless it is part of an expression.
#define __launch_bounds__(threads, ...) \
  __attribute__((patchable_function_entry((threads) + 0, (threads) + 0)))

// The toolkit's headers define these as nothing, which would give every thread a copy of its own.
#undef __shared__
#undef __constant__
#pragma GCC poison __shared__ __constant__

extern "C" const uint3 threadIdx, blockIdx, blockDim, gridDim;
inline constexpr int warpSize = graft::emulator::kWarpSize;

namespace graft::emulator {

template <typename T>
  requires(std::is_arithmetic_v<T>)
T shuffle(unsigned mask, T value, int source_lane, Site site) {
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = meet_in_warp(WarpCall::shuffle, mask, bits, source_lane, site);
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

inline int lane() {
  return static_cast<int>((threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % kWarpSize);
}

// Threads take turns, so an update is atomic as long as the checker is told that it is one.
template <std::integral T, typename Update>
  requires(sizeof(T) >= 4)
T update_atomically(T* address, Update update) {
  begin_atomic();
  const T old = *address;
  *address = static_cast<T>(update(old));
  end_atomic();
  return old;
}

}  // namespace graft::emulator

#define GRAFT_SITE graft::emulator::Site site = graft::emulator::Site::current()

inline int __syncthreads_count(int predicate, GRAFT_SITE) {
  return graft::emulator::meet_in_block(predicate != 0, site);
}
inline int __syncthreads_or(int predicate, GRAFT_SITE) { return __syncthreads_count(predicate, site) != 0; }
inline void __syncthreads(GRAFT_SITE) { __syncthreads_count(0, site); }

inline void __syncwarp(unsigned mask = ~0U, GRAFT_SITE) {
  graft::emulator::meet_in_warp(graft::emulator::WarpCall::sync, mask, 0, 0, site);
}
inline unsigned __ballot_sync(unsigned mask, int predicate, GRAFT_SITE) {
  return graft::emulator::meet_in_warp(graft::emulator::WarpCall::ballot, mask, predicate != 0, 0, site);
}
inline int __any_sync(unsigned mask, int predicate, GRAFT_SITE) {
  return __ballot_sync(mask, predicate, site) != 0;
}
inline int __all_sync(unsigned mask, int predicate, GRAFT_SITE) {
  return __ballot_sync(mask, predicate, site) == mask;
}

// `width` cuts the warp into groups. A lane whose source is out of reach keeps its own value.
template <typename T>
T __shfl_sync(unsigned mask, T value, int source, int width = warpSize, GRAFT_SITE) {
  return graft::emulator::shuffle(mask, value, (graft::emulator::lane() & -width) | (source & (width - 1)),
                                  site);
}
template <typename T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize, GRAFT_SITE) {
  const int lane = graft::emulator::lane(), source = lane - static_cast<int>(delta);
  return graft::emulator::shuffle(mask, value, source >= (lane & -width) ? source : lane, site);
}
template <typename T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize, GRAFT_SITE) {
  const int lane = graft::emulator::lane(), source = lane + static_cast<int>(delta);
  return graft::emulator::shuffle(mask, value, source <= (lane | (width - 1)) ? source : lane, site);
}
template <typename T>
T __shfl_xor_sync(unsigned mask, T value, int lane_mask, int width = warpSize, GRAFT_SITE) {
  const int lane = graft::emulator::lane(), source = lane ^ lane_mask;
  return graft::emulator::shuffle(mask, value, source <= (lane | (width - 1)) ? source : lane, site);
}

#undef GRAFT_SITE

template <typename T, typename U>
  requires(std::is_arithmetic_v<T> && std::is_arithmetic_v<U>)
std::common_type_t<T, U> min(T first, U second) {
  const std::common_type_t<T, U> a = first, b = second;
  return b < a || std::isnan(a) ? b : a;
}
template <typename T, typename U>
  requires(std::is_arithmetic_v<T> && std::is_arithmetic_v<U>)
std::common_type_t<T, U> max(T first, U second) {
  const std::common_type_t<T, U> a = first, b = second;
  return b > a || std::isnan(a) ? b : a;
}

template <std::integral T>
T atomicAdd(T* address, std::type_identity_t<T> value) {
  return graft::emulator::update_atomically(address, [=](T old) { return old + value; });
}
template <std::integral T>
T atomicOr(T* address, std::type_identity_t<T> value) {
  return graft::emulator::update_atomically(address, [=](T old) { return old | value; });
}
template <std::integral T>
T atomicMin(T* address, std::type_identity_t<T> value) {
  return graft::emulator::update_atomically(address, [=](T old) { return min(old, value); });
}
template <std::integral T>
T atomicMax(T* address, std::type_identity_t<T> value) {
  return graft::emulator::update_atomically(address, [=](T old) { return max(old, value); });
}

template <typename T>
T __ldg(const T* address) {
  return *address;
}

inline int __popc(unsigned bits) { return std::popcount(bits); }
inline int __float_as_int(float value) { return std::bit_cast<int>(value); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline float rsqrtf(float value) { return 1.0F / sqrtf(value); }

// A macro, because the C library declares this name for itself.
#define __expf expf
inline float __fdividef(float dividend, float divisor) { return dividend / divisor; }
