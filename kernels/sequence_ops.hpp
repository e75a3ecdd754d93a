// The operations of CoMPT, which reads a molecule as a sequence of atoms. The graphs must be symmetric.
// kernels/backend.hpp has the rules that all operations follow.
#pragma once

#include <cmath>

#include "kernels/graph_ops.hpp"

namespace graft {

enum class Norm {
  layer,  // gain * (x - mean) / (deviation + 1e-6) + shift, where the variance divides by width - 1
  scale,  // gain * x / max(|x|, 1e-5), with one gain for all columns
};

// With y = (x - mean) * scale and g its gradient, x's is scale * (g - its mean) - bend * (g . y) * y. Under
// Norm::scale both means are 0.
struct NormMoments {
  float mean = 0, scale = 0, bend = 0;
};

// output = norm(input) + first_term + second_term, each term optional.
struct Normalisation {
  Rows rows;
  int replicas = 1;
  int width = 0;  // at least 2
  Norm kind = Norm::layer;
  Input input;
  Input gain, shift;
  Input first_term, second_term;
  Output output;
  NormMoments* saved_moments = nullptr;  // [rows]

  GRAFT_HOST_DEVICE float mean_of(float sum) const {
    return kind == Norm::layer ? sum / static_cast<float>(width) : 0;
  }
  // `squares` are about the mean.
  GRAFT_HOST_DEVICE NormMoments moments_of(float mean, float squares) const {
    constexpr float kShortest = 1e-5F, kDeviationEpsilon = 1e-6F;
    if (kind == Norm::scale) {
      const float length = sqrtf(squares);
      return length < kShortest ? NormMoments{0, 1 / kShortest, 0} : NormMoments{0, 1 / length, 1 / length};
    }
    const auto freedom = static_cast<float>(width - 1);
    const float deviation = sqrtf(squares / freedom);
    return {mean, 1 / (deviation + kDeviationEpsilon), deviation > 0 ? 1 / (freedom * deviation) : 0};
  }
};

struct NormalisationGradients {
  const float* output = nullptr;  // given; it is the terms' too
  float* input = nullptr;
  float *gain = nullptr, *shift = nullptr;
};

enum class DistanceKernel { exp, softmax };

// For an atom and a head. A pair's weight is `reach` times exp(-decay * distance) times its share of the
// softmax, and half that for the atom itself.
struct AtomWeights {
  float reach = 0;
  float unbonded_share = 0;
  float mean_distance = 0;  // under the kernel's softmax, and otherwise 0
};

// output[i] = the sum over its graph's atoms j of (2 - [i = j]) A_ij G_ij value[j], per head. A is the
// softmax over j of scale * query[i] . key[j->i], with 0 where there is no bond. G is exp(-decay * distance),
// or its softmax over j, and 0 between fragments.
struct BondAttention {
  PackedGraphs graphs;
  Rows edges;
  int replicas = 1;
  int heads = 0;
  int head_width = 0;  // up to kMaxHeadWidth
  float scale = 1;
  DistanceKernel kernel = DistanceKernel::exp;
  const uint8_t* distance = nullptr;   // as PairEncodings has it
  Input query, value;                  // [nodes, heads, head_width], as the output is
  Input key;                           // [edges, heads, head_width]
  Input decay;                         // [1]
  Output output;                       // backward reads it
  AtomWeights* saved_atoms = nullptr;  // [nodes, heads]
  float* saved_shares = nullptr;       // [edges, heads]

  struct Pairs {
    int first_atom, atoms;
    const uint8_t* distance;  // to each of them
  };
  GRAFT_HOST_DEVICE Pairs pairs_of(int64_t atom) const {
    const int graph = graphs.node_graph[atom], first = graphs.node_offsets[graph];
    const int atoms = graphs.node_offsets[graph + 1] - first;
    return {first, atoms, distance + graphs.pair_offsets[graph] + (atom - first) * atoms};
  }
  GRAFT_HOST_DEVICE int64_t place(int64_t row, int head) const { return (row * heads + head) * head_width; }
  // From the sums over an atom's pairs of exp(-decay * distance), and of distance times that.
  GRAFT_HOST_DEVICE AtomWeights weights_of(float kernel_sum, float distance_sum) const {
    if (kernel == DistanceKernel::exp) return {2};
    return {2 / kernel_sum, 0, distance_sum / kernel_sum};
  }
};

struct BondAttentionGradients {
  const float* output = nullptr;  // given
  float *query = nullptr, *value = nullptr, *key = nullptr;
  float* decay = nullptr;
};

inline constexpr int kGates = 3, kSavedGates = 4;
inline constexpr int kMaxRecurrentWidth = 2048;

// A GRU along each graph's nodes, and another against them. With x a node's `gates` and h = weight s + bias:
//   r = sigmoid(x0 + h0), w = sigmoid(x1 + h1), c = tanh(x2 + r * h2), and the state s becomes c + w * (s -
//   c).
struct Recurrence {
  PackedGraphs graphs;
  int replicas = 1;
  int width = 0;
  Input gates;                   // [nodes, 2, 3, width]
  Input weight;                  // [2, 3 * width, width]
  Input bias;                    // [2, 3 * width]
  Input start;                   // [graphs, width]
  Output output;                 // [nodes, 2, width]: the states; backward reads it
  float* saved_gates = nullptr;  // [nodes, 2, 4, width]: r, w, c and h2

  GRAFT_HOST_DEVICE int length(int graph) const {
    return graphs.node_offsets[graph + 1] - graphs.node_offsets[graph];
  }
  GRAFT_HOST_DEVICE int64_t node_at(int graph, int direction, int step) const {
    return direction == 0 ? graphs.node_offsets[graph] + step : graphs.node_offsets[graph + 1] - 1 - step;
  }
  GRAFT_HOST_DEVICE const float* state_before(int graph, int direction, int step) const {
    return step == 0 ? start.data + int64_t{graph} * width
                     : output.data + (2 * node_at(graph, direction, step - 1) + direction) * width;
  }
};

// The weight and the bias get theirs from the last two, as a linear layer's do.
struct RecurrenceGradients {
  const float* output = nullptr;  // given
  float* gates = nullptr;
  // These have a matrix for each direction, where a replica would be.
  Output start;
  Output hidden;  // [nodes, 3, width]: of h
  Output states;  // [nodes, width]: no gradient, but each node's s
};

}  // namespace graft
