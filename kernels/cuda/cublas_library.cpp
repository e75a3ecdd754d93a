#include "kernels/cuda/cublas_library.hpp"

#include "kernels/shared_library.hpp"

namespace graft::cuda {

#ifdef GRAFT_EMULATED

CublasLibrary load_cublas() {
  return {cublasCreate_v2, cublasDestroy_v2,           cublasSetStream_v2,   cublasSetWorkspace_v2,
          cublasGemmEx,    cublasGemmStridedBatchedEx, cublasGetStatusString};
}

#else

CublasLibrary load_cublas() {
  const SharedLibrary library("cuBLAS", GRAFT_TOOLKIT_LIBRARIES,
                              "libcublas.so." + std::to_string(CUBLAS_VER_MAJOR));
  CublasLibrary cublas{};
  library.find(cublas.create, "cublasCreate_v2");
  library.find(cublas.destroy, "cublasDestroy_v2");
  library.find(cublas.set_stream, "cublasSetStream_v2");
  library.find(cublas.set_workspace, "cublasSetWorkspace_v2");
  library.find(cublas.gemm, "cublasGemmEx");
  library.find(cublas.gemm_strided_batched, "cublasGemmStridedBatchedEx");
  library.find(cublas.status_string, "cublasGetStatusString");
  return cublas;
}

#endif

}  // namespace graft::cuda
