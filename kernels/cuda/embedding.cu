// output[row] = the sum of the table rows that its codes name, a team per row.
// Backward is a scatter without atomics. A thread takes one column of one slice of the rows, and sums
// it into a private column of the table in shared memory; the slices' tables are then added up.
#include "kernels/cuda/embedding.cuh"

#include "kernels/cuda/operations.hpp"
#include "kernels/cuda/teams.cuh"

namespace graft::cuda {
namespace {

constexpr int kScatterThreads = 64;
constexpr int kTileRows = 64;  // of the table, in shared memory at a time
constexpr int kRowsAhead = 8;  // loaded before any is added, to overlap their latency
constexpr int kMaxSlices = 1024;
constexpr int kMaxGridY = 65535;
constexpr int64_t kPartialFloats = int64_t{1} << 21;  // large tables get fewer slices

template <int V>
__global__ void __launch_bounds__(kBlockThreads) embed_kernel(Embedding op) {
  write_row<V>(op.rows, op.width, op.output[blockIdx.z], [&](int row, int column) {
    return embedded<V>(op.codes, row, op.table[blockIdx.z], op.width, column);
  });
}

__global__ void __launch_bounds__(kScatterThreads)
    embed_backward_kernel(Embedding op, const float* output_gradient, PartialSums partials) {
  const int64_t thread = int64_t{blockIdx.x} * kScatterThreads + threadIdx.x;
  const int slice = thread / op.width, column = thread % op.width;
  if (slice >= partials.count) return;
  const int64_t count = *op.rows.count;
  const int begin = count * slice / partials.count, end = count * (slice + 1) / partials.count;
  const Codes& codes = op.codes;
  float* sums = shared_memory<float>() + threadIdx.x;

  for (int tile = blockIdx.y * kTileRows; tile < codes.table_rows; tile += gridDim.y * kTileRows) {
    const int tile_rows = min(kTileRows, codes.table_rows - tile);
    for (int i = 0; i < tile_rows; ++i) sums[i * kScatterThreads] = 0;
    for (int first = begin; first < end; first += kRowsAhead) {
      float values[kRowsAhead];
#pragma unroll
      for (int j = 0; j < kRowsAhead; ++j)
        values[j] = first + j < end ? output_gradient[int64_t{first + j} * op.width + column] : 0.0F;
      for (int feature = 0; feature < codes.columns; ++feature) {
        int places[kRowsAhead];
#pragma unroll
        for (int j = 0; j < kRowsAhead; ++j)
          places[j] = first + j < end ? codes.data[int64_t{first + j} * codes.columns + feature] - tile : -1;
#pragma unroll
        for (int j = 0; j < kRowsAhead; ++j)
          if (places[j] >= 0 && places[j] < tile_rows) sums[places[j] * kScatterThreads] += values[j];
      }
    }
    float* table = partials.data + slice * partials.size() + column;
    for (int i = 0; i < tile_rows; ++i) table[int64_t{tile + i} * op.width] = sums[i * kScatterThreads];
  }
}

int64_t partial_floats(int64_t table_size) {
  return std::min(kMaxSlices * table_size, std::max(kPartialFloats, table_size));
}

}  // namespace

void embed(Queue queue, const Embedding& op) {
  const int pack = pack_width(op.width, op.table, op.output);
  launch(queue.stream, pack == 4 ? embed_kernel<4> : embed_kernel<1>,
         by_rows(op.rows.capacity, op.width, pack, op.replicas), op);
}

void embed_backward(Queue queue, const Embedding& op, const float* output_gradient, float* table_gradient) {
  const int64_t table_size = int64_t{op.codes.table_rows} * op.width;
  if (op.codes.columns == 0 || table_size == 0 || op.rows.capacity == 0) return;
  const int slices = std::min<int>(ceil_div(op.rows.capacity, kRowsAhead), most_partial_tables(table_size));
  PartialSums partials{.count = slices, .first = {table_gradient, table_size}};
  partials.data = take_partial_sums(queue, partials);
  const dim3 grid(ceil_div(int64_t{slices} * op.width, kScatterThreads),
                  std::min<int64_t>(ceil_div(op.codes.table_rows, kTileRows), kMaxGridY));
  const size_t shared_bytes = sizeof(float) * kScatterThreads * std::min(op.codes.table_rows, kTileRows);
  launch(queue.stream, embed_backward_kernel, {grid, dim3(kScatterThreads), shared_bytes}, op,
         output_gradient, partials);
  add_partial_sums(queue, partials);
}

size_t embedding_scratch(int64_t table_size) { return scratch_for<float>(partial_floats(table_size)); }

int most_partial_tables(int64_t table_size) { return partial_floats(table_size) / table_size; }

void add_edge_table_gradient(Queue queue, const PackedGraphs& graphs, int width, const float* edge_gradient,
                             float* table_gradient) {
  // Tail rows are empty, so the last row offset is the number of edges.
  const Rows edges{graphs.edge_capacity, graphs.incoming.row_offsets + graphs.nodes.capacity};
  embed_backward(queue, {.rows = edges, .width = width, .codes = graphs.edge_codes}, edge_gradient,
                 table_gradient);
}

size_t edge_table_scratch(const Workload& workload, int width) {
  if (workload.edge_table_rows == 0) return 0;
  return scratch_for<float>(int64_t{workload.edges} * width) +
         embedding_scratch(int64_t{workload.edge_table_rows} * width);
}

}  // namespace graft::cuda
