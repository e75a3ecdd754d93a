// Operations that only move, number or count rows.
#include "kernels/cpu/operations.hpp"

namespace graft::cpu {

void CpuBackend::transfer(const Transfer& op) {
  team_.run_over_rows(op.replicas * *op.rows.count, [&](Worker& worker) {
    for_each_piece(worker, op.replicas, *op.rows.count, [&](int replica, Range rows) {
      const float* from = op.from[replica];
      for (int64_t row = rows.begin; row < rows.end; ++row)
        std::copy_n(from + row * op.from_width, op.width, op.to[replica] + row * op.to_width);
    });
  });
}

void CpuBackend::number_rows(const RowNumbering& op) {
  *op.count = *op.rows.count * op.copies;
  for (int row = 0; row < *op.rows.count; ++row) op.number(row);
}

void CpuBackend::describe_bonds(const BondFeatures& op) {
  const int width = op.atom_width + op.flags;
  team_.run_over_rows(*op.edges.count, [&](Worker& worker) {
    const Range edges = worker.share(*op.edges.count);
    for (auto edge = static_cast<int>(edges.begin); edge < edges.end; ++edge) {
      float* row = op.output + int64_t{edge} * width;
      std::copy_n(op.atoms + int64_t{op.graphs.incoming.neighbours[edge]} * op.atom_width, op.atom_width,
                  row);
      for (int column = op.atom_width; column < width; ++column) row[column] = op.value(edge, column);
    }
  });
}

void CpuBackend::draw_depths(const DepthDraws& op) {
  for (int network = 0; network < op.networks; ++network) op.draw(network);
}

}  // namespace graft::cpu
