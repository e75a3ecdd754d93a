// The operations of GROVER, whose rows are atoms or directed bonds. The graphs must be symmetric.
// kernels/backend.hpp has the rules that all operations follow.
#pragma once

#include "kernels/philox.hpp"

namespace graft {

// `other` stands in for `usual` while `*usual_rows` is 0.
struct EitherInput {
  Input usual;
  Input other;
  const int32_t* usual_rows = nullptr;  // optional

  GRAFT_HOST_DEVICE const float* operator[](int replica) const {
    return usual_rows && *usual_rows == 0 ? other[replica] : usual[replica];
  }
};

// Copies `width` columns between matrices whose rows may be longer, and touches no other column.
struct Transfer {
  Rows rows;
  int replicas = 1;
  int width = 0;
  EitherInput from;
  int from_width = 0;
  Output to;
  int to_width = 0;
};

// For a matrix with `copies` adjacent rows for each node or each edge: their count, and each one's graph.
struct RowNumbering {
  PackedGraphs graphs;
  Rows rows;  // the nodes or the edges
  bool of_edges = false;
  int copies = 1;
  int32_t* count = nullptr;
  int32_t* row_graph = nullptr;

  GRAFT_HOST_DEVICE void number(int row) const {
    const int graph = graphs.node_graph[of_edges ? graphs.incoming.neighbours[row] : row];
    for (int copy = 0; copy < copies; ++copy) row_graph[int64_t{row} * copies + copy] = graph;
  }
};

// output[edge] = its source's row of `atoms`, and then the lowest `flags` bits of its one code.
struct BondFeatures {
  PackedGraphs graphs;
  Rows edges;
  int atom_width = 0;
  int flags = 0;
  const float* atoms = nullptr;
  float* output = nullptr;

  GRAFT_HOST_DEVICE float value(int edge, int column) const {
    if (column < atom_width) return atoms[int64_t{graphs.incoming.neighbours[edge]} * atom_width + column];
    return static_cast<float>(graphs.edge_codes.data[edge] >> (column - atom_width) & 1);
  }
};

// Each network takes floor(depth + z) - 1 steps, with z normal and truncated to (-3, 3), or 0 without a
// state. It takes the last of its steps(), and the others get no rows, so that one recording serves all.
struct DepthDraws {
  Rows rows;
  int depth = 0;
  int first_network = 0;  // network i draws word 0 of draw_block(random, i, 0)
  int networks = 0;
  RandomSite random;
  int32_t* counts = nullptr;  // [networks, steps()]

  GRAFT_HOST_DEVICE int steps() const { return depth + 1; }
  GRAFT_HOST_DEVICE void draw(int network) const {
    constexpr float kBelowMinusTwo = 0.021458167F, kBelowMinusOne = 0.157731198F;
    const float share =
        random.state ? unit_interval(draw_block(random, first_network + network, 0).word[0]) : 0.5F;
    const int skipped = (share < kBelowMinusTwo) + (share < kBelowMinusOne) + (share < 0.5F) +
                        (share < 1 - kBelowMinusOne) + (share < 1 - kBelowMinusTwo);
    for (int step = 0; step < steps(); ++step)
      counts[network * steps() + step] = step < skipped ? 0 : *rows.count;
  }
};

enum class Route {
  atoms,           // v sums its neighbours
  bonds,           // u->v sums the bonds into u, but for v->u
  bonds_to_atoms,  // v sums the bonds into it
};

struct Messages {
  PackedGraphs graphs;
  Rows rows;  // of the sums
  Rows input_rows;
  int replicas = 1;
  int width = 0;
  Route route = Route::atoms;
  EitherInput input;
  Output sums;
  Output copy;  // optional: of `input.other`

  // Visits the rows of the input that a sum has. In a symmetric graph, `outgoing_edges` reverses an edge.
  template <typename Visit>
  GRAFT_HOST_DEVICE void for_each_term(int row, Visit&& visit) const {
    const Csr& edges = graphs.incoming;
    const int atom = route == Route::bonds ? edges.neighbours[row] : row;
    const int left_out = route == Route::bonds ? graphs.outgoing_edges[row] : -1;
    for (int edge = edges.row_offsets[atom]; edge < edges.row_offsets[atom + 1]; ++edge) {
      if (edge != left_out) visit(route == Route::atoms ? edges.neighbours[edge] : edge);
    }
  }

  // Visits the sums that a row of the input is in.
  template <typename Visit>
  GRAFT_HOST_DEVICE void for_each_use(int row, Visit&& visit) const {
    if (route == Route::atoms) return for_each_term(row, visit);
    const Csr& edges = graphs.incoming;
    const int target = edges.neighbours[graphs.outgoing_edges[row]];
    if (route == Route::bonds_to_atoms) return visit(target);
    for (int edge = edges.row_offsets[target]; edge < edges.row_offsets[target + 1]; ++edge) {
      if (edge != row) visit(graphs.outgoing_edges[edge]);
    }
  }
};

// Where the sums have no rows, nothing is touched.
struct MessageGradients {
  const float* sums = nullptr;  // given
  float* input = nullptr;
  const float* copy = nullptr;  // given, with a copy
  float* other = nullptr;       // has that added to it
};

inline constexpr int kRowTokens = 4;  // and heads

// Attention among the tokens of one row: dropout(softmax(q k^T / sqrt(head_width))) v, per head.
struct RowAttention {
  Rows rows;
  int replicas = 1;
  int head_width = 0;
  Input query, key, value;  // [rows, tokens, heads, head_width], as the output is
  Dropout dropout;          // draws as Attention's does, with a row's tokens for a graph's nodes
  Output output;
  float* saved_shares = nullptr;  // [rows, heads, tokens, tokens]

  GRAFT_HOST_DEVICE int64_t place(int64_t row, int token, int head) const {
    return ((row * kRowTokens + token) * kRowTokens + head) * head_width;
  }
  GRAFT_HOST_DEVICE float* shares_of(int64_t row, int query_token, int head) const {
    return saved_shares + ((row * kRowTokens + head) * kRowTokens + query_token) * kRowTokens;
  }
  GRAFT_HOST_DEVICE void draw(int64_t row, int query_token, int head, float (&factors)[kRowTokens]) const {
    const auto query_head = static_cast<uint32_t>((row * kRowTokens + query_token) * kRowTokens + head);
    const PhiloxBlock block = dropout.rate > 0 ? draw_block(dropout.random, query_head, 0) : PhiloxBlock{};
    const float kept = dropout.rate > 0 ? dropout_scale(dropout.rate) : 1;
    for (int token = 0; token < kRowTokens; ++token)
      factors[token] = dropout_draw(block, token) < dropout_threshold(dropout.rate) ? 0 : kept;
  }
};

struct RowAttentionGradients {
  const float* output = nullptr;  // given
  float *query = nullptr, *key = nullptr, *value = nullptr;
};

}  // namespace graft
