// Copies each graph's rows from the dataset into the batch. Threads share out the graphs.
#include "kernels/cpu/operations.hpp"

namespace graft::cpu {
namespace {

constexpr int kRowsAhead = 4;  // picked rows lie far apart

void copy_picked_rows(const GatheredRun run, int64_t columns) {
  const int64_t rows = run.size / columns;
  for (int64_t row = 0; row < rows; ++row) {
    if (row + kRowsAhead < rows) __builtin_prefetch(run.from + run.picks[row + kRowsAhead] * columns);
    const uint32_t* from = run.from + run.picks[row] * columns;
    for (int64_t i = 0; i < columns; ++i) run.to[row * columns + i] = from[i] + run.shift;
  }
}

void copy_run(const GatheredRun run, int columns) {
  if (run.from == nullptr) {
    std::fill_n(run.to, run.size, run.shift);
    return;
  }
  if (run.picks != nullptr) {
    copy_picked_rows(run, columns);
  } else {
    for (int64_t i = 0; i < run.size; ++i) run.to[i] = run.from[i] + run.shift;
  }
  for (int column = 0; run.flipped != 0 && column < columns; ++column) {
    if (((run.flipped >> column) & 1) == 0) continue;
    for (int64_t i = column; i < run.size; i += columns) run.to[i] ^= kSignBit;
  }
}

}  // namespace

void CpuBackend::gather(const Gather& op) {
  team_.run_over_rows(op.slots[op.graph_capacity].packed[Item::node], [&](Worker& worker) {
    const Range share = worker.share(op.graph_capacity + 1);
    for (auto slot = static_cast<int>(share.begin); slot < share.end; ++slot) {
      op.pair_offsets[slot] = op.slots[slot].first_pair;
      for (int i = 0; i < op.array_count; ++i) copy_run({op, op.arrays[i], slot}, op.arrays[i].columns);
    }
  });
}

}  // namespace graft::cpu
