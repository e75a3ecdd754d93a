// Attention's forward pass; attention-inl.hpp describes the layout. A group's scores stay in a tile that
// is linear in the graph's nodes, and only their log-sum is saved.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/attention.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/attention_bias-inl.hpp"

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace graft::cpu::HWY_NAMESPACE {

template <int kWidth>
class AttentionForward {
 public:
  AttentionForward(const Attention& op, Worker& worker)
      : op_(op),
        tables_(worker, op),
        keys_(worker.take(int64_t{8} * width() * op.graphs.largest_graph)),
        block_(worker.take(kBlockGroups * width() * kLanes)),
        scores_(take_key_vectors(worker, op)),
        factors_(take_key_vectors(worker, op)) {}

  void run(int replica, const HeadQuad& quad) {
    if (replica != loaded_replica_) tables_.load(loaded_replica_ = replica);
    const int row_size = op_.heads * width();
    const QuadColumns qkv(op_.qkv[replica], 3 * row_size, quad, width());
    pack_keys(qkv, quad, width(), keys_);
    for (int first = quad.part * kBlockQueries; first < quad.nodes; first += quad.parts * kBlockQueries) {
      const int groups = block_groups(quad, first);
      pack_groups(qkv, quad, first, groups, width(), block_);
      for (int group = 0; group < groups; ++group) {
        attend_group(quad, first + group * kGroupQueries, block_ + group * width() * kLanes);
      }
      unpack_groups(block_, quad, first, groups, width(), {op_.output[replica], row_size, quad, width()});
    }
  }

 private:
  static constexpr int kRoom = kWidth > 0 ? kWidth : kMaxHeadWidth;
  int width() const { return kWidth > 0 ? kWidth : op_.head_width; }

  // Replaces the group's queries with its outputs.
  void attend_group(const HeadQuad& quad, int first_query, float* group) {
    const int width = this->width(), nodes = quad.nodes;
    const bool drops = op_.dropout.rate > 0;
    float* scores = scores_;
    const float *keys = keys_, *factors = factors_;
    tables_.fill_tile(quad, first_query, scores);
    if (drops) draw_factors(op_, quad, first_query, factors_);

    Floats vectors[kRoom];
    const Floats scale = splat(kLog2E / std::sqrt(static_cast<float>(width)));
    for (int d = 0; d < width; ++d) vectors[d] = kAll.load(group + d * kLanes) * scale;
    Floats largest = splat(-INFINITY), total = zeros();
    for (int64_t key = 0; key < nodes; ++key) {
      const Floats score =
          add_products(kAll.load(scores + key * kLanes), vectors, keys + key * 8 * width, width);
      largest = hn::Max(largest, score);
      kAll.store(score, scores + key * kLanes);
    }
    for (int d = 0; d < width; ++d) vectors[d] = zeros();
    for (int64_t key = 0; key < nodes; ++key) {
      Floats weight = power_of_two(kAll.load(scores + key * kLanes) - largest);
      total += weight;
      if (drops) weight *= kAll.load(factors + key * kLanes);
      add_weighted(vectors, weight, keys + (key * 8 + 4) * width, width);
    }
    const Floats share = splat(1) / total;
    for (int d = 0; d < width; ++d) kAll.store(vectors[d] * share, group + d * kLanes);
    if (op_.saved_log_sum != nullptr)
      save(quad, first_query, hn::MulAdd(hn::Log(kFloats, total), splat(kLog2E), largest));
  }

  HWY_INLINE void save(const HeadQuad& quad, int first_query, Floats log_sums) const {
    float lanes[kLanes];
    kAll.store(log_sums, lanes);
    unpack_groups(lanes, quad, first_query, 1, 1, {op_.saved_log_sum, op_.heads, quad, 1});
  }

  const Attention& op_;
  QuadTables tables_;
  int loaded_replica_ = -1;
  float *keys_, *block_, *scores_, *factors_;
};

void attend(const Attention& op, Worker& worker) {
  with_head_width(op.head_width, [&](auto width) {
    AttentionForward<width()> forward(op, worker);
    for_each_quad(worker, op, shares_quads(op, worker.count()),
                  [&](int replica, const HeadQuad& quad) { forward.run(replica, quad); });
  });
}

}  // namespace graft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graft::cpu {

HWY_EXPORT(attend);

void CpuBackend::attend(const Attention& op) {
  team_.run_over_rows(op.replicas * *op.graphs.nodes.count, HWY_DYNAMIC_DISPATCH(attend), op);
}

}  // namespace graft::cpu
#endif
