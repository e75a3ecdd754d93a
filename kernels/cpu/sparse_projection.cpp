// Sparse rows times a table. Backward gives each thread its own rows of the table, so that the table's
// gradient is never copied, however wide the input.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/sparse_projection.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.hpp"
#include "kernels/philox.hpp"

HWY_BEFORE_NAMESPACE();
namespace graft::cpu::HWY_NAMESPACE {

// Calls visit(column, value) for the row's entries from `begin` up to `end`, after dropout.
HWY_INLINE void for_each_entry(const SparseProjection& op, int64_t row, int begin, int end,
                               const auto& visit) {
  const SparseRows input = op.input;
  if (op.dropout.rate == 0) {
    for (int entry = begin; entry < end; ++entry) visit(input.columns[entry], input.values[entry]);
    return;
  }
  const uint32_t threshold = dropout_threshold(op.dropout.rate);
  const float scale = dropout_scale(op.dropout.rate);
  PhiloxBlock draws{};
  for (int entry = begin; entry < end; ++entry) {
    const int place = entry - input.spans[2 * row], draw = place % kDropoutDrawsPerBlock;
    if (entry == begin || draw == 0)
      draws = draw_block(op.dropout.random, row, place / kDropoutDrawsPerBlock);
    visit(input.columns[entry],
          input.values[entry] * scale * static_cast<float>(dropout_draw(draws, draw) >= threshold));
  }
}

// With `kVectors` sums in registers.
template <int kVectors>
HWY_INLINE void add_entries(const SparseProjection& op, int64_t row, const float* table, float* output,
                            auto lanes) {
  Floats sums[kVectors];
  for (int i = 0; i < kVectors; ++i) sums[i] = lanes.load(output + i * kLanes);
  for_each_entry(op, row, op.input.spans[2 * row], op.input.spans[2 * row + 1],
                 [&](int64_t column, float value) GRAFT_INLINE {
                   const float* weights = table + column * op.width;
                   for (int i = 0; i < kVectors; ++i)
                     sums[i] = hn::MulAdd(splat(value), lanes.load(weights + i * kLanes), sums[i]);
                 });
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
        add_entries<kVectors>(op, row, table + i, output + i, AllLanes{});
      for_each_vector(width - tiled, [&](int64_t i, auto lanes) GRAFT_INLINE {
        add_entries<1>(op, row, table + tiled + i, output + tiled + i, lanes);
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
    const auto first_from = [&](int64_t column) {
      const int32_t* columns = input.columns;
      return static_cast<int>(
          std::lower_bound(columns + input.spans[2 * row], columns + input.spans[2 * row + 1], column) -
          columns);
    };
    for_each_entry(op, row, first_from(own.begin), first_from(own.end),
                   [&](int64_t column, float value) GRAFT_INLINE {
                     add_scaled(table_gradient + column * width, value, output_gradient + row * width, width);
                   });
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
