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
class OwnQuad {
 public:
  __device__ OwnQuad(int64_t size, bool aligned)
      : block_(blockIdx.x * kBlockThreads + threadIdx.x),
        first_(int64_t{block_} * kNormalDrawsPerBlock),
        left_(size - first_),
        whole_(aligned && left_ >= kNormalDrawsPerBlock) {}

  __device__ bool empty() const { return left_ <= 0; }

  __device__ Quad direction(const RandomSite& random, int index) const {
    const NormalDraws draws = normal_draws(draw_block(random, block_, index));
    return {{draws.value[0], draws.value[1], draws.value[2], draws.value[3]}};
  }

  __device__ Quad unit_vector(int64_t coordinate) const {
    Quad quad;
#pragma unroll
    for (int i = 0; i < kNormalDrawsPerBlock; ++i) quad[i] = first_ + i == coordinate ? 1.0F : 0.0F;
    return quad;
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

// blockIdx.z counts directions, and a thread writes both probes of one where both are asked for.
__global__ void __launch_bounds__(kBlockThreads) perturb_kernel(Perturbation op, bool aligned) {
  const OwnQuad own(op.size, aligned);
  if (own.empty()) return;
  const int k = op.sides.direction(op.first_probe) + blockIdx.z;
  Quad direction = op.coordinates.count > 0 ? own.unit_vector(op.coordinates.drawn(op.random, k))
                                            : own.direction(op.random, k);
  if (op.mask) direction = direction * own.read(op.mask);
  const Quad center = own.read(op.center);
  for (int probe = k * op.sides.count; probe < (k + 1) * op.sides.count; ++probe) {
    const int replica = probe - op.first_probe;
    if (replica < 0 || replica >= op.replicas) continue;
    own.write(op.probes[replica], center + op.sides.sign(probe) * op.random.state->probe_size * direction);
  }
}

__device__ void add_to_total(const GradientEstimate& op) {
  if (!op.total || blockIdx.x > 0 || threadIdx.x > 0) return;
  double total = *op.total;
  for (int probe = 0; probe < op.directions * op.sides.count; ++probe) total += op.losses[probe];
  *op.total = total;
}

__global__ void __launch_bounds__(kBlockThreads, kResidentBlocks)
    estimate_gradient_kernel(GradientEstimate op, bool aligned) {
  add_to_total(op);
  const OwnQuad own(op.size, aligned);
  if (own.empty()) return;
  Quad sum{};
  for (int k = 0; k < op.directions; ++k)
    sum += static_cast<float>(op.sides.rise(k, op.losses, op.center_loss)) * own.direction(op.random, k);
  own.write(op.gradient, 1 / (op.sides.count * op.random.state->probe_size * op.directions) * sum);
}

__global__ void __launch_bounds__(kBlockThreads) estimate_coordinates_kernel(GradientEstimate op) {
  add_to_total(op);
  const int k = blockIdx.x * kBlockThreads + threadIdx.x;
  if (k >= op.directions) return;
  op.gradient[op.coordinates.drawn(op.random, k)] =
      static_cast<float>(op.sides.rise(k, op.losses, op.center_loss)) /
      (op.sides.count * op.random.state->probe_size);
}

LaunchShape by_quads(int64_t size, int directions) {
  return {dim3(ceil_div(size, kNormalDrawsPerBlock * kBlockThreads), 1, directions), dim3(kBlockThreads)};
}

}  // namespace

void perturb(Queue queue, const Perturbation& op) {
  const int directions =
      op.sides.direction(op.first_probe + op.replicas - 1) + 1 - op.sides.direction(op.first_probe);
  launch(queue.stream, perturb_kernel, by_quads(op.size, directions), op,
         pack_width(kNormalDrawsPerBlock, op.center, op.probes, op.mask) > 1);
}

void estimate_gradient(Queue queue, const GradientEstimate& op) {
  if (op.coordinates.count > 0) {
    return launch(queue.stream, estimate_coordinates_kernel,
                  {dim3(ceil_div(op.directions, kBlockThreads)), dim3(kBlockThreads)}, op);
  }
  launch(queue.stream, estimate_gradient_kernel, by_quads(op.size, 1), op,
         is_aligned(kNormalDrawsPerBlock, op.gradient));
}

}  // namespace graft::cuda
