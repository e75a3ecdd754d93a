// Copies each graph's rows from the dataset into the batch, all arrays in one launch. A warp takes one
// array of one graph; where graphs can be large or rows wide, blockIdx.y cuts each into pieces.
#include <algorithm>

#include "kernels/cuda/operations.hpp"
#include "kernels/cuda/reductions.cuh"

namespace graft::cuda {
namespace {

constexpr int kNodesPerPiece = 64;
constexpr int kColumnsPerPiece = 16;
constexpr int kMaxPieces = 1024;
constexpr int kMostThreads = kWarp * kMaxGatheredArrays;

__global__ void __launch_bounds__(kMostThreads, kResidentBlocks* kBlockThreads / kMostThreads)
    gather_kernel(Gather op) {
  const int slot = blockIdx.x;
  if (blockIdx.y == 0 && threadIdx.x == 0 && threadIdx.y == 0)
    op.pair_offsets[slot] = op.slots[slot].first_pair;
  // Indexing the arguments at run time would copy them to local memory.
  GatheredArray array;
#pragma unroll
  for (unsigned i = 0; i < kMaxGatheredArrays; ++i)
    if (i == threadIdx.y) array = op.arrays[i];

  const GatheredRun run(op, array, slot);
#pragma unroll 4
  for (int64_t i = blockIdx.y * kWarp + threadIdx.x; i < run.size; i += gridDim.y * kWarp) {
    const bool flips = run.flipped != 0 && ((run.flipped >> (i % array.columns)) & 1) != 0;
    const unsigned word = i, columns = array.columns;
    const int64_t source = run.picks ? int64_t{run.picks[word / columns]} * columns + word % columns : i;
    run.to[i] = ((run.from ? run.from[source] : 0) + run.shift) ^ (flips ? kSignBit : 0);
  }
}

}  // namespace

void gather(Queue queue, const Gather& op) {
  int widest = kColumnsPerPiece;
  for (int i = 0; i < op.array_count; ++i) widest = std::max(widest, op.arrays[i].columns);
  const int pieces = std::clamp<int64_t>(
      ceil_div(int64_t{op.largest_graph} * widest, kNodesPerPiece * kColumnsPerPiece), 1, kMaxPieces);
  launch(queue.stream, gather_kernel,
         {dim3(op.graph_capacity + 1, pieces), dim3(kWarp, std::max(op.array_count, 1))}, op);
}

}  // namespace graft::cuda
