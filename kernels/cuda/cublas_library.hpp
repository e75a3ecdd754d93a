// The cuBLAS functions that we call. The library is loaded only when a GPU is to be used, since linking
// it would add to every process's start-up time and memory.
#pragma once

#include <cublas_v2.h>

namespace graft::cuda {

struct CublasLibrary {
  decltype(&cublasCreate_v2) create;
  decltype(&cublasDestroy_v2) destroy;
  decltype(&cublasSetStream_v2) set_stream;
  decltype(&cublasSetWorkspace_v2) set_workspace;
  decltype(&cublasSgemm_v2) sgemm;
  decltype(&cublasSgemmStridedBatched) sgemm_strided_batched;
  decltype(&cublasGetStatusString) status_string;
};

// Throws std::runtime_error where it cannot be loaded. It is never unloaded.
CublasLibrary load_cublas();

}  // namespace graft::cuda
