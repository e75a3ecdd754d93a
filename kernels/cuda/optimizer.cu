// Steps over the flat parameter vector. Each needs lengths: one kernel leaves sums of products per block,
// in float64, and every block of the step's kernel adds those up for itself.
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

using Products = Combination::Products;

// What the first kernel leaves for the second, which reads the scale here while it moves the real one on.
struct Survey {
  Products products[kMaxBlocks];
  LossScale scale;
};

// `first` may be null.
__global__ void __launch_bounds__(kBlockThreads)
    survey_kernel(const float* first, const float* second, int64_t size, const LossScale* scale,
                  Survey* survey) {
  if (blockIdx.x == 0 && threadIdx.x == 0) survey->scale = scale ? *scale : LossScale{.factor = 1};
  Products sums;
  for_own_coordinates(size, [&](int64_t i) {
    const double value = second[i];
    sums.second += value * value;
    if (!first) return;
    const double other = first[i];
    sums.first += other * other;
    sums.cross += other * value;
  });
  sums = {first ? block_sum(sums.first) : 0, block_sum(sums.second), first ? block_sum(sums.cross) : 0};
  if (threadIdx.x == 0) survey->products[blockIdx.x] = sums;
}

// Gives the whole block compute(products). One warp works it out, since float64 is slow on consumer cards.
template <typename Compute>
__device__ auto from_survey(const Survey* survey, Compute compute) {
  using Result = decltype(compute(Products{}));
  static_assert(sizeof(Result) <= kBlockSumBytes);
  auto* result = shared_memory<Result>();
  if (threadIdx.x < kWarp) {
    Products sums;
    for (unsigned block = threadIdx.x; block < gridDim.x; block += kWarp) {
      const Products& part = survey->products[block];
      sums = {sums.first + part.first, sums.second + part.second, sums.cross + part.cross};
    }
    sums = {lane_sum(sums.first, kWarp), lane_sum(sums.second, kWarp), lane_sum(sums.cross, kWarp)};
    if (threadIdx.x == 0) *result = compute(sums);
  }
  __syncthreads();
  return *result;
}

__global__ void __launch_bounds__(kBlockThreads) combine_kernel(Combination op, const Survey* survey) {
  const Combination::Factors factors = from_survey(survey, [&](const Products& products) {
    if (op.second_squares && blockIdx.x == 0)
      *op.second_squares = products.second / (op.carried() * op.carried());
    return op.factors(products);
  });
  if (!op.output) return;
  for_own_coordinates(op.size, [&](int64_t i) {
    const float own = factors.first == 0 ? 0 : static_cast<float>(factors.first) * op.first[i];
    // The second factor may pass float's range.
    op.output[i] = factors.second == 0 ? own : own + static_cast<float>(factors.second * op.second[i]);
  });
}

// 1 - beta^updates, without cancellation.
__device__ float bias_correction(float beta, float updates) { return -expm1f(updates * logf(beta)); }

struct Clipping {
  float factor;
  bool skips;
};

// Also moves the scale on.
template <typename Step>
__device__ Clipping clipping(const Step& op, const Survey* survey) {
  return from_survey(survey, [&](const Products& products) {
    const LossScale scale = survey->scale;
    const double norm = sqrt(products.second) / scale.factor;
    const float allowed = op.max_norm / (norm + kClipEpsilon);
    const bool skips = op.scale && !std::isfinite(norm);
    if (op.scale && blockIdx.x == 0) *op.scale = scale.after_step(skips);
    return Clipping{(allowed > 1 ? 1.0F : allowed) / scale.factor, skips};
  });
}

template <typename Step>
__device__ float decayed(const Step& op, float rate, int64_t i) {
  return (op.mask && op.mask[i] == 0 ? 1 : 1 - rate * op.weight_decay) * op.weights[i];
}

__global__ void __launch_bounds__(kBlockThreads) adamw_kernel(AdamW op, const Survey* survey) {
  const Clipping clip = clipping(op, survey);
  if (clip.skips) return;
  const float rate = op.state->learning_rate;
  const float updates = static_cast<float>(op.state->step - survey->scale.skipped_steps) + 1;
  const float step_size = rate / bias_correction(op.beta1, updates);
  const float second_scale = 1 / bias_correction(op.beta2, updates);
  for_own_coordinates(op.size, [&](int64_t i) {
    const float gradient = clip.factor * op.gradient[i], weight = decayed(op, rate, i);
    const float first = op.beta1 * op.first_moment[i] + (1 - op.beta1) * gradient;
    const float second = op.beta2 * op.second_moment[i] + (1 - op.beta2) * gradient * gradient;
    op.first_moment[i] = first;
    op.second_moment[i] = second;
    if (rate != 0) op.weights[i] = weight - step_size * first / (sqrtf(second_scale * second) + op.epsilon);
  });
}

__global__ void __launch_bounds__(kBlockThreads) sgd_kernel(Sgd op, const Survey* survey) {
  const Clipping clip = clipping(op, survey);
  if (clip.skips) return;
  const float rate = op.state->learning_rate;
  for_own_coordinates(op.size, [&](int64_t i) {
    float direction = clip.factor * op.gradient[i];
    if (op.momentum > 0) op.velocity[i] = direction += op.momentum * op.velocity[i];
    if (rate != 0) op.weights[i] = decayed(op, rate, i) - rate * direction;
  });
}

template <typename Step>
void run_step(Queue queue, void (*kernel)(Step, const Survey*), const Step& op, const float* first,
              const float* second) {
  const int blocks = std::min<int64_t>(ceil_div(op.size, kBlockThreads * kCoordinatesPerThread), kMaxBlocks);
  const LaunchShape shape{dim3(blocks), dim3(kBlockThreads), kBlockSumBytes};
  auto* survey = queue.take<Survey>(1);
  launch(queue.stream, survey_kernel, shape, first, second, op.size, op.scale, survey);
  launch(queue.stream, kernel, shape, op, survey);
}

}  // namespace

void combine(Queue queue, const Combination& op) {
  const bool measures_first = op.formula == Formula::lean || op.formula == Formula::rejection;
  run_step(queue, combine_kernel, op, measures_first ? op.first : nullptr, op.second);
}

void adamw(Queue queue, const AdamW& op) { run_step(queue, adamw_kernel, op, nullptr, op.gradient); }

void sgd(Queue queue, const Sgd& op) { run_step(queue, sgd_kernel, op, nullptr, op.gradient); }

size_t optimizer_scratch() { return scratch_for<Survey>(1); }

}  // namespace graft::cuda
