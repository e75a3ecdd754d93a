// The fused kernels of a narrow linear layer, where launches would cost more than arithmetic.
// They save what epilogue.cu saves, and zero its tails too, so that backward needs no row count.
#pragma once

#include "kernels/cuda/queue.hpp"
#include "kernels/dense_ops.hpp"

namespace graft::cuda {

inline constexpr int kMostFusedWidth = 256;

bool can_fuse(const Linear& op);
void fused_linear(Queue queue, const Linear& op);
void fused_linear_backward(Queue queue, const Linear& op, const LinearGradients& gradients);

}  // namespace graft::cuda
