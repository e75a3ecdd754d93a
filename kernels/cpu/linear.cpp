// A product and its epilogue. Each thread keeps the same rows from one operation to the next, so
// activations stay in its own cache, and adds its part of the weight's gradient from those rows.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/linear.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/epilogue-inl.hpp"
#include "kernels/cpu/gemm-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace graft::cpu::HWY_NAMESPACE {

void linear(const Linear& op, Worker& worker) {
  const Packing packing(worker, 0);
  const RowDropout dropout(worker, op.epilogue.dropout, op.out_width);
  for_each_piece(worker, op.replicas, *op.rows.count, [&](int replica, Range rows) {
    multiply({.rows = rows.size(),
              .columns = op.out_width,
              .depth = op.in_width,
              .left = op.input[replica] + rows.begin * op.in_width,
              .left_row_stride = op.in_width,
              .left_depth_stride = 1,
              .right = op.weight[replica],
              .right_transposed = true,
              .bias = op.epilogue.bias[replica],
              .accumulate = op.accumulate,
              .result = op.output[replica] + rows.begin * op.out_width},
             packing);
    apply_epilogue(op.epilogue, dropout, replica, rows, op.out_width, op.output[replica]);
  });
}

void linear_backward(const Linear& op, const LinearGradients& gradients, Worker& worker) {
  float* weight_gradient = worker.partial(gradients.weight, int64_t{op.out_width} * op.in_width);
  const EpilogueGradients parts = partial_gradients(worker, op.epilogue, gradients.epilogue, op.out_width);
  const Packing packing(worker, op.out_width);
  const Range rows = worker.share(*op.rows.count);
  const float* sum_gradient =
      epilogue_backward(worker, op.epilogue, parts, rows, op.out_width) + rows.begin * op.out_width;
  multiply({.rows = op.out_width,
            .columns = op.in_width,
            .depth = rows.size(),
            .left = sum_gradient,
            .left_row_stride = 1,
            .left_depth_stride = op.out_width,
            .right = op.input.data + rows.begin * op.in_width,
            .accumulate = true,
            .result = weight_gradient},
           packing);
  if (gradients.input == nullptr) return;
  multiply({.rows = rows.size(),
            .columns = op.in_width,
            .depth = op.out_width,
            .left = sum_gradient,
            .left_row_stride = op.out_width,
            .left_depth_stride = 1,
            .right = op.weight.data,
            .accumulate = gradients.accumulate_input,
            .result = gradients.input + rows.begin * op.in_width},
           packing);
}

}  // namespace graft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graft::cpu {

HWY_EXPORT(linear);
HWY_EXPORT(linear_backward);

ScratchSize linear_scratch(const Workload& workload) {
  constexpr int kWidestPanel = 5 * kMaxLanes;
  constexpr int kRows = 3 + HWY_NAMESPACE::kEpilogueRows;  // three partial sums, and dropout's draws
  return {.per_worker = workload.table_size + HWY_NAMESPACE::kPanelDepth * kWidestPanel +
                        HWY_NAMESPACE::packed_left_size(workload.width) +
                        kRows * (int64_t{workload.width} + kMaxLanes)};
}

void CpuBackend::linear(const Linear& op) {
  team_.run_over_rows(op.replicas * *op.rows.count, HWY_DYNAMIC_DISPATCH(linear), op);
}

void CpuBackend::linear_backward(const Linear& op, const LinearGradients& gradients) {
  team_.run_over_rows(*op.rows.count, HWY_DYNAMIC_DISPATCH(linear_backward), op, gradients);
}

}  // namespace graft::cpu
#endif
