// An epilogue with no product before it.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/epilogue.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/epilogue-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace graft::cpu::HWY_NAMESPACE {

void finish(const Finish& op, Worker& worker) {
  const int width = op.width;
  const RowDropout dropout(worker, op.epilogue.dropout, width);
  for_each_piece(worker, op.replicas, *op.rows.count, [&](int replica, Range rows) {
    const float *input = op.input[replica], *bias = op.epilogue.bias[replica];
    float* output = op.output[replica];
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      for_each_vector(width, [=](int64_t i, auto lanes) GRAFT_INLINE {
        const Floats z = lanes.load(input + row * width + i);
        lanes.store(bias ? z + lanes.load(bias + i) : z, output + row * width + i);
      });
    }
    apply_epilogue(op.epilogue, dropout, replica, rows, width, output);
  });
}

void finish_backward(const Finish& op, const EpilogueGradients& gradients, Worker& worker) {
  const EpilogueGradients parts = partial_gradients(worker, op.epilogue, gradients, op.width);
  epilogue_backward(worker, op.epilogue, parts, worker.share(*op.rows.count), op.width);
}

void draw_dropout(const DropoutDraws& op, Worker& worker) {
  const RowDropout dropout(worker, op.dropout, op.width);
  const Range rows = worker.share(*op.rows.count);
  for (int64_t first = rows.begin; first < rows.end; first += kEpilogueRows) {
    const Range few{first, std::min(rows.end, first + kEpilogueRows)};
    dropout.draw(few);
    for (int64_t row = first; row < few.end; ++row) {
      for (int column = 0; column < op.width; column += kLanes) {
        hn::StoreMaskBits(kFloats, dropout.factors(row - first, column) > zeros(),
                          bits_at(op.dropout.drawn, row, column, op.width));
      }
    }
  }
}

}  // namespace graft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graft::cpu {

HWY_EXPORT(finish);
HWY_EXPORT(finish_backward);
HWY_EXPORT(draw_dropout);

void CpuBackend::finish(const Finish& op) {
  team_.run_over_rows(op.replicas * *op.rows.count, HWY_DYNAMIC_DISPATCH(finish), op);
}

void CpuBackend::finish_backward(const Finish& op, const EpilogueGradients& gradients) {
  team_.run_over_rows(*op.rows.count, HWY_DYNAMIC_DISPATCH(finish_backward), op, gradients);
}

void CpuBackend::draw_dropout(const DropoutDraws& op) {
  team_.run_over_rows(*op.rows.count, HWY_DYNAMIC_DISPATCH(draw_dropout), op);
}

}  // namespace graft::cpu
#endif
