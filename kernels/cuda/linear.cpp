// A linear layer. Narrow ones are fused; for the others cuBLAS forms the products, and one kernel of ours
// the epilogue. Products run over the whole row capacity, where zero tails give zero tails and add nothing
// to a weight's gradient. cuBLAS is column-major, so it sees each of our matrices transposed.
#include "kernels/cuda/linear.hpp"

#include "kernels/cuda/blas.hpp"
#include "kernels/cuda/operations.hpp"

namespace graft::cuda {
namespace {

Finish epilogue_of(const Linear& op) {
  return {op.rows, op.replicas, op.out_width, op.output, op.epilogue, op.output};
}

}  // namespace

void linear(Queue queue, const Blas& blas, const Linear& op) {
  if (can_fuse(op)) return fused_linear(queue, op);
  blas.multiply({.rows = op.out_width,
                 .columns = op.rows.capacity,
                 .depth = op.in_width,
                 .replicas = op.replicas,
                 .left = {op.weight, CUBLAS_OP_T},
                 .right = {op.input, CUBLAS_OP_N},
                 .output = op.output,
                 .accumulate = op.accumulate,
                 .precision = op.precision});
  if (!op.epilogue.only_bias() || op.epilogue.bias || op.epilogue.residual) finish(queue, epilogue_of(op));
}

void linear_backward(Queue queue, const Blas& blas, const Linear& op, const LinearGradients& gradients) {
  if (can_fuse(op)) return fused_linear_backward(queue, op, gradients);
  finish_backward(queue, epilogue_of(op), gradients.epilogue);
  const Input sum_gradient{op.epilogue.only_bias() ? gradients.epilogue.output : gradients.epilogue.sum};
  blas.multiply({.rows = op.in_width,
                 .columns = op.out_width,
                 .depth = op.rows.capacity,
                 .left = {op.input, CUBLAS_OP_N},
                 .right = {sum_gradient, CUBLAS_OP_T},
                 .output = {gradients.weight},
                 .accumulate = true,
                 .precision = op.precision});
  if (!gradients.input) return;
  blas.multiply({.rows = op.in_width,
                 .columns = op.rows.capacity,
                 .depth = op.out_width,
                 .left = {op.weight, CUBLAS_OP_N},
                 .right = {sum_gradient, CUBLAS_OP_N},
                 .output = {gradients.input},
                 .accumulate = gradients.accumulate_input,
                 .precision = op.precision});
}

}  // namespace graft::cuda
