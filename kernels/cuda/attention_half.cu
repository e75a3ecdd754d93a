// Attention at head width 16 with every product on tensor cores, by the tiles of attention_tiles.cuh.
// The three kernels do what those of attention.cu and attention_backward.cu do, and softmax stays in fp32.
#include <cfloat>

#include "kernels/cuda/attention_backward.cuh"
#include "kernels/cuda/attention_tiles.cuh"

namespace graft::cuda {
namespace {

constexpr int kRowLanes = 4;  // that share an own node
constexpr int kResidentTiles = 3;

// Sets this thread's head of a row to zero, if its node is in the tail.
__device__ void zero_tail(const Attention& op, const HeadThread& thread, float* matrix, int64_t offset) {
  if (thread.node >= *op.graphs.nodes.count && thread.node < op.graphs.nodes.capacity)
    HeadVector<kHalfHeadWidth>(kHalfHeadWidth).write(0, matrix + offset);
}

__device__ void attend_tile(const Attention& op, const HeadThread& thread, const Tile& tile, float* shared) {
  const float* qkv = op.qkv[blockIdx.z];
  const OwnRows queries(tile, thread.queries(qkv, tile.first));
  TileBias<Role::query> bias(op, tile, thread.head, shared);
  OwnSums sums;
  // Finite, since a row may see nothing in a tile where others do.
  float largest[2] = {-FLT_MAX, -FLT_MAX}, total[2] = {};
  for (int start = 0; start < tile.size; start += kTile) {
    Cells scores;
    if (!bias.cells(start, scores)) continue;
    Cells products = queries.times(tile, thread.keys(qkv, tile.first), start);
    const float previous[2] = {largest[0], largest[1]};
    Cells::for_each([&](int cell) {
      scores[cell] += thread.score_scale * products[cell];
      largest[Cells::half(cell)] = fmaxf(largest[Cells::half(cell)], scores[cell]);
    });
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      largest[half] = lane_maximum(largest[half], kRowLanes);
      const float rescale = __expf(previous[half] - largest[half]);
      total[half] *= rescale;
      sums.scale(half, rescale);
    }
    Cells weights = dropout_cells<Role::query>(op, thread, tile, start);
    Cells::for_each([&](int cell) {
      const float weight = __expf(scores[cell] - largest[Cells::half(cell)]);
      total[Cells::half(cell)] += weight;
      weights[cell] *= weight;
    });
    sums.add(tile, weights, thread.values(qkv, tile.first), start);
  }
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const float sum = lane_sum(total[half], kRowLanes);
    sums.write(tile, half, 1 / sum, op.output[blockIdx.z] + thread.output(tile.first), thread.row_width);
    if (op.saved_log_sum && tile.own(half) < tile.size && threadIdx.x % kRowLanes == 0)
      op.saved_log_sum[thread.scalar(tile.first + tile.own(half))] = largest[half] + logf(sum);
  }
}

__global__ void __launch_bounds__(kAttentionThreads, kResidentTiles) attend_half_kernel(const Attention op) {
  const HeadThread thread(op);
  if (thread.head >= op.heads) return;
  float* shared = shared_memory<float>() + threadIdx.y * kTileSharedFloats;
  stage_distance_bias(op, thread.head, shared);
  zero_tail(op, thread, op.output[blockIdx.z], thread.output(thread.node));
  for_each_tile(op.graphs, [&](const Tile& tile) { attend_tile(op, thread, tile, shared); });
}

__device__ void query_tile_backward(const Attention& op, const AttentionGradients& gradients,
                                    const Intermediates& intermediates, const HeadThread& thread,
                                    const Tile& tile, float* shared, float* bins) {
  const Strided<float> keys = thread.keys(op.qkv.data, tile.first);
  const Strided<float> given_rows = thread.outputs(gradients.output, tile.first);
  const OwnRows queries(tile, thread.queries(op.qkv.data, tile.first)), given(tile, given_rows);
  float expected[2], log_sums[2];
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int own = tile.clamped(tile.own(half));
    const Quad output = head_quad(op.output.data + thread.output(tile.first + own));
    expected[half] = lane_sum((head_quad(given_rows[own]) * output).sum(), kRowLanes);
    log_sums[half] = op.saved_log_sum[thread.scalar(tile.first + own)];
    if (tile.own(half) < tile.size && threadIdx.x % kRowLanes == 0)
      intermediates.expected[thread.scalar(tile.first + own)] = expected[half];
  }

  TileBias<Role::query> bias(op, tile, thread.head, shared);
  OwnSums sums;
  Proximities weight_gradients{};
  for (int start = 0; start < tile.size; start += kTile) {
    Cells scores;
    if (!bias.cells(start, scores)) continue;
    Cells products = queries.times(tile, keys, start),
          kept = dropout_cells<Role::query>(op, thread, tile, start);
    Cells score_gradients = given.times(tile, thread.values(op.qkv.data, tile.first), start);
    Cells::for_each([&](int cell) {
      const int half = Cells::half(cell);
      const float probability = __expf(scores[cell] + thread.score_scale * products[cell] - log_sums[half]);
      score_gradients[cell] = probability * (kept[cell] * score_gradients[cell] - expected[half]);
    });
    sums.add(tile, score_gradients, keys, start);
    if (intermediates.tables.data) {
      Cells::for_each([&](int cell) {
        bins[distance_row(bias.hops(start, cell)) * kBinStride] += score_gradients[cell];
      });
    }
    if (op.bias.proximity_weights) {
      Cells::for_each([&](int cell) {
        for (int k = 0; k < kProximityPowers; ++k)
          weight_gradients.power[k] += score_gradients[cell] * bias.proximity(start, cell, k);
      });
    }
    if (intermediates.edge_gradient) bias.store_edge_cells(score_gradients, intermediates.edge_gradient);
  }
