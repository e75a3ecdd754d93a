#include "kernels/cuda/deferred_sums.hpp"

#include <algorithm>
#include <utility>

namespace graft::cuda {
namespace {

// Enough for a whole step of the mini model on any card. Larger models flush a few times.
constexpr int64_t kArenaLimitFloats = int64_t{16} << 20;
constexpr int64_t kUsualPartialSums = 256, kFewestRowsPerPartialSum = 8;
constexpr int64_t kPaddingFloats = 1 << 14;

bool partly_overlap(const ColumnSums& first, const ColumnSums& second) {
  return (first.gradient != second.gradient || first.size != second.size) &&
         std::max(first.gradient, second.gradient) <
             std::min(first.gradient + first.size, second.gradient + second.size);
}

}  // namespace

size_t DeferredSums::arena_bytes(const Workload& workload) {
  if (workload.parameters == 0) return 0;
  const int64_t copies = std::min(kUsualPartialSums, ceil_div(workload.nodes, kFewestRowsPerPartialSum));
  return scratch_for<float>(std::min(kArenaLimitFloats, copies * workload.parameters + kPaddingFloats));
}

float* DeferredSums::take(int64_t floats) {
  const size_t bytes = scratch_for<float>(floats);
  if (bytes == 0 || bytes > arena_.scratch_bytes) return nullptr;
  if (bytes > free_.scratch_bytes) flush();
  if (bytes > free_.scratch_bytes) return nullptr;
  ++unadded_;
  return free_.take<float>(floats);
}

bool DeferredSums::holds(const float* data) const {
  const auto* address = reinterpret_cast<const std::byte*>(data);
  return address >= arena_.scratch && address < free_.scratch;
}

void DeferredSums::add(const std::vector<ColumnSums>& sums) {
  for (const ColumnSums& next : sums) {
    if (pending_.size() == kMaxColumnSums ||
        std::ranges::any_of(pending_, [&](const ColumnSums& held) { return partly_overlap(held, next); }))
      flush();
    pending_.push_back(next);
  }
  --unadded_;
}

void DeferredSums::flush() {
  add_column_sums(arena_.stream, std::exchange(pending_, {}));
  if (unadded_ == 0) free_ = arena_;
}

}  // namespace graft::cuda
