// Attention within each graph, by online softmax: a thread keeps its query's running maximum, total and
// weighted sum, and rescales them once per chunk of keys. Neither scores nor bias are ever stored.
#include "kernels/cuda/attention.cuh"

#include "kernels/cuda/operations.hpp"

namespace graft::cuda {
namespace {

template <int D>
__global__ void __launch_bounds__(kAttentionThreads, resident_blocks(D, 2)) attend_kernel(Attention op) {
  const HeadThread thread(op);
  if (thread.head >= op.heads) return;
  float* distance_bias = shared_memory<float>() + threadIdx.y * kDistanceRows;
  stage_distance_bias(op, thread.head, distance_bias);
  if (thread.node >= op.graphs.nodes.capacity) return;

  float* output = op.output[blockIdx.z] + thread.output(thread.node);
  HeadVector<D> sum(op.head_width);
  if (thread.node >= *op.graphs.nodes.count) {
    sum.write(0, output);
    return;
  }

  const float* qkv = op.qkv[blockIdx.z];
  const HeadVector<D> query(op.head_width, qkv + thread.query(thread.node));
  PairBias<Role::query> pairs(op, thread, distance_bias);
  const Strided<float> keys = thread.keys(qkv, pairs.first), values = thread.values(qkv, pairs.first);
  float largest = -INFINITY, total = 0;
  for (int start = 0; start < pairs.size; start += kChunk) {
    float scores[kChunk];
    if (!pairs.chunk(start, scores)) continue;
    const float previous_largest = largest;
#pragma unroll
    for (int j = 0; j < kChunk; ++j) {
      scores[j] += thread.score_scale * query.dot(keys[pairs.clamped(start + j)]);
      largest = fmaxf(largest, scores[j]);
    }
    const float rescale = __expf(previous_largest - largest);
    total *= rescale;
    sum.scale(rescale);
    const DropoutFactors kept(op.dropout, thread.scalar(thread.node), start);
#pragma unroll
    for (int j = 0; j < kChunk; ++j) {
      const float weight = __expf(scores[j] - largest);
      total += weight;
      sum.add(weight * kept[j], values[pairs.clamped(start + j)]);
    }
  }
  sum.write(1 / total, output);
  if (op.saved_log_sum) op.saved_log_sum[thread.scalar(thread.node)] = largest + logf(total);
}

}  // namespace

void attend(Queue queue, const Attention& op) {
  if (uses_tensor_cores(op)) return half_attention(queue.stream, op);
  const auto run = [&]<int D>() {
    launch(queue.stream, attend_kernel<D>, attention_shape(op, kDistanceRows), op);
  };
  with_head_width(op.head_width, run, op.qkv, op.output);
}

}  // namespace graft::cuda
