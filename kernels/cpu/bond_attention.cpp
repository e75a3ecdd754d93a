// Attention whose keys are bonds, an atom and a head at a time. Unbonded pairs all score 0, so they share one
// weight but for the distance. Backward takes each atom as a query and then as a value, and only gathers.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/bond_attention.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace graft::cpu::HWY_NAMESPACE {

// exp(-decay * distance), for the distances that a batch can have.
class DecayTable {
 public:
  DecayTable(const BondAttention& op, int replica) {
    for (int distance = 0; distance <= std::min(op.graphs.largest_graph, kFarthest); ++distance)
      decayed_[distance] = unbonded_[distance] = std::exp(-*op.decay[replica] * static_cast<float>(distance));
    unbonded_[0] = 0.5F;
    unbonded_[1] = 0;
  }

  float operator[](int distance) const { return decayed_[distance]; }
  // With the atom itself halved, and without its neighbours.
  float unbonded(int distance) const { return unbonded_[distance]; }

 private:
  float decayed_[kUnreachable + 1] = {}, unbonded_[kUnreachable + 1] = {};
};

// sum = the sum over the graph's atoms of weight(atom) times `width` columns of their rows.
HWY_INLINE void sum_over_atoms(int atoms, const float* weights, const float* rows, int64_t stride, int width,
                               float* sum) {
  constexpr int kVectors = 4;
  int column = 0;
  for (; column + kVectors * kLanes <= width; column += kVectors * kLanes) {
    Floats sums[kVectors] = {zeros(), zeros(), zeros(), zeros()};
    for (int atom = 0; atom < atoms; ++atom) {
      for (int v = 0; v < kVectors; ++v)
        sums[v] =
            hn::MulAdd(splat(weights[atom]), kAll.load(rows + atom * stride + column + v * kLanes), sums[v]);
    }
    for (int v = 0; v < kVectors; ++v) kAll.store(sums[v], sum + column + v * kLanes);
  }
  for_each_vector(width - column, [&](int64_t i, auto lanes) GRAFT_INLINE {
    Floats total = zeros();
    for (int atom = 0; atom < atoms; ++atom)
      total = hn::MulAdd(splat(weights[atom]), lanes.load(rows + atom * stride + column + i), total);
    lanes.store(total, sum + column + i);
  });
}

// Leaves each bond's share of the softmax in `shares`, and returns an unbonded pair's.
HWY_INLINE float share_among_bonds(const BondAttention& op, int replica, int64_t atom, int head, int atoms,
                                   float* shares) {
  const int first = op.graphs.incoming.row_offsets[atom],
            bonds = op.graphs.incoming.row_offsets[atom + 1] - first;
  float largest = 0;
  for (int bond = 0; bond < bonds; ++bond) {
    shares[bond] = op.scale * dot(op.query[replica] + op.place(atom, head),
                                  op.key[replica] + op.place(first + bond, head), op.head_width);
    largest = std::max(largest, shares[bond]);
  }
  const float unbonded = std::exp(-largest);
  float sum = unbonded * static_cast<float>(atoms - bonds);
  for (int bond = 0; bond < bonds; ++bond) sum += shares[bond] = std::exp(shares[bond] - largest);
  for (int bond = 0; bond < bonds; ++bond) shares[bond] /= sum;
  return unbonded / sum;
}

void attend_bonds(const BondAttention& op, Worker& worker) {
  const int width = op.heads * op.head_width;
  const Csr bonds = op.graphs.incoming;
  float *weights = worker.take(op.graphs.largest_graph), *shares = worker.take(op.graphs.largest_graph);
  for_each_piece(worker, op.replicas, *op.graphs.nodes.count, [&](int replica, Range rows) {
    const DecayTable decayed(op, replica);
    for (int64_t atom = rows.begin; atom < rows.end; ++atom) {
      const auto [first_atom, atoms, distance] = op.pairs_of(atom);
      float kernel_sum = 0, distance_sum = 0;
      for (int other = 0; other < atoms; ++other) {
        weights[other] = decayed.unbonded(distance[other]);
        kernel_sum += decayed[distance[other]];
        distance_sum += decayed[distance[other]] * static_cast<float>(distance[other]);
      }
      AtomWeights own = op.weights_of(kernel_sum, distance_sum);
      sum_over_atoms(atoms, weights, op.value[replica] + op.place(first_atom, 0), width, width,
                     op.output[replica] + atom * width);
      for (int head = 0; head < op.heads; ++head) {
        own.unbonded_share = share_among_bonds(op, replica, atom, head, atoms, shares);
        if (op.saved_atoms) op.saved_atoms[atom * op.heads + head] = own;
        float* output = op.output[replica] + op.place(atom, head);
        set_scaled(output, own.reach * own.unbonded_share, output, op.head_width);
        for (int64_t bond = bonds.row_offsets[atom]; bond < bonds.row_offsets[atom + 1]; ++bond) {
          const float share = shares[bond - bonds.row_offsets[atom]];
          if (op.saved_shares) op.saved_shares[bond * op.heads + head] = share;
          add_scaled(output, own.reach * decayed[1] * share,
                     op.value[replica] + op.place(bonds.neighbours[bond], head), op.head_width);
        }
      }
    }
  });
}

