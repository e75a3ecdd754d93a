// Unfused attention as a baseline: cuBLAS's batched products round a softmax kernel. Every matrix is
// [graphs, heads, side, columns], where the side is the largest graph's nodes rounded up to 8.
#include <algorithm>

#include "kernels/cuda/attention.cuh"
#include "kernels/cuda/baselines.hpp"

namespace graft::cuda {
namespace {

constexpr int kRowsPerBlock = kBlockThreads / kWarp;

struct Padded {
  __device__ int64_t row(const Attention& op, const HeadThread& thread) const {
    const int graph = op.graphs.node_graph[thread.node];
    return (int64_t{graph} * op.heads + thread.head) * side + thread.node - op.graphs.node_offsets[graph];
  }

  int side;
  int64_t rows;
  float *qkv[3], *qkv_gradients[3], *output, *output_gradient;  // head_width columns
  float *bias, *probabilities, *score_gradients;                // `side` columns
};

__global__ void __launch_bounds__(kAttentionThreads)
    pad_kernel(Attention op, const float* output_gradient, Padded padded) {
  const HeadThread thread(op);
  if (thread.head >= op.heads) return;
  float* distance_bias = shared_memory<float>() + threadIdx.y * kDistanceRows;
  stage_distance_bias(op, thread.head, distance_bias);
  if (thread.node >= *op.graphs.nodes.count) return;
  const int64_t row = padded.row(op, thread);
  for (int i = 0; i < op.head_width; ++i) {
#pragma unroll
    for (int part = 0; part < 3; ++part)
      padded.qkv[part][row * op.head_width + i] =
          op.qkv.data[thread.query(thread.node) + part * thread.row_width + i];
    padded.output_gradient[row * op.head_width + i] = output_gradient[thread.output(thread.node) + i];
  }
  PairBias<Role::query> pairs(op, thread, distance_bias);
  for (int start = 0; start < padded.side; start += kChunk) {
    float bias[kChunk];
    pairs.chunk(start, bias);
#pragma unroll
    for (int j = 0; j < kChunk; ++j) padded.bias[row * padded.side + start + j] = bias[j];
  }
}

__global__ void __launch_bounds__(kAttentionThreads)
    unpad_kernel(Attention op, float* qkv_gradient, Padded padded) {
  const HeadThread thread(op);
  if (thread.head >= op.heads || thread.node >= *op.graphs.nodes.count) return;
  const int64_t row = padded.row(op, thread);
  for (int i = 0; i < op.head_width; ++i) {
    op.output.data[thread.output(thread.node) + i] = padded.output[row * op.head_width + i];
#pragma unroll
    for (int part = 0; part < 3; ++part)
      qkv_gradient[thread.query(thread.node) + part * thread.row_width + i] =
          padded.qkv_gradients[part][row * op.head_width + i];
  }
}

// A warp per row. A padded query has zeros for its bias, and its output is never read.
__global__ void __launch_bounds__(kBlockThreads) softmax_kernel(Padded padded) {
  const int64_t row = int64_t{blockIdx.x} * kRowsPerBlock + threadIdx.y;
  if (row >= padded.rows) return;
  float* scores = padded.probabilities + row * padded.side;
  const float* bias = padded.bias + row * padded.side;
  float largest = -INFINITY, total = 0;
  for (int key = threadIdx.x; key < padded.side; key += kWarp)
    largest = fmaxf(largest, scores[key] + bias[key]);
  largest = lane_maximum(largest, kWarp);
  for (int key = threadIdx.x; key < padded.side; key += kWarp)
    total += __expf(scores[key] + bias[key] - largest);
  const float share = 1 / lane_sum(total, kWarp);
  for (int key = threadIdx.x; key < padded.side; key += kWarp)
    scores[key] = share * __expf(scores[key] + bias[key] - largest);
}

__global__ void __launch_bounds__(kBlockThreads) softmax_backward_kernel(Padded padded) {
  const int64_t row = int64_t{blockIdx.x} * kRowsPerBlock + threadIdx.y;
  if (row >= padded.rows) return;
  float* gradients = padded.score_gradients + row * padded.side;
  const float* probabilities = padded.probabilities + row * padded.side;
  float expected = 0;
  for (int key = threadIdx.x; key < padded.side; key += kWarp)
    expected += probabilities[key] * gradients[key];
  expected = lane_sum(expected, kWarp);
  for (int key = threadIdx.x; key < padded.side; key += kWarp)
    gradients[key] = probabilities[key] * (gradients[key] - expected);
}

class Unfused final : public PaddedAttention {
 public:
  Unfused(cudaStream_t stream, const Blas& blas, const Attention& op, const AttentionGradients& gradients)
      : stream_(stream), blas_(blas), op_(op), gradients_(gradients) {
    padded_.side = static_cast<int>(ceil_div(op.graphs.largest_graph, kChunk)) * kChunk;
    padded_.rows = int64_t{op.graphs.graphs.capacity} * op.heads * padded_.side;
    for (float** square : {&padded_.bias, &padded_.probabilities, &padded_.score_gradients})
      *square = zeros(padded_.side);
    for (int part = 0; part < 3; ++part) {
      padded_.qkv[part] = zeros(op.head_width);
      padded_.qkv_gradients[part] = zeros(op.head_width);
    }
    padded_.output = zeros(op.head_width);
    padded_.output_gradient = zeros(op.head_width);
  }

