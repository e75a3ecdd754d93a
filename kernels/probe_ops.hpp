// Probes, and the gradients that are estimated from their losses. No direction is ever stored, and mu is
// the step's probe size. kernels/backend.hpp has the rules that all operations follow.
#pragma once

#include "kernels/philox.hpp"

namespace graft {

// With two sides, probe 2k goes along direction k and probe 2k + 1 against it. With one, probe k goes along
// it.
struct Sides {
  int count = 2;

  GRAFT_HOST_DEVICE int direction(int probe) const { return probe >> (count - 1); }
  GRAFT_HOST_DEVICE float sign(int probe) const { return probe & (count - 1) ? -1 : 1; }
  // count * mu times the slope along a direction. A probe's loss is `stride` after the one before it.
  GRAFT_HOST_DEVICE double rise(int direction, const double* losses, const double* center,
                                int64_t stride = 1) const {
    const double* ahead = losses + stride * count * direction;
    return *ahead - (count == 2 ? ahead[stride] : *center);
  }
};

// `size` weights from `first` on, cut into `count` even runs. One is drawn from each, anew at every step.
struct Coordinates {
  int64_t first = 0;
  int64_t size = 0;
  int count = 0;

  GRAFT_HOST_DEVICE int64_t drawn(const RandomSite& random, int run) const {
    const int64_t begin = run * size / count;
    const auto length = static_cast<uint32_t>((run + 1) * size / count - begin);
    return first + begin + draw_block(random, run, static_cast<uint32_t>(first)).word[0] % length;
  }
};

// Writes probes first_probe, first_probe + 1, ... as center +- mu * u_k. Direction u_k is normal draws of
// `random` or, with coordinates, the unit vector of the k-th.
struct Perturbation {
  int64_t size = 0;
  int replicas = 2;
  int first_probe = 0;
  RandomSite random;
  const float* center = nullptr;
  Output probes;
  Sides sides;
  Coordinates coordinates;      // optional
  const float* mask = nullptr;  // optional: multiplies normal draws
};

// gradient = the mean over k of slope_k * u_k. With coordinates, each is set to its slope, and the others
// are left alone.
struct GradientEstimate {
  int64_t size = 0;
  int directions = 0;
  RandomSite random;
  const double* losses = nullptr;
  float* gradient = nullptr;
  Sides sides;
  Coordinates coordinates;
  const double* center_loss = nullptr;  // with one side
  double* total = nullptr;              // optional: the probes' losses are added to it, in order
};

// The sign of direction k at [row, column] is + where this bit is set:
//   draw_block(random, row, k * sign_blocks(width) + column / 128), word column % 128 / 32, bit column % 32
inline constexpr int kSignsPerBlock = 128, kSignsPerWord = 32;

GRAFT_HOST_DEVICE inline int sign_blocks(int width) { return (width + kSignsPerBlock - 1) / kSignsPerBlock; }

// Probes of a matrix of activations, in place: replica r takes +- mu * the signs of probe first_probe + r.
struct Jitter {
  Rows rows;
  int replicas = 1;
  int width = 0;
  int first_probe = 0;
  Sides sides;
  RandomSite random;
  Output values;
};

// Each graph's part in the loss, to first order and up to a constant: the sum over its label rows of
// output . gradient, in float64. A tail graph's is 0.
struct GraphShares {
  PackedGraphs graphs;
  int replicas = 1;
  int width = 0;
  bool by_node = false;  // whether the label rows are nodes, and not graphs
  Input output;
  const float* gradient = nullptr;
  double* shares = nullptr;  // [replicas, graphs.capacity]

  GRAFT_HOST_DEVICE int64_t first_value(int graph) const {
    return int64_t{width} * (by_node ? graphs.node_offsets[graph] : graph);
  }
};

// gradient[node] = the mean over k of its graph's slope_k times its signs in direction k.
struct JitterEstimate {
  PackedGraphs graphs;
  int width = 0;
  int directions = 0;
  Sides sides;
  RandomSite random;
  const double* shares = nullptr;         // [probes, graphs.capacity]
  const double* center_shares = nullptr;  // [graphs.capacity]
  float* gradient = nullptr;

  GRAFT_HOST_DEVICE float rise(int direction, int graph) const {
    return static_cast<float>(
        sides.rise(direction, shares + graph, center_shares + graph, graphs.graphs.capacity));
  }
  GRAFT_HOST_DEVICE float share_of_rise() const {
    return 1 / (random.state->probe_size * static_cast<float>(sides.count * directions));
  }
};

// output = input less each column's mean.
struct Centering {
  Rows rows;
  int width = 0;
  const float* input = nullptr;
  float* output = nullptr;
};

// The start of an iteration for the inverse of A = (gram / its mean diagonal + damping I) / (1 + damping):
//   inverse = I / bound() and error = I - A / bound(). A Gram matrix of zeros counts as it is.
struct InverseStart {
  int width = 0;
  float damping = 0;
  const float* gram = nullptr;  // [width, width], as the next two are
  float* inverse = nullptr;
  float* error = nullptr;
  int32_t* count = nullptr;  // set to `width`, for operations on their rows

  // On A's eigenvalues, by its trace.
  GRAFT_HOST_DEVICE float bound() const { return (static_cast<float>(width) + damping) / (1 + damping); }
  GRAFT_HOST_DEVICE void set(int64_t row, int column, float trace) const {
    const int64_t at = row * width + column;
    const float identity = row == column ? 1 : 0;
    const float scaled = trace > 0 ? gram[at] / trace * static_cast<float>(width) : 0;
    inverse[at] = identity / bound();
    error[at] = identity - (scaled + damping * identity) / (1 + damping) / bound();
  }
};

}  // namespace graft
