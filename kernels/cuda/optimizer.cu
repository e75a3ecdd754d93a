// Steps over the flat parameter vector. Both need the gradient's norm: one kernel leaves a sum of
// squares per block, in float64, and every block of the step's kernel adds those up for itself.
#include <algorithm>
#include <cmath>

#include "kernels/cuda/operations.hpp"
#include "kernels/cuda/reductions.cuh"

namespace graft::cuda {
namespace {

constexpr int kMaxBlocks = 1024;
constexpr int kCoordinatesPerThread = 4;  // at least, until the blocks run out
constexpr double kClipEpsilon = 1e-6;

template <typename Visit>
__device__ void for_own_coordinates(int64_t size, Visit visit) {
#pragma unroll kCoordinatesPerThread
  for (int64_t i = blockIdx.x * kBlockThreads + threadIdx.x; i < size; i += gridDim.x * kBlockThreads)
    visit(i);
}

// What the first kernel leaves for the second, which reads the scale here while it moves the real one on.
struct Survey {
  double squares[kMaxBlocks];
  LossScale scale;
};

__global__ void __launch_bounds__(kBlockThreads)
    squares_kernel(const float* gradient, int64_t size, const LossScale* scale, Survey* survey) {
  if (blockIdx.x == 0 && threadIdx.x == 0) survey->scale = scale ? *scale : LossScale{.factor = 1};
  double sum = 0;
  for_own_coordinates(size, [&](int64_t i) {
    const double value = gradient[i];
    sum += value * value;
  });
  sum = block_sum(sum);
  if (threadIdx.x == 0) survey->squares[blockIdx.x] = sum;
}

// Gives the whole block compute(norm). One warp works it out, since float64 is slow on consumer cards.
template <typename Compute>
__device__ auto from_gradient_norm(const Survey* survey, Compute compute) {
  using Result = decltype(compute(0.0));
  static_assert(sizeof(Result) <= kBlockSumBytes);
  auto* result = shared_memory<Result>();
  if (threadIdx.x < kWarp) {
    double sum = 0;
    for (unsigned block = threadIdx.x; block < gridDim.x; block += kWarp) sum += survey->squares[block];
    sum = lane_sum(sum, kWarp);
    if (threadIdx.x == 0) *result = compute(sqrt(sum));
  }
  __syncthreads();
  return *result;
}

__global__ void __launch_bounds__(kBlockThreads) ascend_kernel(Ascent op, const Survey* survey) {
  // The factor may pass float's range.
  const double factor =
      from_gradient_norm(survey, [&](double norm) { return norm == 0 ? 0.0 : op.radius / norm; });
  for_own_coordinates(op.size, [&](int64_t i) {
    op.output[i] = op.weights[i] + static_cast<float>(factor * op.gradient[i]);
  });
}

// 1 - beta^updates, without cancellation.
__device__ float bias_correction(float beta, float updates) { return -expm1f(updates * logf(beta)); }

struct Clipping {
  float factor;
  bool overflowed;
};

__global__ void __launch_bounds__(kBlockThreads) adamw_kernel(AdamW op, const Survey* survey) {
  const LossScale scale = survey->scale;
  const Clipping clip = from_gradient_norm(survey, [&](double scaled_norm) {
    const double norm = scaled_norm / scale.factor;
    const float allowed = op.max_norm / (norm + kClipEpsilon);
    return Clipping{(allowed > 1 ? 1.0F : allowed) / scale.factor, !std::isfinite(norm)};
  });
  if (op.scale) {
    if (blockIdx.x == 0 && threadIdx.x == 0) *op.scale = scale.after_step(clip.overflowed);
    if (clip.overflowed) return;
  }
  const float rate = op.state->learning_rate;
  const float updates = static_cast<float>(op.state->step - scale.skipped_steps) + 1;
  const float step_size = rate / bias_correction(op.beta1, updates);
  const float second_scale = 1 / bias_correction(op.beta2, updates);
  const float decay = 1 - rate * op.weight_decay;
  for_own_coordinates(op.size, [&](int64_t i) {
    const float gradient = clip.factor * op.gradient[i], weight = op.weights[i];
    const float first = op.beta1 * op.first_moment[i] + (1 - op.beta1) * gradient;
    const float second = op.beta2 * op.second_moment[i] + (1 - op.beta2) * gradient * gradient;
    op.first_moment[i] = first;
    op.second_moment[i] = second;
    if (rate != 0)
      op.weights[i] = decay * weight - step_size * first / (sqrtf(second_scale * second) + op.epsilon);
  });
}

template <typename Step>
void run_step(Queue queue, void (*kernel)(Step, const Survey*), const Step& op, const LossScale* scale) {
  const int blocks = std::min<int64_t>(ceil_div(op.size, kBlockThreads * kCoordinatesPerThread), kMaxBlocks);
  const LaunchShape shape{dim3(blocks), dim3(kBlockThreads), kBlockSumBytes};
  auto* survey = queue.take<Survey>(1);
  launch(queue.stream, squares_kernel, shape, op.gradient, op.size, scale, survey);
  launch(queue.stream, kernel, shape, op, survey);
}

}  // namespace

void ascend(Queue queue, const Ascent& op) { run_step(queue, ascend_kernel, op, nullptr); }

void adamw(Queue queue, const AdamW& op) { run_step(queue, adamw_kernel, op, op.scale); }

size_t optimizer_scratch() { return scratch_for<Survey>(1); }

}  // namespace graft::cuda
