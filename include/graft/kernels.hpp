// graft's kernels on the caller's memory. Every pointer is into the memory of the context's device, and
// needs only its type's alignment. Matrices are row-major without padding, and outputs overlap nothing.
// Later releases may add fields at the end of a struct, and operations to the variant.
#pragma once

#include <cstddef>
#include <cstdint>
#include <variant>

#include "graft/error.hpp"

struct CUstream_st;  // a cudaStream_t points to one

namespace graft::kernels {

// A batch of graphs with their nodes end to end, numbered across the batch. Each has at least one node.
struct Graphs {
  int count = 0;
  int nodes = 0;
  const int32_t* node_offsets = nullptr;  // [count + 1], from 0 to `nodes`

  // No graph has more nodes. Aggregation can do without it, but on a GPU chooses its method by it, and takes
  // any size; the other operations take up to 32,768.
  int largest = 0;

  // Aggregation needs neither.
  const int64_t* pair_offsets = nullptr;  // [count + 1]: the running sum of each graph's nodes squared
  const int32_t* node_graph = nullptr;    // [nodes]: each node's graph
};

// Compressed sparse rows. Each row ascends, without a repeat, its own node or one of another graph.
struct Adjacency {
  const int32_t* row_offsets = nullptr;  // [nodes + 1]
  const int32_t* neighbours = nullptr;
};

// At a target t, over its edges s->t, with in() the in-degree:
enum class Aggregator {
  gin,   // x[t] + the sum of x[s]
  mean,  // the mean of x[s]; 0 without edges
  gcn,   // the sum, with s = t too, of x[s] / sqrt((in(s) + 1) (in(t) + 1))
};

struct Aggregation {
  Graphs graphs;
  Adjacency incoming;  // row t lists the sources s
  Aggregator aggregator = Aggregator::gin;
  int width = 0;                 // at most 8,192
  const float* input = nullptr;  // [nodes, width]
  float* output = nullptr;       // [nodes, width]
};

struct AggregationBackward {
  Aggregation forward;  // its input and output are not read
  Adjacency outgoing;   // row s lists the targets t; of an undirected graph, the same as `incoming`
  const float* output_gradient = nullptr;
  float* input_gradient = nullptr;  // added to
};

inline constexpr int kFarthest = 254;  // longer distances saturate here
inline constexpr int kUnreachable = 255;

// For nodes i and j, numbered within a graph g of n: distance[pair_offsets[g] + i * n + j] = their hops.
struct ShortestPaths {
  Graphs graphs;
  Adjacency edges;  // each listed both ways
  uint8_t* distance = nullptr;
};

// For 0 to 19 hops, for 20 and more, and for the unreachable.
inline constexpr int kDistanceBiasRows = 22;

// output = softmax(q k^T / sqrt(head_width) + bias) v, for each head and within each graph.
struct Attention {
  Graphs graphs;
  int heads = 0;               // at most 8,192
  int head_width = 0;          // at most 64
  const float* qkv = nullptr;  // [nodes, 3, heads, head_width]
  float* output = nullptr;     // [nodes, heads, head_width]
  float* saved = nullptr;      // [nodes, heads], for backward alone; null if there is to be none

  const uint8_t* distance = nullptr;     // from ShortestPaths; the next two need it
  const float* distance_bias = nullptr;  // optional: [kDistanceBiasRows, heads]
  int mask_hops = kUnreachable;          // keys at a greater distance are hidden

  // Lets a GPU's tensor cores take the products in fp16, which they do at a head width of 16 where the
  // matrices are aligned to 16 bytes.
  bool half_precision = false;
};

struct AttentionBackward {
  Attention forward;  // as it ran on this device, with its arrays unchanged since
  const float* output_gradient = nullptr;
  float* qkv_gradient = nullptr;            // overwritten
  float* distance_bias_gradient = nullptr;  // added to; needed with a bias
};

// Directions u_0, u_1, ... of standard normal draws. They follow from the seed and the step, are the same on
// every device but for rounding, and are never stored.
struct Directions {
  uint64_t seed = 0;
  uint32_t step = 0;
  float probe_size = 1e-3F;
  const uint32_t* step_offset = nullptr;  // optional: added to `step` at run time, so that replays can differ
};

// Probe 2k is center + probe_size * u_k, and probe 2k + 1 is center - probe_size * u_k.
struct Perturbation {
  Directions directions;
  int64_t size = 0;
  const float* center = nullptr;  // [size]
  int probes = 2;                 // at most 65,535
  float* output = nullptr;        // [probes, size]
  int first_probe = 0;
};

// gradient = the mean over k of u_k * (losses[2k] - losses[2k + 1]) / (2 * probe_size).
struct GradientEstimate {
  Directions directions;
  int64_t size = 0;
  int probes = 2;                  // even
  const double* losses = nullptr;  // [probes]
  float* gradient = nullptr;       // [size]
};

using Operation = std::variant<Aggregation, AggregationBackward, ShortestPaths, Attention, AttentionBackward,
                               Perturbation, GradientEstimate>;

enum class Device { cpu, cuda };

struct Context {
  Device device = Device::cpu;
  int threads = 1;                // on the CPU
  CUstream_st* stream = nullptr;  // on a GPU, which must be the thread's current one
  void* workspace = nullptr;      // holds nothing between calls; those that may overlap each need their own
  size_t workspace_bytes = 0;
};

// Reads the operation's numbers, and the context's device and threads. Pointers may still be null.
size_t workspace_size(const Operation& operation, const Context& context);

// On the CPU, returns when the work is done. On a GPU it only launches kernels on the stream, and neither
// allocates nor waits, so it can be captured. The same arguments and threads give the same bits.
// Throws InputError, before any work, for a number out of range, a missing pointer or too small a workspace.
// What the arrays hold is not checked, nor on a GPU that `largest` and a null `neighbours` agree with them.
void run(const Operation& operation, const Context& context);

}  // namespace graft::kernels
