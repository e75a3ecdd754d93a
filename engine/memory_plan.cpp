#include "engine/memory_plan.hpp"

#include <fmt/format.h>

namespace graft {

void MemoryPlan::commit(Backend& backend, const Workload& workload) {
  const size_t needed = bytes_ + backend.scratch_bytes(workload), free = backend.free_bytes();
  if (needed > free) {
    throw DoesNotFit(
        fmt::format("this model and its largest batch need {:.2f} GB on the {} device, and {:.2f} GB are "
                    "free; use a smaller "
                    "batch or a smaller model",
                    static_cast<double>(needed) / 1e9, backend.kind(), static_cast<double>(free) / 1e9));
  }
  backend.reserve(workload);
  memory_ = backend.allocate(bytes_);
}

}  // namespace graft
