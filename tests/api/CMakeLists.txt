find_package(Threads REQUIRED)

# The public kernels' cases, which the programs for a GPU and for the emulator link too.
add_library(graft_api_kernel_cases OBJECT kernels.cpp)
target_link_libraries(graft_api_kernel_cases PRIVATE graft_test_main)

# Through the shared library, as a consumer links it.
add_executable(graft_api_tests cpu_caller.cpp datasets.cpp searches.cpp trainers.cpp)
target_link_libraries(graft_api_tests PRIVATE graft::graft graft_api_kernel_cases graft_test_main Threads::Threads)
target_compile_definitions(graft_api_tests PRIVATE $<$<BOOL:${GRAFT_HAS_RDKIT}>:GRAFT_HAS_RDKIT>)
compile_together(graft_api_tests)
add_test(NAME api COMMAND graft_api_tests)
set_tests_properties(api PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)

if(GRAFT_HAS_CUDA)
  add_library(graft_api_cuda_cases OBJECT cuda_caller.cpp cuda_engine.cpp)
  target_include_directories(graft_api_cuda_cases SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(graft_api_cuda_cases PRIVATE graft_test_main)
  compile_together(graft_api_cuda_cases)
  set(GRAFT_API_CUDA_CASES graft_api_kernel_cases graft_api_cuda_cases graft_api PARENT_SCOPE)
endif()
