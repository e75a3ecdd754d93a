// Attention among a row's four tokens. A quad holds one query's scores, and vectors run along a head.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/row_attention.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace graft::cpu::HWY_NAMESPACE {

static_assert(kRowTokens == 4);
using TokenMatrix = float[kRowTokens][kRowTokens];

// products[i][j] = first's token i . second's token j. A head's tokens are `stride` apart.
HWY_INLINE void multiply_tokens(const float* first, const float* second, int64_t stride, int width,
                                TokenMatrix& products) {
  for (int i = 0; i < kRowTokens; ++i) {
    Floats sums[kRowTokens] = {zeros(), zeros(), zeros(), zeros()};
    for_each_vector(width, [&](int64_t at, auto lanes) GRAFT_INLINE {
      const Floats own = lanes.load(first + i * stride + at);
      for (int j = 0; j < kRowTokens; ++j)
        sums[j] = hn::MulAdd(own, lanes.load(second + j * stride + at), sums[j]);
    });
    const Quad a = sum_quads(sums[0]), b = sum_quads(sums[1]), c = sum_quads(sums[2]), d = sum_quads(sums[3]);
    const Quad ac = hn::InterleaveLower(kQuad, a, c) + hn::InterleaveUpper(kQuad, a, c);
    const Quad bd = hn::InterleaveLower(kQuad, b, d) + hn::InterleaveUpper(kQuad, b, d);
    hn::StoreU(hn::InterleaveLower(kQuad, ac, bd) + hn::InterleaveUpper(kQuad, ac, bd), kQuad, products[i]);
  }
}

// to's token i = the sum over j of weights[i][j], or of its transpose, times from's token j.
template <bool kTransposed>
HWY_INLINE void mix_tokens(const TokenMatrix& weights, const float* from, int64_t stride, int width,
                           float* to) {
  for_each_vector(width, [&](int64_t at, auto lanes) GRAFT_INLINE {
    Floats tokens[kRowTokens];
    for (int j = 0; j < kRowTokens; ++j) tokens[j] = lanes.load(from + j * stride + at);
    for (int i = 0; i < kRowTokens; ++i) {
      Floats sum = zeros();
      for (int j = 0; j < kRowTokens; ++j)
        sum = hn::MulAdd(splat(kTransposed ? weights[j][i] : weights[i][j]), tokens[j], sum);
      lanes.store(sum, to + i * stride + at);
    }
  });
}

HWY_INLINE Quad token_dropout(const RowAttention& op, int64_t row, int token, int head) {
  if (op.dropout.rate == 0) return hn::Set(kQuad, 1);
  float factors[kRowTokens];
  op.draw(row, token, head, factors);
  return hn::LoadU(kQuad, factors);
}

void attend_within_rows(const RowAttention& op, Worker& worker) {
  const int width = op.head_width, stride = kRowTokens * width;
  const Quad scale = hn::Set(kQuad, kLog2E / std::sqrt(static_cast<float>(width)));
  for_each_piece(worker, op.replicas, *op.rows.count, [&](int replica, Range rows) {
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      // A stage is taken for all the heads before the next, so that their latencies overlap.
      TokenMatrix weights[kRowTokens];
      for (int head = 0; head < kRowTokens; ++head) {
        const int64_t at = op.place(row, 0, head);
        multiply_tokens(op.query[replica] + at, op.key[replica] + at, stride, width, weights[head]);
      }
      for (int head = 0; head < kRowTokens; ++head) {
        for (int token = 0; token < kRowTokens; ++token) {
          const Quad scores = hn::LoadU(kQuad, weights[head][token]) * scale;
          const Quad powers = power_of_two(scores - hn::MaxOfLanes(kQuad, scores));
          const Quad shares = powers / hn::SumOfLanes(kQuad, powers);
          if (op.saved_shares) hn::StoreU(shares, kQuad, op.shares_of(row, token, head));
          hn::StoreU(shares * token_dropout(op, row, token, head), kQuad, weights[head][token]);
        }
      }
      for (int head = 0; head < kRowTokens; ++head) {
        const int64_t at = op.place(row, 0, head);
        mix_tokens<false>(weights[head], op.value[replica] + at, stride, width, op.output[replica] + at);
      }
    }
  });
}

void attend_within_rows_backward(const RowAttention& op, const RowAttentionGradients& gradients,
                                 Worker& worker) {
  const int width = op.head_width, stride = kRowTokens * width;
  const Quad scale = hn::Set(kQuad, 1 / std::sqrt(static_cast<float>(width)));
  const Range rows = worker.share(*op.rows.count);
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    for (int head = 0; head < kRowTokens; ++head) {
      const int64_t at = op.place(row, 0, head);
      TokenMatrix weights, slopes;
      multiply_tokens(gradients.output + at, op.value.data + at, stride, width, slopes);
      for (int token = 0; token < kRowTokens; ++token) {
        const Quad shares = hn::LoadU(kQuad, op.shares_of(row, token, head));
        const Quad kept = shares * token_dropout(op, row, token, head),
                   gains = kept * hn::LoadU(kQuad, slopes[token]);
        hn::StoreU(kept, kQuad, weights[token]);
        hn::StoreU((gains - shares * hn::SumOfLanes(kQuad, gains)) * scale, kQuad, slopes[token]);
      }
      mix_tokens<true>(weights, gradients.output + at, stride, width, gradients.value + at);
      mix_tokens<false>(slopes, op.key.data + at, stride, width, gradients.query + at);
      mix_tokens<true>(slopes, op.query.data + at, stride, width, gradients.key + at);
    }
  }
}

}  // namespace graft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graft::cpu {

HWY_EXPORT(attend_within_rows);
HWY_EXPORT(attend_within_rows_backward);

void CpuBackend::attend_within_rows(const RowAttention& op) {
  team_.run_over_rows(op.replicas * *op.rows.count, HWY_DYNAMIC_DISPATCH(attend_within_rows), op);
}

void CpuBackend::attend_within_rows_backward(const RowAttention& op, const RowAttentionGradients& gradients) {
  team_.run_over_rows(*op.rows.count, HWY_DYNAMIC_DISPATCH(attend_within_rows_backward), op, gradients);
}

}  // namespace graft::cpu
#endif
