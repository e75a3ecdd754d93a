// Probes of activations by random signs, and the gradient that their losses give. A draw is a bit.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/jitter.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/philox-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace graft::cpu::HWY_NAMESPACE {

// A block of signs for each lane, where scalar code can take them a word at a time.
struct SignBlocks {
  SignBlocks(const RandomSite& random, Words rows, Words blocks) {
    const BlockLanes drawn = draw_blocks(random, rows, blocks);
    for (int i = 0; i < 4; ++i) hn::Store(drawn.word[i], kWords, words[i]);
  }

  // Of the vector at `column`, which counts from the block's start.
  HWY_INLINE hn::Mask<FloatTag> positive(int lane, uint32_t column) const {
    const Words bits = hn::Set(kWords, words[column / kSignsPerWord][lane]);
    return hn::RebindMask(kFloats,
                          hn::TestBit(bits, hn::LoadU(kWords, kBits.data() + column % kSignsPerWord)));
  }

  static constexpr auto kBits = [] {
    std::array<uint32_t, kSignsPerWord> bits{};
    for (int i = 0; i < kSignsPerWord; ++i) bits[i] = 1U << i;
    return bits;
  }();
  HWY_ALIGN uint32_t words[4][kLanes];
};

void jitter(const Jitter& op, Worker& worker) {
  const int width = op.width, blocks = sign_blocks(width);
  for_each_piece(worker, op.replicas, *op.rows.count, [&](int replica, Range rows) {
    const int probe = op.first_probe + replica;
    const Floats ahead = splat(op.sides.sign(probe) * op.random.state->probe_size), behind = hn::Neg(ahead);
    for (int64_t first = rows.begin; first < rows.end; first += kLanes) {
      for (int block = 0; block < blocks; ++block) {
        const SignBlocks signs(op.random, hn::Iota(kWords, static_cast<uint32_t>(first)),
                               hn::Set(kWords, op.sides.direction(probe) * blocks + block));
        const int column = block * kSignsPerBlock, columns = std::min(kSignsPerBlock, width - column);
        float* values = op.values[replica] + first * width + column;
        for (int lane = 0; lane < std::min<int64_t>(kLanes, rows.end - first); ++lane, values += width) {
          for_each_vector(columns, [&](int64_t i, auto lanes) GRAFT_INLINE {
            lanes.add(hn::IfThenElse(signs.positive(lane, i), ahead, behind), values + i);
          });
        }
      }
    }
  });
}

// A vector's worth of directions is drawn at a time.
void estimate_jitter(const JitterEstimate& op, Worker& worker) {
  const int width = op.width, blocks = sign_blocks(width);
  const Range nodes = worker.share(*op.graphs.nodes.count);
  const float share = op.share_of_rise();
  std::fill(op.gradient + nodes.begin * width, op.gradient + nodes.end * width, 0.0F);
  for (int first = 0; first < op.directions; first += kLanes) {
    const Words first_blocks = hn::Iota(kWords, first) * hn::Set(kWords, blocks);
    float slopes[kLanes] = {};
    for (int64_t node = nodes.begin, graph = -1; node < nodes.end; ++node) {
      if (graph != op.graphs.node_graph[node]) {
        graph = op.graphs.node_graph[node];
        for (int k = 0; k < std::min(kLanes, op.directions - first); ++k)
          slopes[k] = share * op.rise(first + k, graph);
      }
      for (int block = 0; block < blocks; ++block) {
        const SignBlocks signs(op.random, hn::Set(kWords, static_cast<uint32_t>(node)),
                               first_blocks + hn::Set(kWords, block));
        const int column = block * kSignsPerBlock;
        for_each_vector(std::min(kSignsPerBlock, width - column), [&](int64_t i, auto lanes) GRAFT_INLINE {
          Floats sum = zeros();
          for (int k = 0; k < kLanes; ++k)
            sum += hn::IfThenElse(signs.positive(k, i), splat(slopes[k]), splat(-slopes[k]));
          lanes.add(sum, op.gradient + node * width + column + i);
        });
      }
    }
  }
}

}  // namespace graft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graft::cpu {

HWY_EXPORT(jitter);
HWY_EXPORT(estimate_jitter);

void CpuBackend::jitter(const Jitter& op) {
  team_.run_over_rows(op.replicas * *op.rows.count, HWY_DYNAMIC_DISPATCH(jitter), op);
}

void CpuBackend::share_by_graph(const GraphShares& op) {
  std::fill_n(op.shares, int64_t{op.replicas} * op.graphs.graphs.capacity, 0.0);
  team_.run(op.replicas, [&](Worker& worker) {
    for_each_piece(worker, op.replicas, *op.graphs.graphs.count, [&](int replica, Range graphs) {
      for (auto graph = static_cast<int>(graphs.begin); graph < graphs.end; ++graph) {
        double sum = 0;
        for (int64_t i = op.first_value(graph); i < op.first_value(graph + 1); ++i)
          sum += double{op.gradient[i]} * op.output[replica][i];
        op.shares[int64_t{replica} * op.graphs.graphs.capacity + graph] = sum;
      }
    });
  });
}

void CpuBackend::estimate_jitter(const JitterEstimate& op) {
  team_.run_over_rows(*op.graphs.nodes.count, HWY_DYNAMIC_DISPATCH(estimate_jitter), op);
}

}  // namespace graft::cpu
#endif
