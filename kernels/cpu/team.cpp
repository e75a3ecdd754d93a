#include "kernels/cpu/team.hpp"

#include <omp.h>

#include <atomic>
#include <stdexcept>

#ifdef __SSE3__
#include <pmmintrin.h>
#endif

namespace graft::cpu {
namespace {

constexpr const char* kOutOfScratch =
    "an operation is larger than the workload that the CPU backend reserved";

// Decayed moments and vanishing probabilities are denormal, which costs some x86 cores a hundredfold.
class FlushDenormals {
#ifdef __SSE3__
 public:
  FlushDenormals() { _mm_setcsr(saved_ | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON); }
  ~FlushDenormals() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
#endif
};

}  // namespace

float* Worker::take_floats(int64_t count) {
  float* taken = scratch_ + used_;
  used_ += round_up(count, kMaxLanes);
  if (used_ > capacity_) throw std::length_error(kOutOfScratch);
  return taken;
}

float* Worker::partial(float* total, int64_t size) {
  if (total == nullptr) return nullptr;
  float* part = take_floats(size);
  sums_.at(sum_count_++) = {total, part, size};
  if (index_ == 0) return total;
  std::fill_n(part, size, 0.0F);
  return part;
}

void Worker::add_partials() const {
  for (int s = 0; s < sum_count_; ++s) {
    const Range mine = share(sums_[s].size);
    float* __restrict total = sums_[s].total;
    for (int other = 1; other < count_; ++other) {
      const float* __restrict part = sums_[s].part + (other - index_) * capacity_;
      for (int64_t i = mine.begin; i < mine.end; ++i) total[i] += part[i];
    }
  }
}

size_t Team::bytes(ScratchSize size) const {
  return (threads_ * round_up(size.per_worker, kMaxLanes) + size.shared) * sizeof(float);
}

void Team::adopt(DeviceMemory memory, ScratchSize size) {
  memory_ = std::move(memory);
  size_ = {round_up(size.per_worker, kMaxLanes), size.shared};
}

float* Team::shared(int64_t count) const {
  if (count > size_.shared) throw std::length_error(kOutOfScratch);
  return reinterpret_cast<float*>(memory_.get()) + threads_ * size_.per_worker;
}

void Team::start(int64_t tasks, const void* work, void (*call)(const void*, Worker&)) const {
  auto* scratch = reinterpret_cast<float*>(memory_.get());
  if (tasks <= 1 || threads_ == 1) {
    [[maybe_unused]] const FlushDenormals flush;
    Worker worker(0, 1, scratch, size_.per_worker);
    call(work, worker);
    return;
  }
  std::atomic<bool> failed = false;
  // The whole team starts even for a few tasks: libgomp ends the threads that a region leaves out.
#pragma omp parallel num_threads(threads_)
  {
    [[maybe_unused]] const FlushDenormals flush;
    const int index = omp_get_thread_num();
    const int count = static_cast<int>(std::min<int64_t>(tasks, omp_get_num_threads()));
    Worker worker(index, count, scratch + index * size_.per_worker, size_.per_worker);
    try {
      if (index < count) call(work, worker);
    } catch (const std::length_error&) {
      failed = true;
    }
    // Idle threads cannot know whether there are partial sums, so with any of them all must meet.
    if (worker.sum_count_ > 0 || count < omp_get_num_threads()) {
#pragma omp barrier
      if (!failed) worker.add_partials();
    }
  }
  if (failed) throw std::length_error(kOutOfScratch);
}

}  // namespace graft::cpu
