// Zeroth-order probes and the gradient estimated from their losses. A thread takes the four coordinates
// that one block of draws covers, and draws each direction afresh: none is ever stored.
#include "kernels/cuda/operations.hpp"
#include "kernels/cuda/pack.cuh"
#include "kernels/cuda/reductions.cuh"
#include "kernels/philox.hpp"

namespace graft::cuda {
namespace {

using Quad = Pack<kNormalDrawsPerBlock>;

// This thread's coordinates of vectors of `size` floats, of which the last thread may have fewer than four.
class Coordinates {
 public:
  __device__ Coordinates(int64_t size, bool aligned)
      : block_(blockIdx.x * kBlockThreads + threadIdx.x),
        first_(int64_t{block_} * kNormalDrawsPerBlock),
        left_(size - first_),
        whole_(aligned && left_ >= kNormalDrawsPerBlock) {}

  __device__ bool empty() const { return left_ <= 0; }

  __device__ Quad direction(const RandomSite& random, int index) const {
    const NormalDraws draws = normal_draws(draw_block(random, block_, index));
    return {{draws.value[0], draws.value[1], draws.value[2], draws.value[3]}};
  }

  __device__ Quad read(const float* vector) const {
    if (whole_) return load<kNormalDrawsPerBlock>(vector + first_);
    Quad quad;
#pragma unroll
    for (int i = 0; i < kNormalDrawsPerBlock; ++i) quad[i] = i < left_ ? vector[first_ + i] : 0.0F;
    return quad;
  }

  __device__ void write(float* vector, Quad quad) const {
    if (whole_) return store(vector + first_, quad);
#pragma unroll
    for (int i = 0; i < kNormalDrawsPerBlock; ++i)
      if (i < left_) vector[first_ + i] = quad[i];
  }

 private:
  uint32_t block_;
  int64_t first_, left_;
  bool whole_;
};

__global__ void __launch_bounds__(kBlockThreads) perturb_kernel(Perturbation op, bool aligned) {
  const Coordinates own(op.size, aligned);
  if (own.empty()) return;
  const int pair = blockIdx.z;
  const float probe_size = op.random.state->probe_size;
  const Quad center = own.read(op.center), direction = own.direction(op.random, op.first_probe / 2 + pair);
  own.write(op.probes[2 * pair], center + probe_size * direction);
  own.write(op.probes[2 * pair + 1], center + -probe_size * direction);
}

__global__ void __launch_bounds__(kBlockThreads, kResidentBlocks)
    estimate_gradient_kernel(GradientEstimate op, bool aligned) {
  const Coordinates own(op.size, aligned);
  if (own.empty()) return;
  Quad sum{};
  for (int k = 0; k < op.directions; ++k)
    sum += static_cast<float>(op.losses[2 * k] - op.losses[2 * k + 1]) * own.direction(op.random, k);
  own.write(op.gradient, 1 / (2 * op.random.state->probe_size * op.directions) * sum);
}

LaunchShape by_quads(int64_t size, int pairs) {
  return {dim3(ceil_div(size, kNormalDrawsPerBlock * kBlockThreads), 1, pairs), dim3(kBlockThreads)};
}

}  // namespace

void perturb(Queue queue, const Perturbation& op) {
  launch(queue.stream, perturb_kernel, by_quads(op.size, op.replicas / 2), op,
         is_aligned(kNormalDrawsPerBlock, op.center) && is_aligned(kNormalDrawsPerBlock, op.probes));
}

void estimate_gradient(Queue queue, const GradientEstimate& op) {
  launch(queue.stream, estimate_gradient_kernel, by_quads(op.size, 1), op,
         is_aligned(kNormalDrawsPerBlock, op.gradient));
}

}  // namespace graft::cuda
