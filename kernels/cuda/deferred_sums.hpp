// Keeps the partial sums of many operations in an arena, and adds them all to their gradients in one
// launch. It does so early when the arena or that launch's argument list is full.
#pragma once

#include <vector>

#include "kernels/backend.hpp"
#include "kernels/cuda/queue.hpp"

namespace graft::cuda {

// gradient[column] += the sum over `count` rows of data[row * stride + column], for `size` columns.
struct ColumnSums {
  const float* data;
  float* gradient;
  int64_t stride;
  int64_t size;
  int count;
};

// What fits in the 4 KB of a kernel's arguments.
inline constexpr size_t kMaxColumnSums = 84;

// In one launch. Their gradients are either the same, and then added to in order, or disjoint.
void add_column_sums(cudaStream_t stream, std::vector<ColumnSums> list);

class DeferredSums {
 public:
  static size_t arena_bytes(const Workload& workload);

  // The arena is the queue's scratch memory.
  explicit DeferredSums(Queue arena) : arena_(arena), free_(arena) {}

  // Null where the arena has no room. Otherwise add() must follow.
  float* take(int64_t floats);
  bool holds(const float* data) const;
  // The sums of one take(), whose kernel has been launched.
  void add(const std::vector<ColumnSums>& sums);
  void flush();

 private:
  Queue arena_, free_;
  int unadded_ = 0;  // takes whose memory a flush must not free
  std::vector<ColumnSums> pending_;
};

}  // namespace graft::cuda
