#include "engine/memory_plan.hpp"

#include <fmt/format.h>

namespace graft {

void MemoryPlan::commit(Backend& backend, const Workload& workload) {
  const size_t needed = bytes_ + backend.scratch_bytes(workload), free = backend.free_bytes();
  const auto refusal = [&](std::string_view cause) {
    return DoesNotFit(
        fmt::format("this model and its largest batch need {:.2f} GB on the {} device, and {}; "
                    "use a smaller batch or a smaller model",
                    static_cast<double>(needed) / 1e9, backend.kind(), cause));
  };
  if (needed > free) throw refusal(fmt::format("{:.2f} GB are free", static_cast<double>(free) / 1e9));
  try {
    backend.reserve(workload);
    memory_ = backend.allocate(bytes_);
    committed_bytes_ = needed;
  } catch (const std::bad_alloc&) {
    throw refusal("it could not allocate them");
  }
}

}  // namespace graft
