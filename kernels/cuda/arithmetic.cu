// The peak rate of multiply-adds, on the fp32 pipes or on tensor cores. `one` is an argument, and each chain
// starts elsewhere, so that the compiler can merge nothing.
#include "kernels/cuda/mma.cuh"
#include "kernels/cuda/operations.hpp"
#include "kernels/cuda/reductions.cuh"

namespace graft::cuda {
namespace {

constexpr int kChains = 8, kStepsPerRound = 16;
constexpr int kProductDepth = 8;
constexpr int kBlocksPerMultiprocessor = 8;

template <bool kHalves>
__global__ void __launch_bounds__(kBlockThreads, kResidentBlocks) exercise_kernel(Arithmetic op, float one) {
  const HalfPair ones = pack_halves(one, one);
  float chains[kChains / 4][4];
#pragma unroll
  for (int i = 0; i < kChains; ++i) chains[i / 4][i % 4] = static_cast<float>(i);
  for (int round = 0; round < op.rounds; ++round) {
#pragma unroll
    for (int step = 0; step < kStepsPerRound; ++step) {
#pragma unroll
      for (auto& four : chains) {
        if constexpr (kHalves) {
          mma_16x8x8(four, ones, ones, ones);
        } else {
#pragma unroll
          for (float& chain : four) chain = fmaf(chain, one, one);
        }
      }
    }
  }
  float total = 0;
#pragma unroll
  for (int i = 0; i < kChains; ++i) total += chains[i / 4][i % 4] - static_cast<float>(i);
  // No total is negative, but the compiler cannot know that, and so keeps every thread's work.
  if (blockIdx.x + threadIdx.x == 0 || total < 0) *op.result = total;
}

}  // namespace

double exercise(Queue queue, const Arithmetic& op) {
  const bool halves = op.precision == Precision::fp16;
  const int blocks = kBlocksPerMultiprocessor * queue.multiprocessors;
  launch(queue.stream, halves ? exercise_kernel<true> : exercise_kernel<false>,
         {dim3(blocks), dim3(kBlockThreads)}, op, 1.0F);
  return 2.0 * blocks * kBlockThreads * kChains * kStepsPerRound * op.rounds * (halves ? kProductDepth : 1);
}

}  // namespace graft::cuda
