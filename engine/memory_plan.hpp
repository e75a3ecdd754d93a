// Plan, then run: every buffer is asked for first, and all are then carved from one allocation.
#pragma once

#include "graft/error.hpp"
#include "kernels/backend.hpp"

namespace graft {

// Its address is known once the plan is committed. One that was never planned is null.
template <typename T>
class Buffer {
 public:
  Buffer() = default;

  T* data() const { return memory_ ? reinterpret_cast<T*>(memory_->get() + offset_) : nullptr; }
  Replicated<T> replicas() const { return {data(), stride_}; }

 private:
  friend class MemoryPlan;
  Buffer(const DeviceMemory* memory, size_t offset, int64_t stride)
      : memory_(memory), offset_(offset), stride_(stride) {}

  const DeviceMemory* memory_ = nullptr;
  size_t offset_ = 0;
  int64_t stride_ = 0;
};

class MemoryPlan {
 public:
  MemoryPlan() = default;
  MemoryPlan(const MemoryPlan&) = delete;  // buffers point at it
  MemoryPlan& operator=(const MemoryPlan&) = delete;

  template <typename T>
  Buffer<T> add(int64_t count, int replicas = 1) {
    // An odd number of units, so that buffers which are read together fall into different cache sets.
    const size_t stride = ((count * sizeof(T) + kAlignment - 1) / kAlignment | 1) * kAlignment;
    const Buffer<T> buffer(&memory_, bytes_, static_cast<int64_t>(stride / sizeof(T)));
    bytes_ += stride * replicas;
    return buffer;
  }

  // Allocates the buffers and the backend's scratch memory, or throws DoesNotFit.
  void commit(Backend& backend, const Workload& workload);
  size_t committed_bytes() const { return committed_bytes_; }  // with the scratch memory

 private:
  static constexpr size_t kAlignment = 256;

  size_t bytes_ = 0, committed_bytes_ = 0;
  DeviceMemory memory_;
};

}  // namespace graft
