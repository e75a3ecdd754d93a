// cuSPARSE's SpMM as a baseline: row-major matrices, and each CSR algorithm with a plan of its own.
#include <cusparse.h>

#include "kernels/cuda/baselines.hpp"
#include "kernels/shared_library.hpp"

namespace graft::cuda {
namespace {

struct CusparseLibrary {
  decltype(&cusparseCreate) create;
  decltype(&cusparseDestroy) destroy;
  decltype(&cusparseSetStream) set_stream;
  decltype(&cusparseGetErrorString) error_string;
  decltype(&cusparseCreateConstCsr) create_csr;
  decltype(&cusparseDestroySpMat) destroy_csr;
  decltype(&cusparseCreateDnMat) create_dense;
  decltype(&cusparseDestroyDnMat) destroy_dense;
  decltype(&cusparseSpMM_bufferSize) buffer_size;
  decltype(&cusparseSpMM_preprocess) preprocess;
  decltype(&cusparseSpMM) multiply;
};

#ifdef GRAFT_EMULATED

CusparseLibrary load_cusparse() {
  return {cusparseCreate,          cusparseDestroy,         cusparseSetStream,   cusparseGetErrorString,
          cusparseCreateConstCsr,  cusparseDestroySpMat,    cusparseCreateDnMat, cusparseDestroyDnMat,
          cusparseSpMM_bufferSize, cusparseSpMM_preprocess, cusparseSpMM};
}

#else

CusparseLibrary load_cusparse() try {
  const SharedLibrary library("cuSPARSE", GRAFT_TOOLKIT_LIBRARIES,
                              "libcusparse.so." + std::to_string(CUSPARSE_VER_MAJOR));
  CusparseLibrary cusparse{};
  library.find(cusparse.create, "cusparseCreate");
  library.find(cusparse.destroy, "cusparseDestroy");
  library.find(cusparse.set_stream, "cusparseSetStream");
  library.find(cusparse.error_string, "cusparseGetErrorString");
  library.find(cusparse.create_csr, "cusparseCreateConstCsr");
  library.find(cusparse.destroy_csr, "cusparseDestroySpMat");
  library.find(cusparse.create_dense, "cusparseCreateDnMat");
  library.find(cusparse.destroy_dense, "cusparseDestroyDnMat");
  library.find(cusparse.buffer_size, "cusparseSpMM_bufferSize");
  library.find(cusparse.preprocess, "cusparseSpMM_preprocess");
  library.find(cusparse.multiply, "cusparseSpMM");
  return cusparse;
} catch (const std::runtime_error& failure) {
  throw BaselineMissing(failure.what());
}

#endif

class Plan {
 public:
  Plan(cudaStream_t stream, const SparseProduct& product, cusparseSpMMAlg_t algorithm)
      : algorithm_(algorithm), beta_(product.accumulate ? 1 : 0) {
    cusparseHandle_t handle = nullptr;
    require(cusparse_.create(&handle), "starting");
    handle_.reset(handle);
    require(cusparse_.set_stream(handle, stream), "taking its stream");
    const WeightedCsr& matrix = product.matrix;
    cusparseConstSpMatDescr_t csr = nullptr;
    require(cusparse_.create_csr(&csr, matrix.rows, matrix.rows, matrix.entries, matrix.row_offsets,
                                 matrix.columns, matrix.values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                                 CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F),
            "describing a sparse matrix");
    matrix_.reset(csr);
    input_.reset(dense(product, const_cast<float*>(product.input)));
    output_.reset(dense(product, product.output));
  }

  // False where the algorithm does not take this product. It multiplies once, outside any recording.
  bool prepare() {
    size_t bytes = 0;
    const cusparseStatus_t status = call(cusparse_.buffer_size, &bytes);
    if (status == CUSPARSE_STATUS_NOT_SUPPORTED) return false;
    require(status, "sizing its buffer");
    buffer_ = allocate_device(bytes);
    const cusparseStatus_t planned = call(cusparse_.preprocess, buffer_.get());
    if (planned != CUSPARSE_STATUS_NOT_SUPPORTED) require(planned, "planning");  // a plan is optional
    const cusparseStatus_t tried = call(cusparse_.multiply, buffer_.get());
    if (tried == CUSPARSE_STATUS_NOT_SUPPORTED) return false;
    require(tried, "multiplying");
    return true;
  }

  void multiply() const { require(call(cusparse_.multiply, buffer_.get()), "multiplying"); }

 private:
  using Dense = std::unique_ptr<cusparseDnMatDescr, decltype(CusparseLibrary::destroy_dense)>;

  cusparseDnMatDescr_t dense(const SparseProduct& product, float* values) const {
    cusparseDnMatDescr_t matrix = nullptr;
    require(cusparse_.create_dense(&matrix, product.matrix.rows, product.width, product.width, values,
                                   CUDA_R_32F, CUSPARSE_ORDER_ROW),
            "describing a matrix");
    return matrix;
  }

  template <typename Function, typename Last>
  cusparseStatus_t call(Function function, Last* last) const {
    return function(handle_.get(), CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_NON_TRANSPOSE,
                    &alpha_, matrix_.get(), input_.get(), &beta_, output_.get(), CUDA_R_32F, algorithm_,
                    last);
  }

  void require(cusparseStatus_t status, const char* action) const {
    if (status != CUSPARSE_STATUS_SUCCESS)
      throw std::runtime_error(std::string("cuSPARSE failed while ") + action + ": " +
                               cusparse_.error_string(status));
  }

  CusparseLibrary cusparse_ = load_cusparse();
  cusparseSpMMAlg_t algorithm_;
  float alpha_ = 1, beta_;
  std::unique_ptr<cusparseContext, decltype(CusparseLibrary::destroy)> handle_{nullptr, cusparse_.destroy};
  std::unique_ptr<const cusparseSpMatDescr, decltype(CusparseLibrary::destroy_csr)> matrix_{
      nullptr, cusparse_.destroy_csr};
  Dense input_{nullptr, cusparse_.destroy_dense}, output_{nullptr, cusparse_.destroy_dense};
  DeviceBytes buffer_;
};

}  // namespace

std::vector<NamedWork> sparse_products(cudaStream_t stream, const SparseProduct& product) {
  std::vector<NamedWork> products;
  for (const auto& [name, algorithm] : {std::pair{"cusparse-alg1", CUSPARSE_SPMM_CSR_ALG1},
                                        {"cusparse-alg2", CUSPARSE_SPMM_CSR_ALG2},
                                        {"cusparse-alg3", CUSPARSE_SPMM_CSR_ALG3}}) {
    const auto plan = std::make_shared<Plan>(stream, product, algorithm);
    if (plan->prepare()) products.push_back({name, [plan] { plan->multiply(); }});
  }
  return products;
}

}  // namespace graft::cuda
