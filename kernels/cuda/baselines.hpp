// The CUDA forms of kernels/measuring.hpp's baselines, each defined in the file of its name.
#pragma once

#include "kernels/cuda/blas.hpp"
#include "kernels/measuring.hpp"

namespace graft::cuda {

std::vector<NamedWork> sparse_products(cudaStream_t stream, const SparseProduct& product);
std::unique_ptr<PaddedAttention> padded_attention(cudaStream_t stream, const Blas& blas, const Attention& op,
                                                  const AttentionGradients& gradients);

class LibraryBaselines final : public Baselines {
 public:
  LibraryBaselines(cudaStream_t stream, const Blas& blas) : stream_(stream), blas_(blas) {}

  std::vector<NamedWork> sparse_products(const SparseProduct& product) override {
    return cuda::sparse_products(stream_, product);
  }
  std::unique_ptr<PaddedAttention> padded_attention(const Attention& op,
                                                    const AttentionGradients& gradients) override {
    return cuda::padded_attention(stream_, blas_, op, gradients);
  }

 private:
  cudaStream_t stream_;
  const Blas& blas_;
};

}  // namespace graft::cuda
