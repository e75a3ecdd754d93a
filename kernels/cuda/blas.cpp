#include "kernels/cuda/blas.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace graft::cuda {
namespace {

// NVIDIA's advice: 32 MiB from Hopper on, and 4 MiB before.
size_t workspace_bytes(const cudaDeviceProp& device) { return size_t{device.major >= 9 ? 32U : 4U} << 20; }

// cuBLAS wants at least 1, even of an empty matrix.
int leading_dimension(cublasOperation_t operation, int rows, int columns) {
  return std::max(operation == CUBLAS_OP_N ? rows : columns, 1);
}

}  // namespace

Blas::Blas(cudaStream_t stream, const cudaDeviceProp& device)
    : cublas_(load_cublas()),
      workspace_(allocate_device(workspace_bytes(device))),
      handle_(nullptr, cublas_.destroy) {
  cublasHandle_t handle = nullptr;
  require(cublas_.create(&handle), "starting");
  handle_.reset(handle);
  // In this order: setting the stream drops the workspace.
  require(cublas_.set_stream(handle, stream), "taking its stream");
  require(cublas_.set_workspace(handle, workspace_.get(), workspace_bytes(device)), "taking its workspace");
}

void Blas::multiply(const Product& product) const {
  const auto& [rows, columns, depth, replicas, left, right, output, accumulate, precision, alpha] = product;
  const float beta = accumulate ? 1 : 0;
  const int left_step = leading_dimension(left.operation, rows, depth);
  const int right_step = leading_dimension(right.operation, depth, columns);
  const int output_step = leading_dimension(CUBLAS_OP_N, rows, columns);
  const cublasComputeType_t compute =
      precision == Precision::fp16 ? CUBLAS_COMPUTE_32F_FAST_16F : CUBLAS_COMPUTE_32F;
  require(replicas == 1 ? cublas_.gemm(handle_.get(), left.operation, right.operation, rows, columns, depth,
                                       &alpha, left.matrix.data, CUDA_R_32F, left_step, right.matrix.data,
                                       CUDA_R_32F, right_step, &beta, output.data, CUDA_R_32F, output_step,
                                       compute, CUBLAS_GEMM_DEFAULT)
                        : cublas_.gemm_strided_batched(
                              handle_.get(), left.operation, right.operation, rows, columns, depth, &alpha,
                              left.matrix.data, CUDA_R_32F, left_step, left.matrix.stride, right.matrix.data,
                              CUDA_R_32F, right_step, right.matrix.stride, &beta, output.data, CUDA_R_32F,
                              output_step, output.stride, replicas, compute, CUBLAS_GEMM_DEFAULT),
          "multiplying matrices");
}

void Blas::require(cublasStatus_t status, const char* action) const {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw std::runtime_error(std::string("cuBLAS failed while ") + action + ": " +
                             cublas_.status_string(status));
}

}  // namespace graft::cuda
