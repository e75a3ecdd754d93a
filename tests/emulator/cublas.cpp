// Stand-ins for cuBLAS's float products. Arguments that cuBLAS documents as invalid are refused;
// operands that would make it fault or give undefined results end the program. Where cuBLAS may round
// factors to half precision, the stand-ins always do.
#include <cublas_v2.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "tests/emulator/device.hpp"
#include "tests/emulator/diagnosis.hpp"
#include "tests/emulator/gemm.hpp"
#include "tests/emulator/tensor_core.hpp"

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
  static Stored of(cublasOperation_t operation, const void* start, int rows, int columns, int leading,
                   int64_t stride) {
    const auto* data = static_cast<const float*>(start);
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
  // A copy in `storage`, in half precision.
  Factor rounded(int batch, std::vector<float>& storage) const {
    storage.resize(extent());
    std::transform(begin(batch), end(batch), storage.begin(), round_to_half);
    return {storage.data(), factor(batch).row_step, factor(batch).column_step};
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

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t a_operation,
                                          cublasOperation_t b_operation, int m, int n, int k,
                                          const void* alpha, const void* a_data, cudaDataType a_type,
                                          int a_leading, long long a_stride, const void* b_data,
                                          cudaDataType b_type, int b_leading, long long b_stride,
                                          const void* beta, void* c_data, cudaDataType c_type, int c_leading,
                                          long long c_stride, int batches, cublasComputeType_t compute,
                                          cublasGemmAlgo_t algorithm) {
  if (handle == nullptr) return refuse(CUBLAS_STATUS_NOT_INITIALIZED, "a null handle");
  const bool halves = compute == CUBLAS_COMPUTE_32F_FAST_16F;
  if (a_type != CUDA_R_32F || b_type != CUDA_R_32F || c_type != CUDA_R_32F ||
      (!halves && compute != CUBLAS_COMPUTE_32F) || algorithm != CUBLAS_GEMM_DEFAULT)
    return refuse(CUBLAS_STATUS_NOT_SUPPORTED, "the emulator does not know these types or this algorithm");
  const Stored a = Stored::of(a_operation, a_data, m, k, a_leading, a_stride);
  const Stored b = Stored::of(b_operation, b_data, k, n, b_leading, b_stride);
  const Stored c = Stored::of(CUBLAS_OP_N, c_data, m, n, c_leading, c_stride);
  if (!a.valid() || !b.valid() || !c.valid() || batches < 0)
    return refuse(CUBLAS_STATUS_INVALID_VALUE, "a negative size, or a leading dimension below the row count");
  if (c.extent() == 0 || batches == 0) return CUBLAS_STATUS_SUCCESS;
  if (batches > 1 && std::abs(c_stride) < c.extent()) fail("the outputs of a cuBLAS batch overlap");

  const cudaError_t error = submit(handle->stream, [=, alpha = *static_cast<const float*>(alpha),
                                                    beta = *static_cast<const float*>(beta)] {
    for (int batch = 0; batch < batches; ++batch) {
      a.check('A', batch);
      b.check('B', batch);
      c.check('C', batch);
      if (overlap(a, c, batch) || overlap(b, c, batch)) fail("a cuBLAS output overlaps an input");
      std::vector<float> a_halves, b_halves;
      gemm({m, n, k, alpha, halves ? a.rounded(batch, a_halves) : a.factor(batch),
            halves ? b.rounded(batch, b_halves) : b.factor(batch), beta,
            static_cast<float*>(c_data) + batch * c_stride, c_leading});
    }
  });
  return error == cudaSuccess ? CUBLAS_STATUS_SUCCESS
                              : refuse(CUBLAS_STATUS_EXECUTION_FAILED, cudaGetErrorString(error));
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t a_operation,
                            cublasOperation_t b_operation, int m, int n, int k, const void* alpha,
                            const void* a, cudaDataType a_type, int a_leading, const void* b,
                            cudaDataType b_type, int b_leading, const void* beta, void* c,
                            cudaDataType c_type, int c_leading, cublasComputeType_t compute,
                            cublasGemmAlgo_t algorithm) {
  return cublasGemmStridedBatchedEx(handle, a_operation, b_operation, m, n, k, alpha, a, a_type, a_leading, 0,
                                    b, b_type, b_leading, 0, beta, c, c_type, c_leading, 0, 1, compute,
                                    algorithm);
}
