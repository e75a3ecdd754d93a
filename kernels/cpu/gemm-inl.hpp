// One thread's matrix product, in register tiles. The right matrix is packed a panel of columns at a
// time; the left is read in place, a broadcast element at a time, so it may have any strides.
#if defined(GRAFT_CPU_GEMM_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef GRAFT_CPU_GEMM_INL
#undef GRAFT_CPU_GEMM_INL
#else
#define GRAFT_CPU_GEMM_INL
#endif

#include "kernels/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace graft::cpu::HWY_NAMESPACE {

inline constexpr bool kThirtyTwoRegisters = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64;
inline constexpr int kPanelVectors = kThirtyTwoRegisters ? 5 : 3;
inline constexpr int kPanelDepth = 512;

// result[row, column] (+)= bias[column] + the sum over k of left(row, k) * right(k, column).
struct Product {
  int64_t rows = 0, columns = 0, depth = 0;
  const float* left = nullptr;
  int64_t left_row_stride = 0, left_depth_stride = 0;
  const float* right = nullptr;  // [depth, columns], or its transpose
  bool right_transposed = false;
  const float* bias = nullptr;
  bool accumulate = false;
  float* result = nullptr;  // [rows, columns]
};

// Some columns of a product, over some of its depth.
struct Panel {
  int64_t column = 0, columns = 0, depth = 0;
  const float* left = nullptr;
  const float* right = nullptr;  // whole vectors, `stride` floats from one k to the next
  int64_t stride = 0;
  const float* bias = nullptr;
  bool accumulate = false;
};

template <int kVectors>
void multiply_panel(const Product& product, const Panel& panel) {
  constexpr int kRows = std::min(8, (kThirtyTwoRegisters ? 25 : 12) / kVectors);
  const FirstLanes last{static_cast<int>(panel.columns) - (kVectors - 1) * kLanes};
  const auto load = [=](const float* from, int v) GRAFT_INLINE {
    return v < kVectors - 1 || last.count == kLanes ? kAll.load(from + v * kLanes)
                                                    : last.load(from + v * kLanes);
  };
  const int64_t left_step = product.left_depth_stride, right_step = panel.stride;
  const int64_t rows = product.rows, columns = product.columns;
  const bool accumulate = panel.accumulate;
  for (int64_t first = 0; first < rows; first += kRows) {
    // Past the last row a tile computes that row again, and stores nothing.
    const float* left[kRows];
    Floats sums[kRows][kVectors];
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) {
      left[r] = panel.left + std::min(first + r, rows - 1) * product.left_row_stride;
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) sums[r][v] = panel.bias ? load(panel.bias, v) : zeros();
    }
    const float* right = panel.right;
    const float* const end = right + panel.depth * right_step;
    int64_t k = 0;
    do {
      Floats across[kVectors];
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) across[v] = kAll.load(right + v * kLanes);
#pragma GCC unroll 8
      for (int r = 0; r < kRows; ++r) {
        const Floats factor = splat(left[r][k]);
#pragma GCC unroll 8
        for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(factor, across[v], sums[r][v]);
      }
      k += left_step;
      right += right_step;
    } while (right != end);
    float* result = product.result + first * columns + panel.column;
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r, result += columns) {
      if (first + r >= rows) break;
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) {
        const Floats sum = accumulate ? sums[r][v] + load(result, v) : sums[r][v];
        if (v < kVectors - 1 || last.count == kLanes) {
          kAll.store(sum, result + v * kLanes);
        } else {
          last.store(sum, result + v * kLanes);
        }
      }
    }
  }
}

inline void pack_transposed(const float* from, int64_t from_stride, const Panel& panel, float* packed) {
  const int64_t stride = panel.stride, columns = panel.columns, depth = panel.depth;
  const int64_t whole_columns = columns / 4 * 4, whole_depth = depth / 4 * 4;
  for (int64_t column = 0; column < whole_columns; column += 4) {
    for (int64_t k = 0; k < whole_depth; k += 4) {
      transpose_quads(from + column * from_stride + k, from_stride, packed + k * stride + column, stride);
    }
  }
  for (int64_t k = 0; k < depth; ++k) {
    for (int64_t column = k < whole_depth ? whole_columns : 0; column < stride; ++column) {
      packed[k * stride + column] = column < columns ? from[column * from_stride + k] : 0;
    }
  }
}

// Points the panel at the right matrix from depth `k` on, through `packed` unless it can be read in place.
inline void prepare_right(const Product& product, int64_t k, Panel& panel, float* packed) {
  constexpr int kLongestInPlace = 128;  // longer rows fall into too few cache sets
  const int64_t columns = product.columns;
  panel.right = packed;
  panel.stride = round_up(panel.columns, kLanes);
  if (product.right_transposed) {
    pack_transposed(product.right + panel.column * product.depth + k, product.depth, panel, packed);
    return;
  }
  const float* from = product.right + k * columns + panel.column;
  if (columns % kLanes == 0 && columns <= kLongestInPlace &&
      reinterpret_cast<uintptr_t>(from) % sizeof(Floats) == 0) {
    panel.right = from;
    panel.stride = columns;
    return;
  }
  for (int64_t row = 0; row < panel.depth; ++row, from += columns, packed += panel.stride) {
    for_each_vector(panel.columns, [=](int64_t i, auto lanes)
                                       GRAFT_INLINE { kAll.store(lanes.load(from + i), packed + i); });
  }
}

template <int kVectors = kPanelVectors>
void multiply_any_panel(const Product& product, const Panel& panel) {
  if constexpr (kVectors > 1) {
    if (panel.columns <= (kVectors - 1) * kLanes) return multiply_any_panel<kVectors - 1>(product, panel);
  }
  multiply_panel<kVectors>(product, panel);
}

inline float* take_panel(Worker& worker) { return worker.take(kPanelDepth * kPanelVectors * kLanes); }

inline void multiply(const Product& product, float* packed) {
  const int64_t vectors = divide_up(product.columns, kLanes);
  const int64_t panel_columns = divide_up(vectors, divide_up(vectors, kPanelVectors)) * kLanes;
  for (int64_t k = 0; k < product.depth; k += kPanelDepth) {
    for (int64_t column = 0; column < product.columns; column += panel_columns) {
      Panel panel{.column = column,
                  .columns = std::min(panel_columns, product.columns - column),
                  .depth = std::min<int64_t>(kPanelDepth, product.depth - k),
                  .left = product.left + k * product.left_depth_stride,
                  .bias = product.bias && k == 0 ? product.bias + column : nullptr,
                  .accumulate = product.accumulate || k > 0};
      prepare_right(product, k, panel, packed);
      multiply_any_panel(product, panel);
    }
  }
}

}  // namespace graft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
