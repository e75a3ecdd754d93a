// Uploads through a ring of pinned slots, so that the host need not wait for the copy. A slot is reused
// only once the device has read it, which also keeps the host from running far ahead.
#pragma once

#include <array>
#include <cstddef>

#include "kernels/cuda/handles.hpp"

namespace graft::cuda {

class Staging {
 public:
  // A slot holds a step's uploads, so the host waits only for work that is several steps old.
  Staging(cudaStream_t stream, size_t step_bytes);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  void upload(void* device, const void* host, size_t bytes);

 private:
  static constexpr int kSlots = 4;

  void next_slot();

  cudaStream_t stream_;
  size_t slot_bytes_;
  PinnedBytes memory_;
  std::array<Event, kSlots> emptied_;
  int slot_ = 0;
  size_t used_ = 0;
};

}  // namespace graft::cuda
