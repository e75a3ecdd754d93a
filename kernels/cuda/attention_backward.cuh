// What attention's backward kernels share, in either precision: what the query kernel leaves for later ones,
// and how it sums the bias tables' gradients.
#pragma once

#include "kernels/cuda/attention.cuh"

namespace graft::cuda {

// Each lane sums its score gradients into a column of shared memory: a bin per row of the distance
// table, then one per power of P. The padding lets lanes read along rows without bank conflicts too.
inline constexpr int kBins = kDistanceRows + kProximityPowers;
inline constexpr int kBinStride = kWarp + 1;
inline constexpr int kBinFloats = kBins * kBinStride;
static_assert(kBins <= kWarp);

// A block of draws serves eight keys of one query, so a key's thread would draw eight times as many.
// The query's thread leaves it the decisions for a graph's first keys.
inline constexpr int kMostKeysWithSavedDropout = 256;

struct Intermediates {
  float* expected;       // [nodes, heads]: the gradient of the probabilities, averaged under them
  float* edge_gradient;  // [edges, heads]; null without an edge bias
  uint8_t* dropped;      // [chunks of keys, heads, nodes]; null without dropout, and on tensor cores
  PartialSums tables;    // a row per block of nodes; no data without a distance table or proximity weights
};

__device__ inline void clear_bins(float* bins) {
  for (int bin = 0; bin < kBins; ++bin) bins[bin * kBinStride + threadIdx.x] = 0;
}

// The whole warp calls it, and a lane sums one bin across it.
__device__ inline void store_bin_sums(const HeadThread& thread, const float* bins,
                                      const PartialSums& tables) {
  __syncwarp();
  const int bin = threadIdx.x;
  if (!tables.data || bin >= kBins) return;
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

// The kernels of attention_half.cu, which fill `intermediates` and the gradient of q, k and v.
void half_attention_backward(cudaStream_t stream, const Attention& op, const AttentionGradients& gradients,
                             const Intermediates& intermediates);

}  // namespace graft::cuda
