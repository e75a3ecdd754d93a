// Sums of table rows. Backward adds into a copy of the table's gradient per thread.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/embedding.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/embedding-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace graft::cpu::HWY_NAMESPACE {

void embed(const Embedding& op, Worker& worker) {
  const int width = op.width;
  for_each_piece(worker, op.replicas, *op.rows.count, [&](int replica, Range rows) {
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const EmbeddedRow embedded(op.codes, row, op.table[replica], width);
      float* output = op.output[replica] + row * width;
      for_each_vector(width, [=](int64_t i, auto lanes)
                                 GRAFT_INLINE { lanes.store(embedded.load(i, lanes), output + i); });
    }
  });
}

void embed_backward(const Embedding& op, const float* output_gradient, float* table_gradient,
                    Worker& worker) {
  const int width = op.width;
  float* table = worker.partial(table_gradient, int64_t{op.codes.table_rows} * width);
  const Range rows = worker.share(*op.rows.count);
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const EmbeddedRow embedded(op.codes, row, table, width);
    for_each_vector(width, [=](int64_t i, auto lanes) GRAFT_INLINE {
      embedded.add(lanes.load(output_gradient + row * width + i), i, lanes);
    });
  }
}

}  // namespace graft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graft::cpu {

HWY_EXPORT(embed);
HWY_EXPORT(embed_backward);

void CpuBackend::embed(const Embedding& op) {
  team_.run_over_rows(op.replicas * *op.rows.count, HWY_DYNAMIC_DISPATCH(embed), op);
}

void CpuBackend::embed_backward(const Embedding& op, const float* output_gradient, float* table_gradient) {
  team_.run_over_rows(*op.rows.count, HWY_DYNAMIC_DISPATCH(embed_backward), op, output_gradient,
                      table_gradient);
}

}  // namespace graft::cpu
#endif
