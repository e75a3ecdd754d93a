// A stand-in for cuSPARSE's SpMM, on float CSR and row-major matrices. It has no third algorithm, so that
// the tests also see one refused.
#include <cusparse.h>

#include "tests/emulator/device.hpp"
#include "tests/emulator/diagnosis.hpp"

using namespace graft::emulator;

struct cusparseContext {
  cudaStream_t stream = nullptr;
};

struct cusparseSpMatDescr {
  int64_t rows, columns, entries;
  const int32_t *row_offsets, *column_indices;
  const float* values;
};

struct cusparseDnMatDescr {
  int64_t rows, columns, leading;
  float* values;
};

namespace {

constexpr size_t kBufferBytes = 512;

void require_on_device(const void* first, int64_t words) {
  if (!is_device_memory(first, words * sizeof(float))) fail("a cuSPARSE operand is not within device memory");
}

template <typename T>
cusparseStatus_t release(const T* object) {
  delete object;
  return CUSPARSE_STATUS_SUCCESS;
}

}  // namespace

cusparseStatus_t cusparseCreate(cusparseHandle_t* handle) {
  *handle = new cusparseContext;
  return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseDestroy(cusparseHandle_t handle) { return release(handle); }
cusparseStatus_t cusparseDestroySpMat(cusparseConstSpMatDescr_t matrix) { return release(matrix); }
cusparseStatus_t cusparseDestroyDnMat(cusparseConstDnMatDescr_t matrix) { return release(matrix); }
const char* cusparseGetErrorString(cusparseStatus_t /*status*/) {
  return "the emulator refuses the arguments";
}

cusparseStatus_t cusparseSetStream(cusparseHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseCreateConstCsr(cusparseConstSpMatDescr_t* matrix, int64_t rows, int64_t columns,
                                        int64_t entries, const void* row_offsets, const void* column_indices,
                                        const void* values, cusparseIndexType_t offset_type,
                                        cusparseIndexType_t index_type, cusparseIndexBase_t base,
                                        cudaDataType type) {
  if (offset_type != CUSPARSE_INDEX_32I || index_type != CUSPARSE_INDEX_32I ||
      base != CUSPARSE_INDEX_BASE_ZERO || type != CUDA_R_32F)
    return CUSPARSE_STATUS_INVALID_VALUE;
  require_on_device(row_offsets, rows + 1);
  require_on_device(column_indices, entries);
  require_on_device(values, entries);
  *matrix = new cusparseSpMatDescr{rows,
                                   columns,
                                   entries,
                                   static_cast<const int32_t*>(row_offsets),
                                   static_cast<const int32_t*>(column_indices),
                                   static_cast<const float*>(values)};
  return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseCreateDnMat(cusparseDnMatDescr_t* matrix, int64_t rows, int64_t columns,
                                     int64_t leading, void* values, cudaDataType type,
                                     cusparseOrder_t order) {
  if (type != CUDA_R_32F || order != CUSPARSE_ORDER_ROW || leading < columns)
    return CUSPARSE_STATUS_INVALID_VALUE;
  require_on_device(values, rows * leading);
  *matrix = new cusparseDnMatDescr{rows, columns, leading, static_cast<float*>(values)};
  return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseSpMM_bufferSize(cusparseHandle_t /*handle*/, cusparseOperation_t a_operation,
                                         cusparseOperation_t b_operation, const void* /*alpha*/,
                                         cusparseConstSpMatDescr_t a, cusparseConstDnMatDescr_t b,
                                         const void* /*beta*/, cusparseDnMatDescr_t c, cudaDataType type,
                                         cusparseSpMMAlg_t algorithm, size_t* bytes) {
  if (a_operation != CUSPARSE_OPERATION_NON_TRANSPOSE || b_operation != CUSPARSE_OPERATION_NON_TRANSPOSE ||
      type != CUDA_R_32F || a->columns != b->rows || a->rows != c->rows || b->columns != c->columns)
    return CUSPARSE_STATUS_INVALID_VALUE;
  *bytes = kBufferBytes;
  return algorithm == CUSPARSE_SPMM_CSR_ALG3 ? CUSPARSE_STATUS_NOT_SUPPORTED : CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseSpMM_preprocess(cusparseHandle_t handle, cusparseOperation_t a_operation,
                                         cusparseOperation_t b_operation, const void* alpha,
                                         cusparseConstSpMatDescr_t a, cusparseConstDnMatDescr_t b,
                                         const void* beta, cusparseDnMatDescr_t c, cudaDataType type,
                                         cusparseSpMMAlg_t algorithm, void* buffer) {
  require_on_device(buffer, kBufferBytes / sizeof(float));
  size_t bytes = 0;
  return cusparseSpMM_bufferSize(handle, a_operation, b_operation, alpha, a, b, beta, c, type, algorithm,
                                 &bytes);
}

cusparseStatus_t cusparseSpMM(cusparseHandle_t handle, cusparseOperation_t a_operation,
                              cusparseOperation_t b_operation, const void* alpha, cusparseConstSpMatDescr_t a,
                              cusparseConstDnMatDescr_t b, const void* beta, cusparseDnMatDescr_t c,
                              cudaDataType type, cusparseSpMMAlg_t algorithm, void* buffer) {
  const cusparseStatus_t status = cusparseSpMM_preprocess(handle, a_operation, b_operation, alpha, a, b, beta,
                                                          c, type, algorithm, buffer);
  if (status != CUSPARSE_STATUS_SUCCESS) return status;
  const auto multiply = [a = *a, b = *b, c = *c, alpha = *static_cast<const float*>(alpha),
                         beta = *static_cast<const float*>(beta)] {
    for (int64_t row = 0; row < c.rows; ++row) {
      for (int64_t column = 0; column < c.columns; ++column) {
        float sum = 0;
        for (int entry = a.row_offsets[row]; entry < a.row_offsets[row + 1]; ++entry)
          sum += a.values[entry] * b.values[a.column_indices[entry] * b.leading + column];
        float& result = c.values[row * c.leading + column];
        result = alpha * sum + (beta == 0 ? 0 : beta * result);
      }
    }
  };
  return submit(handle->stream, multiply) == cudaSuccess ? CUSPARSE_STATUS_SUCCESS
                                                         : CUSPARSE_STATUS_EXECUTION_FAILED;
}
