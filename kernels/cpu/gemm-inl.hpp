// One thread's matrix product, in register tiles. The right matrix is packed a panel of columns at a
// time. The left is read a broadcast element at a time, and in place unless it is transposed and wide.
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
// Longer rows, read down a column, fall into too few cache sets.
inline constexpr int kLongestRightInPlace = 128, kLongestLeftInPlace = 255;
inline constexpr int kPackedRows = 512;  // of the left matrix, at a time
inline constexpr int kRowsAhead = 8;     // of the right matrix, prefetched as it is packed

constexpr int64_t packed_left_size(int64_t rows) {
  return rows > kLongestLeftInPlace ? std::min<int64_t>(rows, kPackedRows) * kPanelDepth : 0;
}

// Into the second-level cache.
HWY_INLINE void prefetch_far(const float* address) { __builtin_prefetch(address, 0, 2); }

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
      for (int v = 0; v < kVectors; ++v) {
        sums[r][v] = panel.bias ? load(panel.bias, v) : zeros();
        prefetch_far(product.result + (first + r) * columns + panel.column + v * kLanes);
      }
    }
    const float* right = panel.right;
    const float* const end = right + panel.depth * right_step;
    const float* next_left = left[0] + kRows * product.left_row_stride;
    int64_t k = 0;
    do {
      prefetch_far(next_left);
      next_left += kRows;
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

// to[column, row] = from[row, column]. It takes a cache line's worth of rows at a time, to write whole lines.
inline void transpose(const float* from, int64_t from_stride, int64_t rows, int64_t columns, float* to,
                      int64_t to_stride) {
  const int64_t whole_rows = rows / 4 * 4, whole_columns = columns / 4 * 4;
  for (int64_t first = 0; first < whole_rows; first += kMaxLanes) {
    const int64_t end = std::min(first + kMaxLanes, whole_rows);
    for (int64_t column = 0; column < whole_columns; column += 4) {
      for (int64_t row = first; row < end; row += 4) {
        // In turn, the four rows that lie below these in the next pass.
        prefetch_far(from + (row + kMaxLanes + column / 4 % 4) * from_stride + column);
        transpose_quads(from + row * from_stride + column, from_stride, to + column * to_stride + row,
                        to_stride);
      }
    }
  }
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = row < whole_rows ? whole_columns : 0; column < columns; ++column)
      to[column * to_stride + row] = from[row * from_stride + column];
  }
}

// Points the panel at the right matrix from depth `k` on, through `packed` unless it can be read in place.
inline void prepare_right(const Product& product, int64_t k, Panel& panel, float* packed) {
  const int64_t columns = product.columns;
  panel.right = packed;
  panel.stride = round_up(panel.columns, kLanes);
  if (product.right_transposed) {
    for (int64_t row = 1; panel.columns < panel.stride && row <= panel.depth; ++row)
      kAll.store(zeros(), packed + row * panel.stride - kLanes);
    transpose(product.right + panel.column * product.depth + k, product.depth, panel.columns, panel.depth,
              packed, panel.stride);
    return;
  }
  const float* from = product.right + k * columns + panel.column;
  if (columns % kLanes == 0 && columns <= kLongestRightInPlace &&
      reinterpret_cast<uintptr_t>(from) % sizeof(Floats) == 0) {
    panel.right = from;
    panel.stride = columns;
    return;
  }
  for (int64_t row = 0; row < panel.depth; ++row, from += columns, packed += panel.stride) {
    for_each_vector(panel.columns, [=](int64_t i, auto lanes) GRAFT_INLINE {
      __builtin_prefetch(from + kRowsAhead * columns + i);
      kAll.store(lanes.load(from + i), packed + i);
    });
  }
}

template <int kVectors = kPanelVectors>
void multiply_any_panel(const Product& product, const Panel& panel) {
  if constexpr (kVectors > 1) {
    if (panel.columns <= (kVectors - 1) * kLanes) return multiply_any_panel<kVectors - 1>(product, panel);
  }
  multiply_panel<kVectors>(product, panel);
}

struct Packing {
  // `left_rows` bounds the rows of any product whose left matrix is transposed.
  Packing(Worker& worker, int64_t left_rows)
      : right(worker.take(kPanelDepth * kPanelVectors * kLanes)),
        left(worker.take(packed_left_size(left_rows))) {}

  float *right, *left;
};

// Over the depth from `k`, where `product.left` already points.
inline void multiply_panels(const Product& product, int64_t k, float* packed) {
  const int64_t vectors = divide_up(product.columns, kLanes);
  const int widest = kThirtyTwoRegisters && vectors % 4 == 0 ? 4 : kPanelVectors;
  const int64_t panel_columns = divide_up(vectors, divide_up(vectors, widest)) * kLanes;
  for (int64_t column = 0; column < product.columns; column += panel_columns) {
    Panel panel{.column = column,
                .columns = std::min(panel_columns, product.columns - column),
                .depth = std::min<int64_t>(kPanelDepth, product.depth - k),
                .left = product.left,
                .bias = product.bias && k == 0 ? product.bias + column : nullptr,
                .accumulate = product.accumulate || k > 0};
    prepare_right(product, k, panel, packed);
    multiply_any_panel(product, panel);
  }
}

inline void multiply(const Product& product, const Packing& packing) {
  for (int64_t k = 0; k < product.depth; k += kPanelDepth) {
    Product part = product;
    part.left += k * product.left_depth_stride;
    if (product.left_depth_stride <= kLongestLeftInPlace) {
      multiply_panels(part, k, packing.right);
      continue;
    }
    const float* left = part.left;
    const int64_t depth = std::min<int64_t>(kPanelDepth, product.depth - k);
    part.left = packing.left;
    part.left_row_stride = round_up(depth, kMaxLanes);
    part.left_depth_stride = 1;
    for (int64_t first = 0; first < product.rows; first += kPackedRows) {
      part.rows = std::min<int64_t>(kPackedRows, product.rows - first);
      part.result = product.result + first * product.columns;
      transpose(left + first, product.left_depth_stride, depth, part.rows, packing.left,
                part.left_row_stride);
      multiply_panels(part, k, packing.right);
    }
  }
}

}  // namespace graft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
