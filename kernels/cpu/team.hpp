// The threads of the CPU backend and their scratch memory. Work is shared out statically, and partial
// sums are added in worker order, so results depend on the thread count alone.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/backend.hpp"

namespace graft::cpu {

inline constexpr int kMaxLanes = 16;     // floats in the widest vector, and in a cache line
inline constexpr int kRowsPerTask = 32;  // fewer rows than this are not worth a thread

inline constexpr int kLargeGraph = 256;  // nodes from which several threads may share one graph

constexpr int64_t divide_up(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }
constexpr int64_t round_up(int64_t value, int64_t multiple) { return divide_up(value, multiple) * multiple; }

struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
};

class Worker {
 public:
  int index() const { return index_; }
  int count() const { return count_; }
  Range share(int64_t items) const { return {items * index_ / count_, items * (index_ + 1) / count_}; }

  // Private memory, aligned for vectors, until this run ends.
  template <typename T = float>
  T* take(int64_t count) {
    return reinterpret_cast<T*>(take_floats(divide_up(count * sizeof(T), sizeof(float))));
  }

  // Where this worker adds its part of `total`, or null for a null total. Every worker must ask for the
  // same totals in the same order, before it takes any memory.
  float* partial(float* total, int64_t size);

 private:
  friend class Team;
  struct Sum {
    float* total;
    float* part;
    int64_t size;
  };

  Worker(int index, int count, float* scratch, int64_t capacity)
      : index_(index), count_(count), scratch_(scratch), capacity_(capacity) {}
  float* take_floats(int64_t count);
  void add_partials() const;

  int index_, count_;
  float* scratch_;
  int64_t capacity_, used_ = 0;
  std::array<Sum, 4> sums_{};
  int sum_count_ = 0;
};

// In floats.
struct ScratchSize {
  int64_t per_worker = 0;
  int64_t shared = 0;
};

class Team {
 public:
  explicit Team(int threads) : threads_(threads) {}

  int threads() const { return threads_; }
  size_t bytes(ScratchSize size) const;
  void adopt(DeviceMemory memory, ScratchSize size);

  // Memory that all workers see, and that lasts from one run to the next.
  float* shared(int64_t count) const;

  // Calls kernel(arguments..., Worker&) on up to `tasks` threads, with denormal numbers taken as zero.
  void run(int64_t tasks, const auto& kernel, const auto&... arguments) const {
    const auto work = [&](Worker& worker) { kernel(arguments..., worker); };
    start(tasks, &work,
          [](const void* erased, Worker& worker) { (*static_cast<decltype(&work)>(erased))(worker); });
  }

  void run_over_rows(int64_t rows, const auto& kernel, const auto&... arguments) const {
    run(rows / kRowsPerTask, kernel, arguments...);
  }

 private:
  void start(int64_t tasks, const void* work, void (*call)(const void*, Worker&)) const;

  int threads_;
  ScratchSize size_;
  DeviceMemory memory_;
};

// Calls visit(replica, rows) for each piece of this worker's share of all the replicas' rows.
void for_each_piece(const Worker& worker, int replicas, int64_t rows, const auto& visit) {
  const Range share = worker.share(replicas * rows);
  for (int64_t at = share.begin; at < share.end;) {
    const int64_t replica = at / rows, end = std::min(share.end, (replica + 1) * rows);
    visit(static_cast<int>(replica), Range{at - replica * rows, end - replica * rows});
    at = end;
  }
}

// Calls visit(replica, graph, part) for this worker's share of work whose cost goes with a graph's pairs.
void for_each_graph_part(const Worker& worker, const PackedGraphs& graphs, int replicas, int parts,
                         const auto& visit) {
  constexpr int64_t kPairsPerNode = 16;  // what handling a node costs, in pairs
  const auto cost_before = [&](int graph) {
    return graphs.pair_offsets[graph] + kPairsPerNode * graphs.node_offsets[graph];
  };
  const int count = *graphs.graphs.count;
  const Range share = worker.share(cost_before(count) * parts * replicas);
  int64_t done = 0;
  for (int replica = 0; replica < replicas; ++replica) {
    for (int graph = 0; graph < count; ++graph) {
      const int64_t cost = cost_before(graph + 1) - cost_before(graph);
      for (int part = 0; part < parts; ++part, done += cost) {
        const int64_t middle = done + cost / 2;
        if (middle >= share.begin && middle < share.end) visit(replica, graph, part);
      }
    }
  }
}

}  // namespace graft::cpu