// These two return the atom's part in the decay's gradient.
HWY_INLINE float backward_as_query(const BondAttention& op, const BondAttentionGradients& gradients,
                                   const DecayTable& decayed, int64_t atom, int head) {
  const Csr bonds = op.graphs.incoming;
  const int64_t at = op.place(atom, head);
  const AtomWeights own = op.saved_atoms[atom * op.heads + head];
  const float whole = dot(gradients.output + at, op.output.data + at, op.head_width);
  std::fill_n(gradients.query + at, op.head_width, 0.0F);
  for (int64_t bond = bonds.row_offsets[atom]; bond < bonds.row_offsets[atom + 1]; ++bond) {
    const float along =
        dot(gradients.output + at, op.value.data + op.place(bonds.neighbours[bond], head), op.head_width);
    const float slope =
        op.scale * op.saved_shares[bond * op.heads + head] * (own.reach * decayed[1] * along - whole);
    add_scaled(gradients.query + at, slope, op.key.data + op.place(bond, head), op.head_width);
    set_scaled(gradients.key + op.place(bond, head), slope, op.query.data + at, op.head_width);
  }
  return own.mean_distance * whole;
}

HWY_INLINE float backward_as_value(const BondAttention& op, const BondAttentionGradients& gradients,
                                   const DecayTable& decayed, int64_t atom, int head, float* weights) {
  const Csr bonds = op.graphs.incoming;
  const auto [first_atom, atoms, distance] = op.pairs_of(atom);
  const auto weights_of = [&](int64_t query) { return op.saved_atoms[query * op.heads + head]; };
  for (int other = 0; other < atoms; ++other) {
    const AtomWeights theirs = weights_of(first_atom + other);
    weights[other] = theirs.reach * theirs.unbonded_share * decayed.unbonded(distance[other]);
  }
  for (int bond = bonds.row_offsets[atom]; bond < bonds.row_offsets[atom + 1]; ++bond) {
    const int query = bonds.neighbours[bond];
    weights[query - first_atom] = weights_of(query).reach * decayed[1] *
                                  op.saved_shares[int64_t{op.graphs.outgoing_edges[bond]} * op.heads + head];
  }
  const float* given = gradients.output + op.place(first_atom, head);
  const int64_t stride = op.place(1, 0), at = op.place(atom, head);
  sum_over_atoms(atoms, weights, given, stride, op.head_width, gradients.value + at);
  float by_distance[kMaxHeadWidth];
  for (int other = 0; other < atoms; ++other) weights[other] *= static_cast<float>(distance[other]);
  sum_over_atoms(atoms, weights, given, stride, op.head_width, by_distance);
  return -dot(by_distance, op.value.data + at, op.head_width);
}

void attend_bonds_backward(const BondAttention& op, const BondAttentionGradients& gradients, Worker& worker) {
  float *decay_gradient = worker.partial(gradients.decay, 1), *weights = worker.take(op.graphs.largest_graph);
  const DecayTable decayed(op, 0);
  const Range rows = worker.share(*op.graphs.nodes.count);
  double decay_slope = 0;
  for (int64_t atom = rows.begin; atom < rows.end; ++atom) {
    for (int head = 0; head < op.heads; ++head) {
      decay_slope += backward_as_query(op, gradients, decayed, atom, head);
      decay_slope += backward_as_value(op, gradients, decayed, atom, head, weights);
    }
  }
  *decay_gradient += static_cast<float>(decay_slope);
}

}  // namespace graft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graft::cpu {

HWY_EXPORT(attend_bonds);
HWY_EXPORT(attend_bonds_backward);

ScratchSize bond_attention_scratch(const Workload& workload) {
  return {.per_worker = 2 * round_up(workload.largest_graph, kMaxLanes) + kMaxLanes};
}

void CpuBackend::attend_bonds(const BondAttention& op) {
  team_.run_over_rows(op.replicas * *op.graphs.nodes.count, HWY_DYNAMIC_DISPATCH(attend_bonds), op);
}

void CpuBackend::attend_bonds_backward(const BondAttention& op, const BondAttentionGradients& gradients) {
  team_.run_over_rows(*op.graphs.nodes.count, HWY_DYNAMIC_DISPATCH(attend_bonds_backward), op, gradients);
}

}  // namespace graft::cpu
#endif
