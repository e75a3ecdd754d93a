// Stand-ins for cuBLAS's float products. Arguments that cuBLAS documents as invalid are refused;
// operands that would make it fault or give undefined results end the program.
#include <cublas_v2.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "tests/emulator/device.hpp"
#include "tests/emulator/diagnosis.hpp"
#include "tests/emulator/gemm.hpp"

using namespace graft::emulator;

struct cublasContext {
  cudaStream_t stream = nullptr;
};

namespace {

std::string last_reason;

cublasStatus_t refuse(cublasStatus_t status, const char* reason) {
  last_reason = reason;
  return status;
}

// A batch of column-major matrices, as they lie in memory.
struct Stored {
  const float* data;
  bool transposed;
  int rows, columns, leading;
  int64_t stride;

  // From the shape that the product sees.
  static Stored of(cublasOperation_t operation, const float* data, int rows, int columns, int leading,
                   int64_t stride) {
    if (operation == CUBLAS_OP_N) return {data, false, rows, columns, leading, stride};
    return {data, true, columns, rows, leading, stride};
  }

  bool valid() const { return rows >= 0 && columns >= 0 && leading >= std::max(1, rows); }
  int64_t extent() const { return rows == 0 || columns == 0 ? 0 : int64_t{leading} * (columns - 1) + rows; }
  const float* begin(int batch) const { return data + batch * stride; }
  const float* end(int batch) const { return begin(batch) + extent(); }
  Factor factor(int batch) const {
    return {begin(batch), transposed ? leading : 1, transposed ? 1 : leading};
  }

  void check(char name, int batch) const {
    if (extent() == 0) return;
    if (!is_device_memory(begin(batch), extent() * sizeof(float)))
      fail(fmt::format("cuBLAS operand {} of batch {} is not within device memory", name, batch));
    if (reinterpret_cast<uintptr_t>(data) % sizeof(float) != 0)
      fail(fmt::format("cuBLAS operand {} is misaligned", name));
  }
};

bool overlap(const Stored& first, const Stored& second, int batch) {
  return std::max(first.begin(batch), second.begin(batch)) < std::min(first.end(batch), second.end(batch));
}

}  // namespace

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  if (forbid_in_capture(__func__) != cudaSuccess)
    return refuse(CUBLAS_STATUS_NOT_INITIALIZED, "cublasCreate in capture");
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  wait_for_device(__func__);
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

const char* cublasGetStatusString(cublasStatus_t /*status*/) { return last_reason.c_str(); }

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t /*handle*/, void* workspace, size_t bytes) {
  if (reinterpret_cast<uintptr_t>(workspace) % 256 != 0)
    return refuse(CUBLAS_STATUS_INVALID_VALUE, "the workspace is not aligned to 256 bytes");
  if (bytes != 0 && !is_device_memory(workspace, bytes))
    fail("cuBLAS's workspace is not within device memory");
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSgemmStridedBatched(cublasHandle_t handle, cublasOperation_t a_operation,
                                         cublasOperation_t b_operation, int m, int n, int k,
                                         const float* alpha, const float* a_data, int a_leading,
                                         long long a_stride, const float* b_data, int b_leading,
                                         long long b_stride, const float* beta, float* c_data, int c_leading,
                                         long long c_stride, int batches) {
  if (handle == nullptr) return refuse(CUBLAS_STATUS_NOT_INITIALIZED, "a null handle");
  const Stored a = Stored::of(a_operation, a_data, m, k, a_leading, a_stride);
  const Stored b = Stored::of(b_operation, b_data, k, n, b_leading, b_stride);
  const Stored c = Stored::of(CUBLAS_OP_N, c_data, m, n, c_leading, c_stride);
  if (!a.valid() || !b.valid() || !c.valid() || batches < 0)
    return refuse(CUBLAS_STATUS_INVALID_VALUE, "a negative size, or a leading dimension below the row count");
  if (c.extent() == 0 || batches == 0) return CUBLAS_STATUS_SUCCESS;
  if (batches > 1 && std::abs(c_stride) < c.extent()) fail("the outputs of a cuBLAS batch overlap");

  const cudaError_t error = submit(handle->stream, [=, alpha = *alpha, beta = *beta] {
    for (int batch = 0; batch < batches; ++batch) {
      a.check('A', batch);
      b.check('B', batch);
      c.check('C', batch);
      if (overlap(a, c, batch) || overlap(b, c, batch)) fail("a cuBLAS output overlaps an input");
      gemm({m, n, k, alpha, a.factor(batch), b.factor(batch), beta, c_data + batch * c_stride, c_leading});
    }
  });
  return error == cudaSuccess ? CUBLAS_STATUS_SUCCESS
                              : refuse(CUBLAS_STATUS_EXECUTION_FAILED, cudaGetErrorString(error));
}

cublasStatus_t cublasSgemm(cublasHandle_t handle, cublasOperation_t a_operation,
                           cublasOperation_t b_operation, int m, int n, int k, const float* alpha,
                           const float* a, int a_leading, const float* b, int b_leading, const float* beta,
                           float* c, int c_leading) {
  return cublasSgemmStridedBatched(handle, a_operation, b_operation, m, n, k, alpha, a, a_leading, 0, b,
                                   b_leading, 0, beta, c, c_leading, 0, 1);
}
