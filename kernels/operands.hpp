// The operands that all operations share. Every pointer is into the backend's own memory, and
// matrices are row-major with no padding. Only 4-byte alignment is promised.
#pragma once

#include <cstdint>
#include <type_traits>

#ifdef __CUDACC__
#define GRAFT_HOST_DEVICE __host__ __device__
#else
#define GRAFT_HOST_DEVICE
#endif

namespace graft {

// One array per replica, `stride` elements apart. A stride of 0 shares one array among all.
template <typename T>
struct Replicated {
  T* data = nullptr;
  int64_t stride = 0;

  // Null stays null, so an optional operand needs no test before it is indexed.
  GRAFT_HOST_DEVICE T* operator[](int replica) const { return data ? data + replica * stride : nullptr; }
  GRAFT_HOST_DEVICE explicit operator bool() const { return data != nullptr; }
  template <typename U>
    requires(std::is_same_v<U, const T> && !std::is_const_v<T>)
  GRAFT_HOST_DEVICE operator Replicated<U>() const {
    return {data, stride};
  }
};
using Input = Replicated<const float>;
using Output = Replicated<float>;

// A row count that a recorded step can vary. The host knows only `capacity`; the rows from `*count`
// up to it are the tail. In all its operations, a backend either never touches tails, or zeroes the tail of
// every float matrix that it writes. Matrices that come from the host have zero tails.
struct Rows {
  int capacity = 0;
  const int32_t* count = nullptr;
};

// fp16 allows a backend to round the factors of an operation's products to half precision, where one past
// 65504 becomes infinite. Sums, and all that is in memory, stay fp32.
enum class Precision { fp32, fp16 };

// What changes between steps, kept in the backend's memory so that a recorded step can replay.
struct StepState {
  uint32_t step = 0;  // from 0
  float learning_rate = 0;
  float probe_size = 0;
  float radius_share = 1;  // of an ascent's first length
};

// Names a stream of random draws; kernels/philox.hpp defines them. All replicas see the same draws.
struct RandomSite {
  uint64_t seed = 0;
  uint32_t site = 0;
  const StepState* state = nullptr;
};

struct Dropout {
  float rate = 0;  // at 0, `random` is not read
  RandomSite random;
  uint8_t* drawn = nullptr;  // optional, in an epilogue: what Backend::draw_dropout left in this step
};

// Categorical features, [rows, columns]. Each is a row of one table that all columns share.
struct Codes {
  const int32_t* data = nullptr;
  int columns = 0;
  int table_rows = 0;
};

// Rows hold node numbers of the whole batch, ascending. Tail rows are empty.
struct Csr {
  const int32_t* row_offsets = nullptr;  // [nodes.capacity + 1]
  const int32_t* neighbours = nullptr;
};

// Graphs with their nodes end to end. None has a self loop or a repeated edge. Tail graphs are empty;
// the others have at least one node.
struct PackedGraphs {
  Rows nodes;
  Rows graphs;
  int edge_capacity = 0;                    // no fewer than the directed edges
  int largest_graph = 0;                    // no graph has more nodes
  const int32_t* node_offsets = nullptr;    // [graphs.capacity + 1]
  const int64_t* pair_offsets = nullptr;    // [graphs.capacity + 1]: running sum of n * n
  const int32_t* node_graph = nullptr;      // [*nodes.count]
  Csr incoming;                             // row t lists the sources s of s->t; this order numbers the edges
  Csr outgoing;                             // row s lists the targets
  Csr undirected;                           // the union of the two
  const int32_t* outgoing_edges = nullptr;  // the edge number of each entry of `outgoing`
  Codes edge_codes;                         // a row per edge; may have no columns
};

}  // namespace graft
