#include "kernels/cuda/staging.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/cuda/queue.hpp"

namespace graft::cuda {
namespace {

constexpr size_t kSmallestSlot = size_t{1} << 20;

// Copies start at aligned addresses.
size_t padded(size_t bytes) { return scratch_for<std::byte>(bytes); }

}  // namespace

Staging::Staging(cudaStream_t stream, size_t step_bytes)
    : stream_(stream), slot_bytes_(padded(std::max(step_bytes, kSmallestSlot))) {
  void* memory = nullptr;
  check(cudaMallocHost(&memory, kSlots * slot_bytes_), "allocating pinned host memory");
  memory_.reset(static_cast<std::byte*>(memory));
  for (Event& emptied : emptied_) emptied = make_event(cudaEventDisableTiming);
}

Staging::~Staging() { cudaStreamSynchronize(stream_); }

void Staging::upload(void* device, const void* host, size_t bytes) {
  for (size_t done = 0; done < bytes;) {
    if (used_ == slot_bytes_) next_slot();
    const size_t piece = std::min(bytes - done, slot_bytes_ - used_);
    std::byte* pinned = memory_.get() + slot_ * slot_bytes_ + used_;
    std::memcpy(pinned, static_cast<const std::byte*>(host) + done, piece);
    check(cudaMemcpyAsync(static_cast<std::byte*>(device) + done, pinned, piece, cudaMemcpyHostToDevice,
                          stream_),
          "uploading");
    used_ += padded(piece);
    done += piece;
  }
}

void Staging::next_slot() {
  check(cudaEventRecord(emptied_[slot_].get(), stream_), "uploading");
  slot_ = (slot_ + 1) % kSlots;
  used_ = 0;
  // An event that was never recorded counts as complete.
  check(cudaEventSynchronize(emptied_[slot_].get()), "waiting for an earlier upload");
}

}  // namespace graft::cuda
