// Operations that only move, number or count rows. Rows here are seldom aligned, so a lane moves one float.
#include "kernels/cuda/operations.hpp"
#include "kernels/cuda/teams.cuh"

namespace graft::cuda {
namespace {

__global__ void __launch_bounds__(kBlockThreads) transfer_kernel(Transfer op) {
  const int64_t row = team_row();
  if (row >= op.rows.capacity) return;
  const float* from = row < *op.rows.count ? op.from[blockIdx.z] + row * op.from_width : nullptr;
  for_own_columns<1>(
      op.width, [&](int column) { op.to[blockIdx.z][row * op.to_width + column] = from ? from[column] : 0; });
}

__global__ void __launch_bounds__(kBlockThreads) number_rows_kernel(RowNumbering op) {
  if (team_row() == 0) *op.count = *op.rows.count * op.copies;
  if (team_row() < *op.rows.count) op.number(team_row());
}

__global__ void __launch_bounds__(kBlockThreads) describe_bonds_kernel(BondFeatures op) {
  write_row<1>(op.edges, op.atom_width + op.flags, op.output,
               [&](int edge, int column) { return Pack<1>{op.value(edge, column)}; });
}

__global__ void __launch_bounds__(kBlockThreads) draw_depths_kernel(DepthDraws op) {
  if (team_row() < op.networks) op.draw(team_row());
}

}  // namespace

void transfer(Queue queue, const Transfer& op) {
  launch(queue.stream, transfer_kernel, by_rows(op.rows.capacity, op.width, 1, op.replicas), op);
}

void number_rows(Queue queue, const RowNumbering& op) {
  launch(queue.stream, number_rows_kernel, by_rows(op.rows.capacity, 1, 1), op);
}

void describe_bonds(Queue queue, const BondFeatures& op) {
  launch(queue.stream, describe_bonds_kernel, by_rows(op.edges.capacity, op.atom_width + op.flags, 1), op);
}

void draw_depths(Queue queue, const DepthDraws& op) {
  launch(queue.stream, draw_depths_kernel, by_rows(op.networks, 1, 1), op);
}

}  // namespace graft::cuda
