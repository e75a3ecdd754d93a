// output[row] += the sum of value * table[column] over a sparse row's entries, a team per row.
// Backward is a scatter without atomics. A block keeps one tile of the table in shared memory, a thread to
// a column, for one slice of the rows. Its threads each find one row's entries within the tile, and then
// all add those rows in order.
#include "kernels/cuda/dropout.cuh"
#include "kernels/cuda/operations.hpp"
#include "kernels/cuda/teams.cuh"

namespace graft::cuda {
namespace {

constexpr int kScatterThreads = 64;
constexpr int kTileRows = 64;

struct Entries {
  int begin, end;
};

// Calls visit(column, value) for some of a row's entries, after dropout.
template <typename Visit>
__device__ void for_each_entry(const SparseProjection& op, int row, Entries entries, Visit visit) {
  const int first = op.input.spans[2 * row];
  for (int entry = entries.begin; entry < entries.end;) {
    const DropoutFactors factors(op.dropout, row, entry - first);
    const int end =
        entry + min(entries.end - entry, kDropoutDrawsPerBlock - (entry - first) % kDropoutDrawsPerBlock);
#pragma unroll 4
    for (; entry < end; ++entry)
      visit(op.input.columns[entry], op.input.values[entry] * factors[entry - first]);
  }
}

template <int V>
__global__ void __launch_bounds__(kBlockThreads) project_sparse_kernel(SparseProjection op) {
  float* output = op.output[blockIdx.z];
  write_row<V>(op.rows, op.width, output, [&](int row, int column) {
    const float* table = op.table[blockIdx.z] + column;
    Pack<V> sum = load<V>(output + int64_t{row} * op.width + column);
    for_each_entry(op, row, {op.input.spans[2 * row], op.input.spans[2 * row + 1]},
                   [&](int64_t feature, float value) { sum += value * load<V>(table + feature * op.width); });
    return sum;
  });
}

// The first entry whose column is at least `column`.
__device__ int first_from(const int32_t* columns, Entries entries, int column) {
  while (entries.begin < entries.end) {
    const int middle = entries.begin + (entries.end - entries.begin) / 2;
    if (columns[middle] < column) {
      entries.begin = middle + 1;
    } else {
      entries.end = middle;
    }
  }
  return entries.begin;
}

__device__ Entries entries_in_tile(const SparseRows& input, int row, int tile) {
  const int end = input.spans[2 * row + 1];
  const int first = first_from(input.columns, {input.spans[2 * row], end}, tile);
  return {first, first_from(input.columns, {first, first + min(end - first, kTileRows)}, tile + kTileRows)};
}

// The grid is tiles of the table's rows, tiles of its columns, and slices.
__global__ void __launch_bounds__(kScatterThreads)
    project_sparse_backward_kernel(SparseProjection op, const float* output_gradient, PartialSums partials) {
  const int tile = blockIdx.x * kTileRows, column = blockIdx.y * kScatterThreads + threadIdx.x;
  const int64_t count = *op.rows.count;
  const int begin = count * blockIdx.z / gridDim.z, end = count * (blockIdx.z + 1) / gridDim.z;
  auto* found = shared_memory<Entries>();
  float* sums = reinterpret_cast<float*>(found + kScatterThreads) + threadIdx.x;
  for (int i = 0; i < kTileRows; ++i) sums[i * kScatterThreads] = 0;

  for (int first = begin; first < end; first += kScatterThreads) {
    const int rows = min(kScatterThreads, end - first);
    if (static_cast<int>(threadIdx.x) < rows)
      found[threadIdx.x] = entries_in_tile(op.input, first + threadIdx.x, tile);
    __syncthreads();
    for (int i = 0; i < rows && column < op.width; ++i) {
      const Entries entries = found[i];
      if (entries.begin == entries.end) continue;
      const float gradient = output_gradient[int64_t{first + i} * op.width + column];
      for_each_entry(op, first + i, entries, [&](int feature, float value) {
        sums[(feature - tile) * kScatterThreads] += value * gradient;
      });
    }
    __syncthreads();
  }
  if (column >= op.width) return;
  float* table = partials.data + blockIdx.z * partials.size() + column;
  for (int i = 0; i < min(kTileRows, op.input.width - tile); ++i)
    table[int64_t{tile + i} * op.width] = sums[i * kScatterThreads];
}

}  // namespace

void project_sparse(Queue queue, const SparseProjection& op) {
  const int pack = pack_width(op.width, op.table, op.output);
  launch(queue.stream, pack == 4 ? project_sparse_kernel<4> : project_sparse_kernel<1>,
         by_rows(op.rows.capacity, op.width, pack, op.replicas), op);
}

void project_sparse_backward(Queue queue, const SparseProjection& op, const float* output_gradient,
                             float* table_gradient) {
  const int64_t table_size = int64_t{op.input.width} * op.width;
  if (table_size == 0 || op.rows.capacity == 0) return;
  const int slices =
      std::min<int>(ceil_div(op.rows.capacity, kScatterThreads), most_partial_tables(table_size));
  PartialSums partials{.count = slices, .first = {table_gradient, table_size}};
  partials.data = take_partial_sums(queue, partials);
  const dim3 grid(ceil_div(op.input.width, kTileRows), ceil_div(op.width, kScatterThreads), slices);
  const size_t shared_bytes = kScatterThreads * (sizeof(Entries) + sizeof(float) * kTileRows);
  launch(queue.stream, project_sparse_backward_kernel, {grid, dim3(kScatterThreads), shared_bytes}, op,
         output_gradient, partials);
  add_partial_sums(queue, partials);
}

}  // namespace graft::cuda
