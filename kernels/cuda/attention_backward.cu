// Attention's gradients, with the probabilities recomputed from the saved log-sums. One kernel has a
// thread per query and gives the gradients of q and of the bias; a second has a thread per key and
// gives those of k and v. No two threads write one address, so there are no atomics.
#include "kernels/cuda/attention.cuh"
#include "kernels/cuda/operations.hpp"

namespace graft::cuda {
namespace {

// Each lane sums its score gradients into a column of shared memory: a bin per row of the distance
// table, then one per power of P. The padding lets lanes read along rows without bank conflicts too.
constexpr int kBins = kDistanceRows + kProximityPowers;
constexpr int kBinStride = kWarp + 1;
constexpr int kQuerySharedFloats = kDistanceRows + kBins * kBinStride;
static_assert(kBins <= kWarp);

struct Intermediates {
  float* expected;       // [nodes, heads]: the gradient of the probabilities, averaged under them
  float* edge_gradient;  // [edges, heads]; null without an edge bias
  PartialSums tables;    // a row per block of nodes; no data without a distance table or proximity weights
};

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
    float bias[kChunk], score_gradients[kChunk];
    if (!pairs.chunk(start, bias)) continue;
    const DropoutFactors kept(op.dropout, thread.scalar(thread.node), start);
#pragma unroll
    for (int j = 0; j < kChunk; ++j) {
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

// A lane sums one bin across the warp.
__device__ void store_bin_sums(const HeadThread& thread, const float* bins, const PartialSums& tables) {
  const int bin = threadIdx.x;
  if (bin >= kBins) return;
  float sum = 0;
  for (int lane = 0; lane < kWarp; ++lane) sum += bins[bin * kBinStride + lane];
  float* distance_table = tables.data + blockIdx.x * tables.size();
  float* proximity_weights = distance_table + tables.first.size + thread.head * kProximityTerms;
  if (bin < kDistanceRows)
    distance_table[thread.scalar(bin)] = sum;
  else
    proximity_weights[1 + bin - kDistanceRows] = sum;
  if (bin == 0) proximity_weights[0] = sum;  // P^0 is 1 at distance 0
}

template <int D>
__global__ void __launch_bounds__(kAttentionThreads, resident_blocks(D, 3))
    query_gradient_kernel(Attention op, AttentionGradients gradients, Intermediates intermediates) {
  const HeadThread thread(op);
  if (thread.head >= op.heads) return;
  float* distance_bias = shared_memory<float>() + threadIdx.y * kQuerySharedFloats;
  float* bins = distance_bias + kDistanceRows;
  for (int bin = 0; bin < kBins; ++bin) bins[bin * kBinStride + threadIdx.x] = 0;
  stage_distance_bias(op, thread.head, distance_bias);

  if (thread.node < *op.graphs.nodes.count)
    query_backward<D>(op, gradients, intermediates, distance_bias, bins + threadIdx.x);
  else if (thread.node < op.graphs.nodes.capacity)
    HeadVector<D>(op.head_width).write(0, gradients.qkv + thread.query(thread.node));

  if (!intermediates.tables.data) return;
  __syncwarp();
  store_bin_sums(thread, bins, intermediates.tables);
}

template <int D>
__global__ void __launch_bounds__(kAttentionThreads, resident_blocks(D, 4))
    key_gradient_kernel(Attention op, AttentionGradients gradients, const float* all_expected) {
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
    const Strided<float> expected = thread.scalars(all_expected, pairs.first);
    const int own = thread.node - pairs.first;
    for (int start = 0; start < pairs.size; start += kChunk) {
      float bias[kChunk];
      if (!pairs.chunk(start, bias)) continue;
#pragma unroll
      for (int j = 0; j < kChunk; ++j) {
        const int query = pairs.clamped(start + j);
        const float kept = DropoutFactors(op.dropout, thread.scalar(pairs.first + query), own)[own];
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
           intermediates.expected);
  };
  with_head_width(op.head_width, run, op.qkv, op.output, gradients.output, gradients.qkv);

  if (intermediates.tables.data) add_partial_sums(queue, intermediates.tables);
  if (has_edge_bias(op))
    add_edge_table_gradient(queue, op.graphs, op.heads, intermediates.edge_gradient, gradients.edge_table);
}

size_t attention_scratch(const Workload& workload) {
  return scratch_for<float>(int64_t{workload.nodes} * workload.heads) +
         scratch_for<float>(table_partial_floats(workload.nodes, workload.heads)) +
         edge_table_scratch(workload, workload.heads);
}

}  // namespace graft::cuda
