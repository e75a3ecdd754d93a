// Matrix products through cuBLAS, on one stream. The handle has a workspace of its own,
// so that a product allocates nothing while it is being recorded, and gives the same bits each time.
#pragma once

#include <memory>

#include "kernels/cuda/cublas_library.hpp"
#include "kernels/cuda/handles.hpp"
#include "kernels/operands.hpp"

namespace graft::cuda {

// output [rows, columns] = factor * left [rows, depth] * right [depth, columns], column-major with no
// padding.
struct Product {
  struct Factor {
    Input matrix;
    cublasOperation_t operation = CUBLAS_OP_N;  // what gives it the shape above
  };
  int rows = 0;
  int columns = 0;
  int depth = 0;
  int replicas = 1;
  Factor left, right;
  Output output;
  bool accumulate = false;
  Precision precision = Precision::fp32;  // fp16 lets cuBLAS round the factors, and use tensor cores
  float factor = 1;
};

class Blas {
 public:
  Blas(cudaStream_t stream, const cudaDeviceProp& device);

  void multiply(const Product& product) const;

 private:
  void require(cublasStatus_t status, const char* action) const;

  CublasLibrary cublas_;
  DeviceBytes workspace_;
  std::unique_ptr<cublasContext, decltype(CublasLibrary::destroy)> handle_;
};

}  // namespace graft::cuda
