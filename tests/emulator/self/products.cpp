// The cuBLAS stand-in against the definition of a column-major product, and its argument rules.
#include <cublas_v2.h>
#include <doctest/doctest.h>

#include "tests/emulator/self/fixture.hpp"

namespace graft::test {
namespace {

struct Blas {
  Blas() { cublasCreate(&handle); }
  Blas(const Blas&) = delete;
  ~Blas() { cublasDestroy(handle); }

  cublasHandle_t handle = nullptr;
};

// Small whole numbers, whose products and sums are exact.
std::vector<float> pattern(int size, int step) {
  std::vector<float> values(size);
  for (int i = 0; i < size; ++i) values[i] = static_cast<float>(i * step % 23 - 11);
  return values;
}

TEST_CASE("batched products honour transposes, leading dimensions and strides") {
  constexpr int kM = 11, kN = 9, kK = 5, kLeading = 13, kStride = 150, kBatches = 2;
  const float alpha = 2, beta = -3;
  const std::vector<float> a = pattern(kBatches * kStride, 5), b = pattern(kStride, 7);
  const DeviceArray<float> device_a(a), device_b(b);
  const Blas blas;
  for (const cublasOperation_t a_operation : {CUBLAS_OP_N, CUBLAS_OP_T}) {
    for (const cublasOperation_t b_operation : {CUBLAS_OP_N, CUBLAS_OP_T}) {
      const auto at = [](cublasOperation_t operation, int row, int column) {
        return operation == CUBLAS_OP_N ? row + column * kLeading : column + row * kLeading;
      };
      std::vector<float> expected = pattern(kBatches * kStride, 3);
      const DeviceArray<float> c(expected);
      for (int batch = 0; batch < kBatches; ++batch) {
        for (int cell = 0; cell < kM * kN; ++cell) {
          const int row = cell % kM, column = cell / kM;
          float& value = expected[batch * kStride + row + column * kLeading];
          value *= beta;
          for (int i = 0; i < kK; ++i)
            value += alpha * a[batch * kStride + at(a_operation, row, i)] * b[at(b_operation, i, column)];
        }
      }
      CHECK(cublasGemmStridedBatchedEx(blas.handle, a_operation, b_operation, kM, kN, kK, &alpha,
                                       device_a.data, CUDA_R_32F, kLeading, kStride, device_b.data,
                                       CUDA_R_32F, kLeading, 0, &beta, c.data, CUDA_R_32F, kLeading, kStride,
                                       kBatches, CUBLAS_COMPUTE_32F,
                                       CUBLAS_GEMM_DEFAULT) == CUBLAS_STATUS_SUCCESS);
      CHECK(c.read() == expected);
    }
  }
}

TEST_CASE("products refuse what cuBLAS refuses, and stop at what it leaves undefined") {
  const Blas blas;
  const std::vector<float> host{1, 2, 3, 4};
  const DeviceArray<float> input(host), output(4);
  const auto square = [&](const float* a, int leading, float* c,
                          cublasComputeType_t compute = CUBLAS_COMPUTE_32F) {
    const float one = 1, zero = 0;
    const cublasStatus_t status =
        cublasGemmEx(blas.handle, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, &one, a, CUDA_R_32F, leading, a,
                     CUDA_R_32F, leading, &zero, c, CUDA_R_32F, 2, compute, CUBLAS_GEMM_DEFAULT);
    must(cudaStreamSynchronize(nullptr));
    return status;
  };
  CHECK(square(input.data, 2, output.data) == CUBLAS_STATUS_SUCCESS);
  CHECK(output.read() == std::vector<float>{7, 10, 15, 22});  // though it held NaN
  CHECK(square(input.data, 1, output.data) == CUBLAS_STATUS_INVALID_VALUE);
  CHECK(square(input.data, 2, output.data, CUBLAS_COMPUTE_16F) == CUBLAS_STATUS_NOT_SUPPORTED);
  check_aborts("operand A of batch 0 is not within device memory",
               [&] { square(input.data, 3, output.data); });
  check_aborts("operand A of batch 0 is not within device memory",
               [&] { square(host.data(), 2, output.data); });
  check_aborts("output overlaps an input", [&] { square(input.data, 2, input.data); });
}

}  // namespace
}  // namespace graft::test
