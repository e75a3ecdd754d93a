# The programs that run the kernel and engine cases on the CPU and on a real GPU.
function(add_target_test name environment)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES
    SKIP_RETURN_CODE 77 ENVIRONMENT "OMP_WAIT_POLICY=passive;${environment}")
endfunction()

set(cases graft_test_main graft_kernel_cases)
if(TARGET graft_engine_cases)
  list(APPEND cases graft_engine_cases)
endif()
find_package(hwy REQUIRED)

# With the backend's own flags, Highway lists the instruction sets that the backend was built for.
function(build_like_cpu_backend target)
  target_compile_definitions(${target} PRIVATE $<TARGET_PROPERTY:graft_cpu,COMPILE_DEFINITIONS>)
  target_compile_options(${target} PRIVATE $<TARGET_PROPERTY:graft_cpu,COMPILE_OPTIONS>)
  target_link_libraries(${target} PRIVATE hwy::hwy)
endfunction()

add_executable(graft_tests_cpu cpu_target.cpp)
build_like_cpu_backend(graft_tests_cpu)
target_link_libraries(graft_tests_cpu PRIVATE ${cases} graft_cpu)
add_target_test(cpu "" graft_tests_cpu)
foreach(threads 1 3)
  add_target_test(cpu_threads_${threads} GRAFT_TEST_THREADS=${threads} graft_tests_cpu --test-suite=kernels)
endforeach()
foreach(rank 1 2)
  add_target_test(cpu_simd_fallback_${rank} GRAFT_TEST_SIMD_RANK=${rank} graft_tests_cpu --test-suite=kernels)
endforeach()

# The CPU kernels again, under ASan and UBSan, for the instruction set of the machine that builds them.
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
add_executable(graft_tests_cpu_sanitized cpu_target.cpp ${GRAFT_CPU_SOURCES})
build_like_cpu_backend(graft_tests_cpu_sanitized)
target_compile_definitions(graft_tests_cpu_sanitized PRIVATE HWY_COMPILE_ONLY_STATIC)
target_compile_options(graft_tests_cpu_sanitized PRIVATE ${sanitizers} -march=native -g1)
target_link_options(graft_tests_cpu_sanitized PRIVATE ${sanitizers})
target_link_libraries(graft_tests_cpu_sanitized PRIVATE graft_test_main graft_kernel_cases OpenMP::OpenMP_CXX)
add_target_test(cpu_sanitized GRAFT_TEST_THREADS=3 graft_tests_cpu_sanitized)

add_custom_target(bundled_tests)
add_dependencies(bundled_tests graft_tests_cpu)

if(TARGET graft_cuda)
  add_executable(graft_tests_gpu gpu_target.cpp)
  target_link_libraries(graft_tests_gpu PRIVATE ${cases} ${GRAFT_API_CUDA_CASES} graft_cuda)
  add_target_test(gpu "" graft_tests_gpu)
endif()

# For the bundle: our kernels as Turing's PTX alone, which a newer card's driver compiles. CUDA_FORCE_PTX_JIT
# cannot do this, since it also hides cuBLAS's machine code, and cuBLAS has no PTX for older cards.
if(GRAFT_HAS_CUDA)
  add_executable(graft_tests_turing EXCLUDE_FROM_ALL gpu_target.cpp)
  set(kernels ${GRAFT_CUDA_SOURCES})
  list(FILTER kernels INCLUDE REGEX "\\.cu$")
  target_sources(graft_tests_turing PRIVATE ${kernels})
  set_target_properties(graft_tests_turing PROPERTIES CUDA_ARCHITECTURES 75-virtual EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(graft_tests_turing PRIVATE ${cases} graft_cuda)
  add_dependencies(bundled_tests graft_tests_gpu graft_tests_turing)
endif()
