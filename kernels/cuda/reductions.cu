// The last stage of every parameter gradient. A block takes a run of one gradient's columns, four to a
// lane. Its teams share out the rows of partial sums, and are narrower and more where those are many.
#include "kernels/cuda/reductions.cuh"

#include <algorithm>

#include "kernels/cuda/deferred_sums.hpp"
#include "kernels/cuda/quad.cuh"

namespace graft::cuda {
namespace {

constexpr int kRowsAhead = 8;    // loaded before any is added, to overlap their latency
constexpr int kFewestLanes = 8;  // of a team, which then reads whole cache lines

struct Job {
  const float* data;
  float* gradient;
  int64_t stride;
  int64_t size;
  int count;
  int end_block;  // jobs with the same gradient are adjacent, and share their blocks
  int lanes;
  bool wide;
};

struct Jobs {
  Job job[kMaxColumnSums];
  int count;
};
static_assert(sizeof(Jobs) <= 4096);

__global__ void __launch_bounds__(kBlockThreads, kResidentBlocks) add_column_sums_kernel(const Jobs jobs) {
  const int block = blockIdx.x;
  int first = 0;
  for (int last = jobs.count - 1; first < last;) {
    const int middle = (first + last) / 2;
    if (jobs.job[middle].end_block > block)
      last = middle;
    else
      first = middle + 1;
  }
  const int end_block = jobs.job[first].end_block, lanes = jobs.job[first].lanes;
  const int teams = kBlockThreads / lanes, team = threadIdx.x / lanes, column = threadIdx.x % lanes * 4;
  const int64_t start = int64_t{end_block - 1 - block} * lanes * 4;
  const int width = min(jobs.job[first].size - start, int64_t{lanes} * 4);

  Quad sum{};
  for (int index = first; index < jobs.count && jobs.job[index].end_block == end_block; ++index) {
    const Job job = jobs.job[index];
    for (int row = team; row < job.count; row += teams * kRowsAhead) {
      Quad terms[kRowsAhead];
#pragma unroll
      for (int i = 0; i < kRowsAhead; ++i) {
        const int own = row + i * teams;
        terms[i] = load_quad(job.data + own * job.stride + start + column,
                             own < job.count ? width - column : 0, job.wide);
      }
#pragma unroll
      for (const Quad& term : terms) sum += term;
    }
  }

  shared_memory<Quad>()[threadIdx.x] = sum;
  __syncthreads();
  const float* team_sums = shared_memory<float>();
  for (int own = threadIdx.x; own < width; own += kBlockThreads) {
    float total = 0;
    for (int other = 0; other < teams; ++other) total += team_sums[other * lanes * 4 + own];
    jobs.job[first].gradient[start + own] += total;
  }
}

int team_lanes(int rows) {
  int lanes = kBlockThreads;
  while (lanes > kFewestLanes && kBlockThreads / lanes * kRowsAhead < rows) lanes /= 2;
  return lanes;
}

}  // namespace

void add_column_sums(cudaStream_t stream, std::vector<ColumnSums> list) {
  // Gradients with the most rows come first, since their blocks run longest.
  const auto rows_of = [list](const ColumnSums& sums) {
    int rows = 0;
    for (const ColumnSums& other : list)
      rows = std::max(rows, other.gradient == sums.gradient ? other.count : 0);
    return rows;
  };
  std::stable_sort(list.begin(), list.end(), [&](const ColumnSums& first, const ColumnSums& second) {
    return std::pair(rows_of(second), first.gradient) < std::pair(rows_of(first), second.gradient);
  });
  Jobs jobs{};
  int blocks = 0;
  for (const ColumnSums& sums : list) {
    const int lanes = team_lanes(rows_of(sums));
    if (jobs.count == 0 || jobs.job[jobs.count - 1].gradient != sums.gradient)
      blocks += static_cast<int>(ceil_div(sums.size, lanes * 4));
    const bool wide = sums.size % 4 == 0 && sums.stride % 4 == 0 && is_aligned(4, sums.data);
    jobs.job[jobs.count++] = {sums.data,  sums.gradient, sums.stride, sums.size,
                              sums.count, blocks,        lanes,       wide};
  }
  launch(stream, add_column_sums_kernel, {dim3(blocks), kBlockThreads, kBlockThreads * sizeof(Quad)}, jobs);
}

float* take_partial_sums(Queue& queue, const PartialSums& partials) {
  const int64_t floats = partials.count * partials.size();
  float* deferred = queue.deferred ? queue.deferred->take(floats) : nullptr;
  return deferred ? deferred : queue.take<float>(floats);
}

void add_partial_sums(const Queue& queue, const PartialSums& partials) {
  if (partials.count == 0) return;
  std::vector<ColumnSums> list;
  const float* data = partials.data;
  for (const auto& [gradient, size] : {partials.first, partials.second, partials.third, partials.fourth}) {
    if (gradient && size > 0) list.push_back({data, gradient, partials.size(), size, partials.count});
    data += size;
  }
  if (queue.deferred && queue.deferred->holds(partials.data))
    queue.deferred->add(list);
  else
    add_column_sums(queue.stream, list);
}

}  // namespace graft::cuda
