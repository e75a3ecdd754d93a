// Attention's backward pass. Probabilities are recomputed for a block of query groups, which gives the
// queries' and the tables' gradients; then each key sums its own over that block.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/attention_backward.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/attention_bias-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace graft::cpu::HWY_NAMESPACE {

template <int kWidth>
class AttentionBackward {
 public:
  AttentionBackward(const Attention& op, const AttentionGradients& gradients, Worker& worker)
      : op_(op),
        gradients_(gradients),
        tables_(worker, op),
        table_gradients_(worker, op),
        keys_(worker.take(int64_t{8} * width() * op.graphs.largest_graph)),
        key_gradients_(worker.take(int64_t{8} * width() * op.graphs.largest_graph)),
        queries_(worker.take(kBlockGroups * width() * kLanes)),
        given_(worker.take(kBlockGroups * width() * kLanes)),
        outputs_(worker.take(kBlockGroups * width() * kLanes)),
        log_sums_(worker.take(kBlockGroups * kLanes)),
        score_gradients_(take_key_vectors(worker, op, kBlockGroups)),
        weights_(take_key_vectors(worker, op, kBlockGroups)) {
    tables_.load(0);
  }

  void run(const HeadQuad& quad) {
    const int row_size = op_.heads * width();
    const QuadColumns qkv(op_.qkv.data, 3 * row_size, quad, width());
    const QuadColumns result(gradients_.qkv, 3 * row_size, quad, width());
    pack_keys(qkv, quad, width(), keys_);
    std::fill_n(key_gradients_, int64_t{8} * width() * quad.nodes, 0.0F);
    for (int first = quad.part * kBlockQueries; first < quad.nodes; first += quad.parts * kBlockQueries) {
      const int groups = block_groups(quad, first);
      pack_groups(qkv, quad, first, groups, width(), queries_);
      pack_groups({gradients_.output, row_size, quad, width()}, quad, first, groups, width(), given_);
      pack_groups({op_.output.data, row_size, quad, width()}, quad, first, groups, width(), outputs_);
      pack_groups({op_.saved_log_sum, op_.heads, quad, 1}, quad, first, groups, 1, log_sums_);
      for (int group = 0; group < groups; ++group)
        differentiate_group(quad, first + group * kGroupQueries, group);
      unpack_groups(outputs_, quad, first, groups, width(), result);
      add_over_block(quad, groups, score_gradients_, queries_, key_gradients_);
      add_over_block(quad, groups, weights_, given_, key_gradients_ + 4 * width());
    }
    for (int node = 0; node < quad.nodes; ++node) {
      const float* sums = key_gradients_ + int64_t{8} * width() * node;
      from_quads(sums, 4, quad.heads, width(), result[node] + row_size);
      from_quads(sums + 4 * width(), 4, quad.heads, width(), result[node] + 2 * row_size);
    }
  }

  void finish() const { table_gradients_.add_to(gradients_); }

 private:
  static constexpr int kRoom = kWidth > 0 ? kWidth : kMaxHeadWidth;
  int width() const { return kWidth > 0 ? kWidth : op_.head_width; }
  static int64_t tile_size(const HeadQuad& quad) {
    return round_up(quad.nodes, kDropoutDrawsPerBlock) * kLanes;
  }

  // Fills the group's two tiles, scales its queries, and replaces its outputs with the queries' gradients.
  void differentiate_group(const HeadQuad& quad, int first_query, int group) {
    const int width = this->width(), nodes = quad.nodes, start = group * width * kLanes;
    const bool drops = op_.dropout.rate > 0;
    float *scores = score_gradients_ + group * tile_size(quad), *weights = weights_ + group * tile_size(quad);
    const float* keys = keys_;
    tables_.fill_tile(quad, first_query, scores);
    if (drops) draw_factors(op_, quad, first_query, weights);

    const Floats scale = splat(1 / std::sqrt(static_cast<float>(width)));
    const FirstLanes real{std::min(kLanes, 4 * (nodes - first_query))};
    Floats vectors[kRoom];
    for (int d = 0; d < width; ++d) {
      const Floats query = kAll.load(queries_ + start + d * kLanes) * scale;
      kAll.store(query, queries_ + start + d * kLanes);
      vectors[d] = query * splat(kLog2E);
    }
    const Floats log_sum = kAll.load(log_sums_ + group * kLanes);
    for (int64_t key = 0; key < nodes; ++key) {
      const Floats score =
          add_products(kAll.load(scores + key * kLanes), vectors, keys + key * 8 * width, width);
      kAll.store(power_of_two(score - log_sum), scores + key * kLanes);
    }

    Floats mean = zeros();  // of the weights' gradients, under the probabilities
    for (int d = 0; d < width; ++d) {
      vectors[d] = real.only(kAll.load(given_ + start + d * kLanes));
      kAll.store(vectors[d], given_ + start + d * kLanes);
      mean = hn::MulAdd(vectors[d], kAll.load(outputs_ + start + d * kLanes), mean);
    }
    for (int64_t key = 0; key < nodes; ++key) {
      const Floats probability = kAll.load(scores + key * kLanes);
      const Floats weight = drops ? probability * kAll.load(weights + key * kLanes) : probability;
      const Floats weight_gradient = add_products(zeros(), vectors, keys + (key * 8 + 4) * width, width);
      kAll.store(weight, weights + key * kLanes);
      kAll.store(hn::MulSub(weight, weight_gradient, probability * mean), scores + key * kLanes);
    }

    for (int d = 0; d < width; ++d) vectors[d] = zeros();
    for (int64_t key = 0; key < nodes; ++key) {
      add_weighted(vectors, kAll.load(scores + key * kLanes), keys + key * 8 * width, width);
    }
    for (int d = 0; d < width; ++d) kAll.store(vectors[d] * scale, outputs_ + start + d * kLanes);
    table_gradients_.add_tile(quad, first_query, scores);
  }