#pragma unroll
  for (int half = 0; half < 2; ++half)
    sums.write(tile, half, thread.score_scale, gradients.qkv + thread.query(tile.first),
               3 * thread.row_width);
  for (int k = 0; k < kProximityPowers; ++k)
    bins[(kDistanceRows + k) * kBinStride] += weight_gradients.power[k];
}

__global__ void __launch_bounds__(kAttentionThreads, kResidentTiles)
    query_gradient_half_kernel(const Attention op, const AttentionGradients gradients,
                               const Intermediates intermediates) {
  const HeadThread thread(op);
  if (thread.head >= op.heads) return;
  float* shared = shared_memory<float>() + threadIdx.y * (kTileSharedFloats + kBinFloats);
  float* bins = shared + kTileSharedFloats;
  clear_bins(bins);
  stage_distance_bias(op, thread.head, shared);
  zero_tail(op, thread, gradients.qkv, thread.query(thread.node));
  for_each_tile(op.graphs, [&](const Tile& tile) {
    query_tile_backward(op, gradients, intermediates, thread, tile, shared, bins + threadIdx.x);
  });
  store_bin_sums(thread, bins, intermediates.tables);
}

__device__ void key_tile_backward(const Attention& op, const AttentionGradients& gradients,
                                  const float* all_expected, const HeadThread& thread, const Tile& tile,
                                  float* shared) {
  const float* qkv = op.qkv.data;
  const OwnRows keys(tile, thread.keys(qkv, tile.first)), values(tile, thread.values(qkv, tile.first));
  const Strided<float> queries = thread.queries(qkv, tile.first);
  const Strided<float> given = thread.outputs(gradients.output, tile.first);
  const Strided<float> log_sums = thread.scalars(op.saved_log_sum, tile.first);
  const Strided<float> expected = thread.scalars(all_expected, tile.first);
  TileBias<Role::key> bias(op, tile, thread.head, shared);
  OwnSums key_sums, value_sums;
  for (int start = 0; start < tile.size; start += kTile) {
    Cells scores;
    if (!bias.cells(start, scores)) continue;
    Cells products = keys.times(tile, queries, start), score_gradients = values.times(tile, given, start);
    Cells weights = dropout_cells<Role::key>(op, thread, tile, start);
    Cells::for_each([&](int cell) {
      const int query = tile.clamped(start + Cells::partner(cell));
      const float probability = __expf(scores[cell] + thread.score_scale * products[cell] - *log_sums[query]);
      score_gradients[cell] = probability * (weights[cell] * score_gradients[cell] - *expected[query]);
      weights[cell] *= probability;
    });
    key_sums.add(tile, score_gradients, queries, start);
    value_sums.add(tile, weights, given, start);
  }
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    key_sums.write(tile, half, thread.score_scale, gradients.qkv + thread.key(tile.first),
                   3 * thread.row_width);
    value_sums.write(tile, half, 1, gradients.qkv + thread.value(tile.first), 3 * thread.row_width);
  }
}

__global__ void __launch_bounds__(kAttentionThreads, kResidentTiles)
    key_gradient_half_kernel(const Attention op, const AttentionGradients gradients, const float* expected) {
  const HeadThread thread(op);
  if (thread.head >= op.heads) return;
  float* shared = shared_memory<float>() + threadIdx.y * kTileSharedFloats;
  stage_distance_bias(op, thread.head, shared);
  zero_tail(op, thread, gradients.qkv, thread.key(thread.node));
  zero_tail(op, thread, gradients.qkv, thread.value(thread.node));
  for_each_tile(op.graphs,
                [&](const Tile& tile) { key_tile_backward(op, gradients, expected, thread, tile, shared); });
}

}  // namespace

void half_attention(cudaStream_t stream, const Attention& op) {
  launch(stream, attend_half_kernel, attention_shape(op, kTileSharedFloats), op);
}

void half_attention_backward(cudaStream_t stream, const Attention& op, const AttentionGradients& gradients,
                             const Intermediates& intermediates) {
  launch(stream, query_gradient_half_kernel, attention_shape(op, kTileSharedFloats + kBinFloats), op,
         gradients, intermediates);
  launch(stream, key_gradient_half_kernel, attention_shape(op, kTileSharedFloats), op, gradients,
         intermediates.expected);
}

}  // namespace graft::cuda
