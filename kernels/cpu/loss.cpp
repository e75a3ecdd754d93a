// Losses, and the merging of two views. A thread takes whole replicas.
#include "kernels/cpu/operations.hpp"
#include "kernels/loss_terms.hpp"

namespace graft::cpu {

void CpuBackend::loss(const Loss& op) {
  const int64_t labels = int64_t{*op.rows.count} * op.labels_per_row();
  team_.run(op.replicas, [&](Worker& worker) {
    const Range share = worker.share(op.replicas);
    for (auto replica = static_cast<int>(share.begin); replica < share.end; ++replica) {
      Tally tally;
      for (int64_t label = 0; label < labels; ++label) LabelOutputs(op, replica, label).add_to(tally);
      op.losses[replica] = mean_loss(op, tally);
      const double divisor = gradient_divisor(op, tally);
      for (int64_t label = 0; op.gradient != nullptr && label < labels; ++label)
        LabelOutputs(op, 0, label).write_gradient(divisor);
    }
  });
  for (int replica = 0; op.total != nullptr && replica < op.replicas; ++replica)
    *op.total += op.losses[replica];
}

void CpuBackend::merge_views(const Loss& op, Output merged) {
  for (int replica = 0; replica < op.replicas; ++replica) {
    for (int64_t label = 0; label < int64_t{*op.rows.count} * op.labels_per_row(); ++label)
      LabelOutputs(op, replica, label).merge_into(merged[replica]);
  }
}

}  // namespace graft::cpu
