// Attention's gradients, with the probabilities recomputed from the saved log-sums. One kernel has a
// thread per query and gives the gradients of q and of the bias; a second has a thread per key and
// gives those of k and v. No two threads write one address, so there are no atomics.
#include "kernels/cuda/attention_backward.cuh"

#include "kernels/cuda/operations.hpp"

namespace graft::cuda {
namespace {

constexpr int kQuerySharedFloats = kDistanceRows + kBinFloats;

// Where the dropout of the chunk with `key` is saved, for each node from the batch's first on; or null.
__device__ uint8_t* saved_dropout(const Attention& op, const HeadThread& thread, uint8_t* dropped, int key) {
  if (!dropped || key >= kMostKeysWithSavedDropout) return nullptr;
  return dropped + int64_t{key / kChunk * op.heads + thread.head} * op.graphs.nodes.capacity;
}

template <int D>
__device__ void query_backward(const Attention& op, const AttentionGradients& gradients,
                               const Intermediates& intermediates, const float* distance_bias, float* bins) {
  const HeadThread thread(op);
  const float* qkv = op.qkv.data;
  const HeadVector<D> query(op.head_width, qkv + thread.query(thread.node));
  const HeadVector<D> output_gradient(op.head_width, gradients.output + thread.output(thread.node));
  const float expected = output_gradient.dot(op.output.data + thread.output(thread.node));
  const float log_sum = op.saved_log_sum[thread.scalar(thread.node)];
  intermediates.expected[thread.scalar(thread.node)] = expected;

  HeadVector<D> query_gradient(op.head_width);
  Proximities weight_gradients{};
  PairBias<Role::query> pairs(op, thread, distance_bias);
  const Strided<float> keys = thread.keys(qkv, pairs.first), values = thread.values(qkv, pairs.first);
  for (int start = 0; start < pairs.size; start += kChunk) {
    const int first_edge = pairs.next_entry();
    float bias[kChunk], score_gradients[kChunk] = {};
    if (!pairs.chunk(start, bias)) continue;
    const DropoutFactors kept(op.dropout, thread.scalar(thread.node), start);
    if (uint8_t* saved = saved_dropout(op, thread, intermediates.dropped, start))
      saved[thread.node] = kept.dropped();
#pragma unroll
    for (int j = 0; j < kChunk; ++j) {
      if (pairs.ends_halfway(start, j)) break;
      const int key = pairs.clamped(start + j);
      const float probability = __expf(bias[j] + thread.score_scale * query.dot(keys[key]) - log_sum);
      score_gradients[j] = probability * (kept[j] * output_gradient.dot(values[key]) - expected);
      query_gradient.add(score_gradients[j], keys[key]);
    }
    if (intermediates.tables.data) {
#pragma unroll
      for (int j = 0; j < kChunk; ++j)
        bins[distance_row(pairs.hops(pairs.clamped(start + j))) * kBinStride] += score_gradients[j];
    }
    if (op.bias.proximity_weights) {
#pragma unroll
      for (int j = 0; j < kChunk; ++j) {
        const Proximities proximities = pairs.proximities(pairs.clamped(start + j));
        for (int k = 0; k < kProximityPowers; ++k)
          weight_gradients.power[k] += score_gradients[j] * proximities.power[k];
      }
    }
    for (int edge = first_edge; edge < pairs.next_entry(); ++edge) {
      const int place = pairs.partner_of(edge) - start;
      float gradient = 0;
#pragma unroll
      for (int j = 0; j < kChunk; ++j) gradient += j == place ? score_gradients[j] : 0.0F;
      intermediates.edge_gradient[thread.scalar(edge)] = gradient;
    }
  }
  query_gradient.write(thread.score_scale, gradients.qkv + thread.query(thread.node));
  for (int k = 0; k < kProximityPowers; ++k)
    bins[(kDistanceRows + k) * kBinStride] = weight_gradients.power[k];
}

template <int D>
__global__ void __launch_bounds__(kAttentionThreads, resident_blocks(D, 3))
    query_gradient_kernel(Attention op, AttentionGradients gradients, Intermediates intermediates) {
  const HeadThread thread(op);
  if (thread.head >= op.heads) return;
  float* distance_bias = shared_memory<float>() + threadIdx.y * kQuerySharedFloats;
  float* bins = distance_bias + kDistanceRows;
  clear_bins(bins);
  stage_distance_bias(op, thread.head, distance_bias);

  if (thread.node < *op.graphs.nodes.count)
    query_backward<D>(op, gradients, intermediates, distance_bias, bins + threadIdx.x);
  else if (thread.node < op.graphs.nodes.capacity)
    HeadVector<D>(op.head_width).write(0, gradients.qkv + thread.query(thread.node));
  store_bin_sums(thread, bins, intermediates.tables);
}

template <int D>
__global__ void __launch_bounds__(kAttentionThreads, resident_blocks(D, 4))
    key_gradient_kernel(Attention op, AttentionGradients gradients, Intermediates intermediates) {
  const HeadThread thread(op);
  if (thread.head >= op.heads) return;
  float* distance_bias = shared_memory<float>() + threadIdx.y * kDistanceRows;
  stage_distance_bias(op, thread.head, distance_bias);
  if (thread.node >= op.graphs.nodes.capacity) return;

  HeadVector<D> key_gradient(op.head_width), value_gradient(op.head_width);
  if (thread.node < *op.graphs.nodes.count) {
    const float* qkv = op.qkv.data;
    const HeadVector<D> key(op.head_width, qkv + thread.key(thread.node));
    const HeadVector<D> value(op.head_width, qkv + thread.value(thread.node));
    PairBias<Role::key> pairs(op, thread, distance_bias);
    const Strided<float> queries = thread.queries(qkv, pairs.first);
    const Strided<float> output_gradients = thread.outputs(gradients.output, pairs.first);
    const Strided<float> log_sums = thread.scalars(op.saved_log_sum, pairs.first);
    const Strided<float> expected = thread.scalars(intermediates.expected, pairs.first);
    const int own = thread.node - pairs.first;
    const uint8_t* saved = saved_dropout(op, thread, intermediates.dropped, own);
    for (int start = 0; start < pairs.size; start += kChunk) {
      float bias[kChunk];
      if (!pairs.chunk(start, bias)) continue;
      uint32_t dropped = 0;  // a bit per query. A query that cannot see this key may have saved nothing.
      if (saved) {
#pragma unroll
        for (int j = 0; j < kChunk; ++j)
          if (bias[j] != -INFINITY) dropped |= (saved[pairs.first + start + j] >> own % kChunk & 1U) << j;
      } else if (intermediates.dropped) {
#pragma unroll 2
        for (int j = 0; j < kChunk; ++j) {
          const DropoutFactors drawn(op.dropout, thread.scalar(pairs.first + start + j), own);
          dropped |= (drawn.dropped() >> own % kChunk & 1U) << j;
        }
      }
      const DropoutFactors factors(op.dropout.rate, dropped);
#pragma unroll
      for (int j = 0; j < kChunk; ++j) {
        if (pairs.ends_halfway(start, j)) break;
        const int query = pairs.clamped(start + j);
        const float kept = factors[j];
        const float probability =
            __expf(bias[j] + thread.score_scale * key.dot(queries[query]) - *log_sums[query]);
        key_gradient.add(probability * (kept * value.dot(output_gradients[query]) - *expected[query]),
                         queries[query]);
        value_gradient.add(probability * kept, output_gradients[query]);
      }
    }
  }
  key_gradient.write(thread.score_scale, gradients.qkv + thread.key(thread.node));
  value_gradient.write(1, gradients.qkv + thread.value(thread.node));
}

int64_t table_partial_floats(int nodes, int heads) {
  return ceil_div(nodes, kWarp) * (kDistanceRows + kProximityTerms) * heads;
}

int64_t saved_dropout_bytes(int nodes, int heads, int largest_graph) {
  return ceil_div(std::min(largest_graph, kMostKeysWithSavedDropout), kChunk) * heads * nodes;
}

}  // namespace

void attend_backward(Queue queue, const Attention& op, const AttentionGradients& gradients) {
  const AttentionBias& bias = op.bias;
  const int nodes = op.graphs.nodes.capacity;
  Intermediates intermediates{.expected = queue.take<float>(int64_t{nodes} * op.heads)};
  if (bias.distance_table || bias.proximity_weights) {
    intermediates.tables = {
        .count = static_cast<int>(ceil_div(nodes, kWarp)),
        .first = {bias.distance_table ? gradients.distance_table : nullptr, kDistanceRows * op.heads},
        .second = {bias.proximity_weights ? gradients.proximity_weights : nullptr,
                   kProximityTerms * op.heads}};
    intermediates.tables.data = take_partial_sums(queue, intermediates.tables);
  }
  if (has_edge_bias(op))
    intermediates.edge_gradient = queue.take<float>(int64_t{op.graphs.edge_capacity} * op.heads);

  const auto run = [&]<int D>() {
    launch(queue.stream, query_gradient_kernel<D>, attention_shape(op, kQuerySharedFloats), op, gradients,
           intermediates);
    launch(queue.stream, key_gradient_kernel<D>, attention_shape(op, kDistanceRows), op, gradients,
           intermediates);
  };
  if (uses_tensor_cores(op, gradients.output, gradients.qkv)) {
    half_attention_backward(queue.stream, op, gradients, intermediates);
  } else {
    if (op.dropout.rate > 0)
      intermediates.dropped =
          queue.take<uint8_t>(saved_dropout_bytes(nodes, op.heads, op.graphs.largest_graph));
    with_head_width(op.head_width, run, op.qkv, op.output, gradients.output, gradients.qkv);
  }

  if (intermediates.tables.data) add_partial_sums(queue, intermediates.tables);
  if (has_edge_bias(op))
    add_edge_table_gradient(queue, op.graphs, op.heads, intermediates.edge_gradient, gradients.edge_table);
}

size_t attention_scratch(const Workload& workload) {
  return scratch_for<float>(int64_t{workload.nodes} * workload.heads) +
         scratch_for<float>(table_partial_floats(workload.nodes, workload.heads)) +
         scratch_for<uint8_t>(saved_dropout_bytes(workload.nodes, workload.heads, workload.largest_graph)) +
         edge_table_scratch(workload, workload.heads);
}

}  // namespace graft::cuda
