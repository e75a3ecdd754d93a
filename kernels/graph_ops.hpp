// Operations over packed graphs. kernels/backend.hpp has the rules that all operations follow.
#pragma once

#include "kernels/operands.hpp"

namespace graft {

inline constexpr int kFarthest = 254;  // longer distances saturate here
inline constexpr int kUnreachable = 255;
inline constexpr int kProximityPowers = 3;

// For a graph g of n nodes, with `query` and `key` numbered within it:
//   distance[pair_offsets[g] + query * n + key]: hops over `undirected`
//   proximity[3 * pair_offsets[g] + ((k - 1) * n + query) * n + key]: P^k for k = 1..3,
//     where P = (D + I)^-1 (S + I), S is `undirected` and D its degrees
struct PairEncodings {
  uint8_t* distance = nullptr;
  float* proximity = nullptr;
};

inline constexpr int kLastDistanceRow = 20;  // of the distance table; the next row is for the unreachable
inline constexpr int kDistanceRows = kLastDistanceRow + 2;
inline constexpr int kProximityTerms = kProximityPowers + 1;  // P^0 is 1 at distance 0
inline constexpr int kNoMask = kUnreachable;
inline constexpr int kMaxHeadWidth = 64;
inline constexpr int kHalfHeadWidth = 16;  // the one width at which attention uses Precision::fp16

// The sum of whichever terms are present. All need distances, and `proximity_weights` proximities too.
// A backend may rely on the symmetries of true pair encodings, and read them transposed.
struct AttentionBias {
  PairEncodings pairs;
  Input distance_table;     // [kDistanceRows, heads]
  Input proximity_weights;  // [heads, kProximityTerms]
  Input edge_table;         // [edge_codes.table_rows, heads]: summed over the codes of an edge key->query
  int mask_hops = kNoMask;  // keys at a greater distance are hidden
};

// output = dropout(softmax(q k^T / sqrt(head_width) + bias)) v, per head and within each graph.
struct Attention {
  PackedGraphs graphs;
  int replicas = 1;
  int heads = 0;
  int head_width = 0;
  Input qkv;  // [nodes, 3, heads, head_width]
  AttentionBias bias;
  Dropout dropout;
  Output output;                   // [nodes, heads, head_width]; backward reads it
  float* saved_log_sum = nullptr;  // [nodes, heads]
  Precision precision = Precision::fp32;
};

struct AttentionGradients {
  const float* output = nullptr;  // given
  float* qkv = nullptr;
  float* distance_table = nullptr;
  float* proximity_weights = nullptr;
  float* edge_table = nullptr;
};

// At a target t, over its edges s->t, with in() the in-degree:
enum class Aggregator {
  gin,   // x[t] + sum of x[s]
  gine,  // x[t] + sum of relu(x[s] + the edge's rows of `edge_table`, if there is one)
  mean,  // mean of x[s]; 0 without edges
  gcn,   // sum, with s = t too, of x[s] / sqrt((in(s) + 1) (in(t) + 1))
};

struct Aggregation {
  PackedGraphs graphs;
  int replicas = 1;
  int width = 0;
  Aggregator aggregator = Aggregator::gin;
  Input input;
  Input edge_table;  // [edge_codes.table_rows, width]
  Output output;
};

struct AggregationGradients {
  const float* output = nullptr;  // given
  float* input = nullptr;         // added to
  float* edge_table = nullptr;
};

inline constexpr int kGatHeads = 4;
inline constexpr float kGatSlope = 0.2F;

// output[t] = sum over s->t and s = t of softmax(score) * source[s], in kGatHeads heads that divide `width`.
//   GAT:                  score = leaky(source_weights . source[s] + target_weights . source[t])
//   GATv2, with `target`: score = source_weights . leaky(source[s] + target[t])
struct NeighbourAttention {
  PackedGraphs graphs;
  int replicas = 1;
  int width = 0;
  Input source;
  Input target;
  Input source_weights;  // [width]
  Input target_weights;  // [width], for GAT
  Output output;
  float* saved = nullptr;  // neighbour_attention_saved_size() floats
};

inline int64_t neighbour_attention_saved_size(int64_t node_capacity, int64_t edge_capacity) {
  return kGatHeads * (edge_capacity + 3 * node_capacity);
}

struct NeighbourAttentionGradients {
  const float* output = nullptr;  // given
  float* source = nullptr;
  float* target = nullptr;
  float* source_weights = nullptr;
  float* target_weights = nullptr;
};

enum class Pool { sum, mean, first, max };

// output[graph] = the sum, the mean, the first or the elementwise maximum of its nodes' rows. Backward
// reads a maximum, and gives its gradient to the first node that has it.
struct Pooling {
  PackedGraphs graphs;
  int replicas = 1;
  int width = 0;
  Pool kind = Pool::sum;
  Input input;
  Output output;

  // The graph's nodes from its first up to this one count, each by weight().
  GRAFT_HOST_DEVICE int end_node(int graph) const {
    return kind == Pool::first ? graphs.node_offsets[graph] + 1 : graphs.node_offsets[graph + 1];
  }
  GRAFT_HOST_DEVICE float weight(int graph) const {
    return kind == Pool::mean ? 1.0F / static_cast<float>(end_node(graph) - graphs.node_offsets[graph]) : 1;
  }
  GRAFT_HOST_DEVICE bool has_maximum(int64_t node, int column) const {
    const int64_t graph = graphs.node_graph[node];
    const float largest = output.data[graph * width + column];
    if (input.data[node * width + column] != largest) return false;
    for (int64_t earlier = graphs.node_offsets[graph]; earlier < node; ++earlier) {
      if (input.data[earlier * width + column] == largest) return false;
    }
    return true;
  }
};

}  // namespace graft