  void pad() override {
    launch(stream_, pad_kernel, attention_shape(op_, kDistanceRows), op_, gradients_.output, padded_);
  }
  void forward() override {
    const auto [q, k, v] = padded_.qkv;
    outer(q, k, score_scale(), padded_.probabilities);
    launch(stream_, softmax_kernel, by_padded_rows(), padded_);
    mix(padded_.probabilities, CUBLAS_OP_N, v, 1, padded_.output);
  }
  void backward() override {
    const auto [q, k, v] = padded_.qkv;
    mix(padded_.probabilities, CUBLAS_OP_T, padded_.output_gradient, 1, padded_.qkv_gradients[2]);
    outer(padded_.output_gradient, v, 1, padded_.score_gradients);
    launch(stream_, softmax_backward_kernel, by_padded_rows(), padded_);
    mix(padded_.score_gradients, CUBLAS_OP_N, k, score_scale(), padded_.qkv_gradients[0]);
    mix(padded_.score_gradients, CUBLAS_OP_T, q, score_scale(), padded_.qkv_gradients[1]);
  }
  void unpad() override {
    launch(stream_, unpad_kernel, attention_shape(op_, 0), op_, gradients_.qkv, padded_);
  }

 private:
  float* zeros(int columns) {
    const size_t bytes = sizeof(float) * padded_.rows * columns;
    std::byte* memory = memory_.emplace_back(allocate_device(bytes)).get();
    check(cudaMemsetAsync(memory, 0, bytes, stream_), "zeroing memory");
    return reinterpret_cast<float*>(memory);
  }
  float score_scale() const { return 1 / std::sqrt(static_cast<float>(op_.head_width)); }
  LaunchShape by_padded_rows() const {
    return {dim3(ceil_div(padded_.rows, kRowsPerBlock)), dim3(kWarp, kRowsPerBlock)};
  }
  Output batched(float* matrix, int columns) const { return {matrix, int64_t{padded_.side} * columns}; }

  // square = factor * first * second^T. cuBLAS sees each matrix transposed.
  void outer(float* first, float* second, float factor, float* square) const {
    const int side = padded_.side, width = op_.head_width;
    blas_.multiply({side,
                    side,
                    width,
                    static_cast<int>(padded_.rows / side),
                    {batched(second, width), CUBLAS_OP_T},
                    {batched(first, width), CUBLAS_OP_N},
                    batched(square, side),
                    false,
                    op_.precision,
                    factor});
  }
  // result = factor * operation(square) * rows.
  void mix(float* square, cublasOperation_t operation, float* rows, float factor, float* result) const {
    const int side = padded_.side, width = op_.head_width;
    blas_.multiply({width,
                    side,
                    side,
                    static_cast<int>(padded_.rows / side),
                    {batched(rows, width), CUBLAS_OP_N},
                    {batched(square, side), operation},
                    batched(result, width),
                    false,
                    op_.precision,
                    factor});
  }

  cudaStream_t stream_;
  const Blas& blas_;
  Attention op_;
  AttentionGradients gradients_;
  Padded padded_{};
  std::vector<DeviceBytes> memory_;
};

}  // namespace

std::unique_ptr<PaddedAttention> padded_attention(cudaStream_t stream, const Blas& blas, const Attention& op,
                                                  const AttentionGradients& gradients) {
  return std::make_unique<Unfused>(stream, blas, op, gradients);
}

}  // namespace graft::cuda
