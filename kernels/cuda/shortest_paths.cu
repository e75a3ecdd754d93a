// Hops between all pairs, by breadth-first search from 32 sources at once. A block takes 32 sources of
// one graph and keeps a word per node, with a bit for each source that has reached it. Each level ORs
// in the neighbours' words. The words are in shared memory, or in scratch where a graph is too large.
#include <algorithm>

#include "kernels/cuda/operations.hpp"
#include "kernels/cuda/reductions.cuh"

namespace graft::cuda {
namespace {

constexpr int kSources = 32;
constexpr int kWordsPerNode = 2;  // this level's and the next's
constexpr int kLargestInShared = size_t{48} * 1024 / (kWordsPerNode * sizeof(uint32_t));
constexpr int kBlocksInShared = 1 << 16;
constexpr int kBlocksInScratch = 256;
constexpr int kSmallGraphThreads = 64;

// `rows` is the distance matrix from the row of the first source on.
__device__ void write_distances(uint8_t* rows, int n, int node, uint32_t sources, int hops) {
  for (; sources != 0; sources &= sources - 1) rows[int64_t{__ffs(sources) - 1} * n + node] = hops;
}

__device__ void search(const PackedGraphs& graphs, int graph, int first_source, uint32_t* words,
                       uint8_t* distance) {
  const int first = graphs.node_offsets[graph], n = graphs.node_offsets[graph + 1] - first;
  if (first_source >= n) return;
  const int sources = min(kSources, n - first_source);
  const uint32_t everyone = 0xFFFFFFFFU >> (kSources - sources);
  const int32_t* row_offsets = graphs.undirected.row_offsets + first;
  uint8_t* rows = distance + graphs.pair_offsets[graph] + int64_t{first_source} * n;
  uint32_t *reached = words, *next = words + n;

  for (int node = threadIdx.x; node < n; node += blockDim.x) {
    const int source = node - first_source;
    reached[node] = source >= 0 && source < sources ? 1U << source : 0U;
    write_distances(rows, n, node, reached[node], 0);
  }
  __syncthreads();

  bool spreading = true;
  for (int hops = 1; spreading; hops = min(hops + 1, kFarthest)) {
    bool grew = false;
    for (int node = threadIdx.x; node < n; node += blockDim.x) {
      const uint32_t before = reached[node];
      uint32_t after = before;
      if (before != everyone)
        for (int edge = row_offsets[node], end = row_offsets[node + 1]; edge < end; ++edge)
          after |= reached[graphs.undirected.neighbours[edge] - first];
      next[node] = after;
      write_distances(rows, n, node, after & ~before, hops);
      grew |= after != before;
    }
    spreading = __syncthreads_or(grew);
    uint32_t* spent = reached;
    reached = next;
    next = spent;
  }

  for (int node = threadIdx.x; node < n; node += blockDim.x)
    write_distances(rows, n, node, everyone & ~reached[node], kUnreachable);
  __syncthreads();  // the next search lays its words out differently
}

__global__ void __launch_bounds__(kBlockThreads)
    shortest_paths_kernel(PackedGraphs graphs, int searches_per_graph, uint32_t* scratch, uint8_t* distance) {
  uint32_t* words = scratch ? scratch + int64_t{blockIdx.x} * kWordsPerNode * graphs.largest_graph
                            : shared_memory<uint32_t>();
  const int64_t searches = int64_t{graphs.graphs.capacity} * searches_per_graph;  // tail graphs are empty
  for (int64_t i = blockIdx.x; i < searches; i += gridDim.x)
    search(graphs, i / searches_per_graph, i % searches_per_graph * kSources, words, distance);
}

int64_t scratch_words(int largest_graph) {
  return largest_graph > kLargestInShared ? int64_t{kBlocksInScratch} * kWordsPerNode * largest_graph : 0;
}

}  // namespace

void shortest_paths(Queue queue, const PackedGraphs& graphs, uint8_t* distance) {
  const int searches_per_graph = ceil_div(graphs.largest_graph, kSources);
  const int64_t words = scratch_words(graphs.largest_graph);
  uint32_t* scratch = words > 0 ? queue.take<uint32_t>(words) : nullptr;
  const int blocks = std::min<int64_t>(int64_t{graphs.graphs.capacity} * searches_per_graph,
                                       scratch ? kBlocksInScratch : kBlocksInShared);
  const int threads = graphs.largest_graph <= kBlockThreads ? kSmallGraphThreads : kBlockThreads;
  const size_t shared_bytes = scratch ? 0 : sizeof(uint32_t) * kWordsPerNode * graphs.largest_graph;
  launch(queue.stream, shortest_paths_kernel, {dim3(blocks), dim3(threads), shared_bytes}, graphs,
         searches_per_graph, scratch, distance);
}

size_t shortest_paths_scratch(const Workload& workload) {
  return scratch_for<uint32_t>(scratch_words(workload.largest_graph));
}

}  // namespace graft::cuda
