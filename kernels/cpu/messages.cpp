// Sums along bonds, a row at a time. Backward gathers too, so no two threads write one row.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/messages.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace graft::cpu::HWY_NAMESPACE {

// Rows of a matrix, summed a few at a time so that the sum stays in a register. Few atoms have more bonds.
class RowSum {
 public:
  RowSum(const float* matrix, int64_t width, float* sum) : matrix_(matrix), width_(width), sum_(sum) {}

  void operator()(int row) {
    if (count_ == kMostRows) flush();
    rows_[count_++] = matrix_ + row * width_;
  }

  void flush() {
    for_each_vector(width_, [&](int64_t i, auto lanes) GRAFT_INLINE {
      Floats sum = started_ ? lanes.load(sum_ + i) : zeros();
      for (int term = 0; term < count_; ++term) sum += lanes.load(rows_[term] + i);
      lanes.store(sum, sum_ + i);
    });
    count_ = 0;
    started_ = true;
  }

 private:
  static constexpr int kMostRows = 4;

  const float *matrix_, *rows_[kMostRows] = {};
  int64_t width_;
  float* sum_;
  int count_ = 0;
  bool started_ = false;
};

void pass_messages(const Messages& op, Worker& worker) {
  const int64_t width = op.width;
  for_each_piece(worker, op.replicas, *op.rows.count, [&](int replica, Range rows) {
    const float* input = op.input[replica];
    for (auto row = static_cast<int>(rows.begin); row < rows.end; ++row) {
      RowSum sum(input, width, op.sums[replica] + row * width);
      op.for_each_term(row, sum);
      sum.flush();
    }
    if (op.copy)
      std::copy_n(op.input.other[replica] + rows.begin * width, rows.size() * width,
                  op.copy[replica] + rows.begin * width);
  });
}

void pass_messages_backward(const Messages& op, const MessageGradients& gradients, Worker& worker) {
  const int64_t width = op.width;
  const Range rows = worker.share(*op.input_rows.count);
  for (auto row = static_cast<int>(rows.begin); row < rows.end; ++row) {
    RowSum sum(gradients.sums, width, gradients.input + row * width);
    op.for_each_use(row, sum);
    sum.flush();
  }
  if (op.copy)
    add_scaled(gradients.other + rows.begin * width, 1, gradients.copy + rows.begin * width,
               rows.size() * width);
}

}  // namespace graft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graft::cpu {

HWY_EXPORT(pass_messages);
HWY_EXPORT(pass_messages_backward);

void CpuBackend::pass_messages(const Messages& op) {
  team_.run_over_rows(op.replicas * *op.rows.count, HWY_DYNAMIC_DISPATCH(pass_messages), op);
}

void CpuBackend::pass_messages_backward(const Messages& op, const MessageGradients& gradients) {
  if (*op.rows.count > 0)
    team_.run_over_rows(*op.input_rows.count, HWY_DYNAMIC_DISPATCH(pass_messages_backward), op, gradients);
}

}  // namespace graft::cpu
#endif
