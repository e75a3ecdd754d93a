// Attention among a row's four tokens, a warp per row and head, which holds the keys and values in registers.
#include "kernels/cuda/head_slice.cuh"
#include "kernels/cuda/operations.hpp"

namespace graft::cuda {
namespace {

// A row in the tail reads as zeros, and so gives zeros.
struct RowTokens {
  __device__ explicit RowTokens(const RowAttention& op) : op(op) {
#pragma unroll
    for (int token = 0; token < kRowTokens; ++token) {
      keys[token] = read(op.key[blockIdx.z], token);
      values[token] = read(op.value[blockIdx.z], token);
    }
  }

  __device__ HeadSlice read(const float* matrix, int token) const {
    return load_slice(matrix + op.place(row, token, head), live ? op.head_width : 0);
  }
  __device__ void write(float* matrix, int token, HeadSlice slice) const {
    store_slice(matrix + op.place(row, token, head), op.head_width, slice);
  }

  const RowAttention& op;
  const int row = team_row(), head = blockIdx.y;
  const bool live = row < *op.rows.count;
  const float scale = rsqrtf(static_cast<float>(op.head_width));
  HeadSlice keys[kRowTokens], values[kRowTokens];
};

__global__ void __launch_bounds__(kBlockThreads, kResidentBlocks) row_attention_kernel(RowAttention op) {
  if (team_row() >= op.rows.capacity) return;
  const RowTokens own(op);
#pragma unroll 1
  for (int token = 0; token < kRowTokens; ++token) {
    const HeadSlice query = own.scale * own.read(op.query[blockIdx.z], token);
    float shares[kRowTokens], factors[kRowTokens], largest = -INFINITY, sum = 0;
#pragma unroll
    for (int key = 0; key < kRowTokens; ++key)
      largest = fmaxf(largest, shares[key] = dot(query, own.keys[key]));
#pragma unroll
    for (float& share : shares) sum += share = __expf(share - largest);
    op.draw(own.row, token, own.head, factors);
    HeadSlice output{};
#pragma unroll
    for (int key = 0; key < kRowTokens; ++key) {
      shares[key] /= sum;
      if (op.saved_shares && threadIdx.x == 0) op.shares_of(own.row, token, own.head)[key] = shares[key];
      output += shares[key] * factors[key] * own.values[key];
    }
    own.write(op.output[blockIdx.z], token, output);
  }
}

__global__ void __launch_bounds__(kBlockThreads, kResidentBlocks / 2)
    row_attention_backward_kernel(RowAttention op, RowAttentionGradients gradients) {
  if (team_row() >= op.rows.capacity) return;
  const RowTokens own(op);
  HeadSlice key_slopes[kRowTokens] = {}, value_slopes[kRowTokens] = {};
#pragma unroll 1
  for (int token = 0; token < kRowTokens; ++token) {
    const HeadSlice query = own.read(op.query.data, token), given = own.read(gradients.output, token);
    const float* shares = op.shares_of(own.row, token, own.head);
    float factors[kRowTokens], gains[kRowTokens], sum = 0;
    op.draw(own.row, token, own.head, factors);
#pragma unroll
    for (int key = 0; key < kRowTokens; ++key) {
      const float kept = shares[key] * factors[key];
      value_slopes[key] += kept * given;
      sum += gains[key] = kept * dot(given, own.values[key]);
    }
    HeadSlice query_slope{};
#pragma unroll
    for (int key = 0; key < kRowTokens; ++key) {
      const float slope = own.scale * (gains[key] - shares[key] * sum);
      query_slope += slope * own.keys[key];
      key_slopes[key] += slope * query;
    }
    own.write(gradients.query, token, query_slope);
  }
#pragma unroll
  for (int token = 0; token < kRowTokens; ++token) {
    own.write(gradients.key, token, key_slopes[token]);
    own.write(gradients.value, token, value_slopes[token]);
  }
}

}  // namespace

void attend_within_rows(Queue queue, const RowAttention& op) {
  launch(queue.stream, row_attention_kernel, by_heads(op.rows.capacity, kRowTokens, op.replicas), op);
}

void attend_within_rows_backward(Queue queue, const RowAttention& op,
                                 const RowAttentionGradients& gradients) {
  launch(queue.stream, row_attention_backward_kernel, by_heads(op.rows.capacity, kRowTokens), op, gradients);
}

}  // namespace graft::cuda
