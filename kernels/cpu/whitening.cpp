// The two parts of whitening a matrix that are not products. They run once a layer and a step.
#include "kernels/cpu/operations.hpp"

namespace graft::cpu {

void CpuBackend::center(const Centering& op) {
  const int64_t rows = *op.rows.count;
  team_.run(std::min<int64_t>(rows / kRowsPerTask, op.width / kMaxLanes), [&](Worker& worker) {
    const Range columns = worker.share(op.width);
    const int64_t count = columns.size();
    auto* __restrict sums = worker.take<double>(count);
    std::fill_n(sums, count, 0.0);
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t i = 0; i < count; ++i) sums[i] += op.input[row * op.width + columns.begin + i];
    }
    auto* __restrict means = worker.take(count);
    for (int64_t i = 0; i < count; ++i) means[i] = static_cast<float>(sums[i] / static_cast<double>(rows));
    for (int64_t at = columns.begin; at < rows * op.width; at += op.width) {
      for (int64_t i = 0; i < count; ++i) op.output[at + i] = op.input[at + i] - means[i];
    }
  });
}

void CpuBackend::start_inverse(const InverseStart& op) {
  float trace = 0;
  for (int64_t i = 0; i < op.width; ++i) trace += op.gram[i * op.width + i];
  *op.count = op.width;
  team_.run_over_rows(op.width, [&](Worker& worker) {
    const Range rows = worker.share(op.width);
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      for (int column = 0; column < op.width; ++column) op.set(row, column, trace);
    }
  });
}

}  // namespace graft::cpu
