// Sparse rows times a table. Backward gives each thread its own rows of the table, so that the table's
// gradient is never copied, however wide the input.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/sparse_projection.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace graft::cpu::HWY_NAMESPACE {

// With `kVectors` sums in registers.
template <int kVectors>
HWY_INLINE void add_entries(const SparseRows& input, int64_t row, const float* table, int64_t width,
                            float* output, auto lanes) {
  Floats sums[kVectors];
  for (int i = 0; i < kVectors; ++i) sums[i] = lanes.load(output + i * kLanes);
  for (int entry = input.spans[2 * row]; entry < input.spans[2 * row + 1]; ++entry) {
    const Floats value = splat(input.values[entry]);
    const float* weights = table + input.columns[entry] * width;
    for (int i = 0; i < kVectors; ++i) sums[i] = hn::MulAdd(value, lanes.load(weights + i * kLanes), sums[i]);
  }
  for (int i = 0; i < kVectors; ++i) lanes.store(sums[i], output + i * kLanes);
}

void project_sparse(const SparseProjection& op, Worker& worker) {
  constexpr int kVectors = 4, kTile = kVectors * kLanes;
  const int64_t width = op.width, tiled = width / kTile * kTile;
  for_each_piece(worker, op.replicas, *op.rows.count, [&](int replica, Range rows) {
    const float* table = op.table[replica];
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      float* output = op.output[replica] + row * width;
      for (int64_t i = 0; i < tiled; i += kTile)
        add_entries<kVectors>(op.input, row, table + i, width, output + i, AllLanes{});
      for_each_vector(width - tiled, [&](int64_t i, auto lanes) GRAFT_INLINE {
        add_entries<1>(op.input, row, table + tiled + i, width, output + tiled + i, lanes);
      });
    }
  });
}

void project_sparse_backward(const SparseProjection& op, const float* output_gradient, float* table_gradient,
                             Worker& worker) {
  const SparseRows input = op.input;
  const Range own = worker.share(input.width);
  const int64_t width = op.width;
  for (int64_t row = 0; row < *op.rows.count; ++row) {
    const int32_t *begin = input.columns + input.spans[2 * row],
                  *end = input.columns + input.spans[2 * row + 1];
    for (const int32_t* column = std::lower_bound(begin, end, own.begin); column < end && *column < own.end;
         ++column) {
      add_scaled(table_gradient + *column * width, input.values[column - input.columns],
                 output_gradient + row * width, width);
    }
  }
}

}  // namespace graft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graft::cpu {

HWY_EXPORT(project_sparse);
HWY_EXPORT(project_sparse_backward);

void CpuBackend::project_sparse(const SparseProjection& op) {
  team_.run_over_rows(op.replicas * *op.rows.count, HWY_DYNAMIC_DISPATCH(project_sparse), op);
}

void CpuBackend::project_sparse_backward(const SparseProjection& op, const float* output_gradient,
                                         float* table_gradient) {
  team_.run_over_rows(*op.rows.count, HWY_DYNAMIC_DISPATCH(project_sparse_backward), op, output_gradient,
                      table_gradient);
}

}  // namespace graft::cpu
#endif