  // totals[key, d] += the sum over the block's queries of tiles[query, key] * block[query, d].
  void add_over_block(const HeadQuad& quad, int groups, const float* tiles, const float* block,
                      float* totals) const {
    const int width = this->width(), nodes = quad.nodes;
    const int64_t tile = tile_size(quad);
    for (int64_t key = 0; key < nodes; ++key, totals += 8 * width) {
      Floats sums[kRoom];
      for (int d = 0; d < width; ++d) sums[d] = zeros();
      for (int group = 0; group < groups; ++group) {
        const Floats factor = kAll.load(tiles + group * tile + key * kLanes);
#pragma GCC unroll 16
        for (int d = 0; d < width; ++d)
          sums[d] = hn::MulAdd(factor, kAll.load(block + (group * width + d) * kLanes), sums[d]);
      }
#pragma GCC unroll 16
      for (int d = 0; d < width; ++d)
        hn::Store(hn::Load(kQuad, totals + 4 * d) + sum_quads(sums[d]), kQuad, totals + 4 * d);
    }
  }

  const Attention& op_;
  const AttentionGradients& gradients_;
  QuadTables tables_, table_gradients_;
  float *keys_, *key_gradients_;
  float *queries_, *given_, *outputs_, *log_sums_;  // of one block
  float *score_gradients_, *weights_;               // a tile for each of its groups
};

// Workers that share a quad each fill a gradient of q, k and v of their own, and these are summed.
inline constexpr int64_t kMostSharedFloats = 1 << 23;

void attend_backward(const Attention& op, const AttentionGradients& gradients, Worker& worker) {
  AttentionGradients parts = gradients;
  const int64_t qkv_floats = int64_t{3} * *op.graphs.nodes.count * op.heads * op.head_width;
  const bool shared = shares_quads(op, worker.count()) && qkv_floats <= kMostSharedFloats;
  if (shared) {
    parts.qkv = worker.partial(gradients.qkv, qkv_floats);
    if (worker.index() == 0) std::fill_n(parts.qkv, qkv_floats, 0.0F);
  }
  const auto partial = [&](Input table, float* total, int rows) {
    return worker.partial(table ? total : nullptr, rows * op.heads);
  };
  parts.distance_table = partial(op.bias.distance_table, gradients.distance_table, kDistanceRows);
  parts.proximity_weights = partial(op.bias.proximity_weights, gradients.proximity_weights, kProximityTerms);
  parts.edge_table = partial(op.bias.edge_table, gradients.edge_table, op.graphs.edge_codes.table_rows);
  with_head_width(op.head_width, [&](auto width) {
    AttentionBackward<width()> backward(op, parts, worker);
    for_each_quad(worker, op, shared, [&](int, const HeadQuad& quad) { backward.run(quad); });
    backward.finish();
  });
}

}  // namespace graft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graft::cpu {

HWY_EXPORT(attend_backward);

// Backward needs more than forward does.
ScratchSize attention_scratch(const Workload& workload) {
  constexpr int64_t kBlockLanes = HWY_NAMESPACE::kBlockGroups * kMaxLanes;
  const int64_t tables = 3 * round_up(workload.heads, 4) *
                         (HWY_NAMESPACE::kDistances + kProximityPowers + workload.edge_table_rows);
  const int64_t per_key = 16 * workload.head_width + 2 * kBlockLanes;
  const int64_t qkv_floats = int64_t{3} * workload.nodes * workload.heads * workload.head_width;
  const int64_t shared = workload.largest_graph >= kLargeGraph
                             ? std::min(qkv_floats, HWY_NAMESPACE::kMostSharedFloats) + kMaxLanes
                             : 0;
  return {.per_worker = shared + tables + per_key * round_up(workload.largest_graph, kDropoutDrawsPerBlock) +
                        (3 * workload.head_width + 2) * kBlockLanes};
}

void CpuBackend::attend_backward(const Attention& op, const AttentionGradients& gradients) {
  team_.run_over_rows(*op.graphs.nodes.count, HWY_DYNAMIC_DISPATCH(attend_backward), op, gradients);
}

}  // namespace graft::cpu
#endif
