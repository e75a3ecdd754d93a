# A project of its own. It uses an installed graft or, with -DGRAFT_GIT=URL, builds one from that repository.
cmake_minimum_required(VERSION 3.25)
project(graft_examples LANGUAGES CXX)

if(GRAFT_GIT)
  include(FetchContent)
  FetchContent_Declare(graft GIT_REPOSITORY ${GRAFT_GIT} GIT_TAG main)
  FetchContent_MakeAvailable(graft)
else()
  find_package(graft 0.1 REQUIRED)
endif()

foreach(name custom_search custom_training time_kernel)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE graft::graft)
endforeach()

# This one makes CUDA calls of its own, and so needs the runtime; but no nvcc compiles it.
find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND)
  add_executable(time_kernel_cuda time_kernel_cuda.cpp)
  target_link_libraries(time_kernel_cuda PRIVATE graft::graft CUDA::cudart)
endif()
