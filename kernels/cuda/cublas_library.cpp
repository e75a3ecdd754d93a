#include "kernels/cuda/cublas_library.hpp"

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace graft::cuda {

#ifdef GRAFT_EMULATED

CublasLibrary load_cublas() {
  return {cublasCreate_v2, cublasDestroy_v2,          cublasSetStream_v2,   cublasSetWorkspace_v2,
          cublasSgemm_v2,  cublasSgemmStridedBatched, cublasGetStatusString};
}

#else

CublasLibrary load_cublas() {
  const auto failure = [] {
    return std::runtime_error(std::string("cuBLAS cannot be loaded (") + dlerror() + ")");
  };
  // The toolkit that built this program comes first; on another machine, the loader's search path.
  const std::string name = "libcublas.so." + std::to_string(CUBLAS_VER_MAJOR);
  void* library = dlopen((GRAFT_CUBLAS_DIRECTORY "/" + name).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library) library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library) throw failure();

  const auto find = [&]<typename Function>(Function& function, const char* symbol) {
    function = reinterpret_cast<Function>(dlsym(library, symbol));
    if (!function) throw failure();
  };
  CublasLibrary cublas{};
  find(cublas.create, "cublasCreate_v2");
  find(cublas.destroy, "cublasDestroy_v2");
  find(cublas.set_stream, "cublasSetStream_v2");
  find(cublas.set_workspace, "cublasSetWorkspace_v2");
  find(cublas.sgemm, "cublasSgemm_v2");
  find(cublas.sgemm_strided_batched, "cublasSgemmStridedBatched");
  find(cublas.status_string, "cublasGetStatusString");
  return cublas;
}

#endif

}  // namespace graft::cuda
