# The CUDA backend's own sources, compiled by the host compiler for the SIMT emulator, once per checker.
if(NOT GRAFT_HAS_CUDA)
  message(NOTICE "graft: without the CUDA toolkit's headers, the emulated CUDA tests are skipped")
  return()
elseif(NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  message(NOTICE "graft: the emulated CUDA tests need GCC on x86-64, and are skipped")
  return()
endif()

# The emulator itself is never instrumented. Fixed addresses let addr2line and nm name a kernel.
add_library(graft_emulator OBJECT
  cublas.cpp cudart_device.cpp cudart_memory.cpp cudart_streams.cpp cusparse.cpp
  diagnosis.cpp fiber.cpp gemm.cpp nvtx.cpp scheduler.cpp tensor_core.cpp)
target_include_directories(graft_emulator SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(graft_emulator PUBLIC graft_flags fmt::fmt)
target_compile_definitions(graft_emulator PUBLIC NVTX_NO_IMPL)
target_link_options(graft_emulator INTERFACE -no-pie)
target_compile_options(graft_emulator PRIVATE -O2 -fcf-protection=none)

add_library(graft_address_checker OBJECT address_checker.cpp)
target_link_options(graft_address_checker INTERFACE -fsanitize=address,undefined)
set(address_flags -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)

add_library(graft_race_checker OBJECT race_arena.cpp race_checker.cpp)
target_compile_options(graft_race_checker PRIVATE -O2)
set(race_flags -fsanitize=thread --param=tsan-instrument-func-entry-exit=0)

set(self_test_kernels self/intrinsics.cu self/planted_bugs.cu self/runtime.cu self/tensor_cores.cu)
set_source_files_properties(${GRAFT_CUDA_SOURCES} ${self_test_kernels} self/random_races.cu
  PROPERTIES LANGUAGE CXX)

function(add_emulated_objects name checker)
  add_library(${name} OBJECT ${ARGN})
  target_link_libraries(${name} PRIVATE graft_emulator)
  target_compile_definitions(${name} PRIVATE GRAFT_EMULATED)
  target_compile_options(${name} PRIVATE ${${checker}_flags} -g1 -fno-strict-aliasing -Wno-unknown-pragmas)
endfunction()

function(add_emulated_program name checker)
  add_executable(${name})
  target_link_libraries(${name} PRIVATE ${ARGN} graft_emulator graft_${checker}_checker)
endfunction()

# Each test logs the kernels that it ran, for the coverage test that follows it.
function(add_logged_test name program)
  add_test(NAME ${name} COMMAND ${program} ${ARGN})
  set(log ${CMAKE_CURRENT_BINARY_DIR}/${name}.kernels)
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "GRAFT_KERNEL_LOG=${log};OMP_WAIT_POLICY=passive" FIXTURES_SETUP ${program}
    FAIL_REGULAR_EXPRESSION "test cases: +0 ")
  set_property(TARGET ${program} APPEND PROPERTY KERNEL_LOGS ${log})
endfunction()

function(add_coverage_test name program)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DPROGRAM=$<TARGET_FILE:${program}>
    -DLOGS=$<TARGET_PROPERTY:${program},KERNEL_LOGS> -P ${CMAKE_CURRENT_SOURCE_DIR}/kernel_coverage.cmake)
  set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED ${program})
endfunction()

# The emulator's own tests.
add_library(graft_emulator_cases OBJECT self/fixture.cpp self/products.cpp)
target_link_libraries(graft_emulator_cases PRIVATE graft_emulator graft_test_main)

foreach(checker address race)
  target_link_libraries(graft_${checker}_checker PRIVATE graft_emulator)
  add_emulated_objects(graft_emulator_kernels_${checker} ${checker} ${self_test_kernels})
  target_link_libraries(graft_emulator_kernels_${checker} PRIVATE graft_test_main)
  add_emulated_program(emulator_tests_${checker} ${checker}
    graft_emulator_kernels_${checker} graft_emulator_cases graft_test_main)
  add_logged_test(emulator_${checker} emulator_tests_${checker})
endforeach()
target_sources(graft_emulator_kernels_race PRIVATE self/random_races.cu)

add_coverage_test(emulator_coverage emulator_tests_address)
set_tests_properties(emulator_coverage PROPERTIES
  PASS_REGULAR_EXPRESSION "^[^\n]*number_blocks[^\n]*<404>[^\n]*\nCMake Error")

# The kernel and engine cases on the emulated backend.
add_library(graft_emulated_cases OBJECT half_precision.cpp steady_steps.cpp target.cpp)
target_link_libraries(graft_emulated_cases PRIVATE graft_engine graft_test_main)
set(cases graft_emulated_cases graft_kernel_cases graft_engine_cases ${GRAFT_API_CUDA_CASES})

foreach(checker address race)
  set(program emulated_tests_${checker})
  add_emulated_objects(graft_cuda_${checker} ${checker} ${GRAFT_CUDA_SOURCES})
  precompile_headers(graft_cuda_${checker})
  add_emulated_program(${program} ${checker} graft_cuda_${checker} ${cases} graft_test_main)
  add_logged_test(emulated_kernels_${checker} ${program} --source-file=*/tests/kernels/*)
  add_logged_test(emulated_engine_${checker} ${program} --source-file-exclude=*/tests/kernels/*)
  add_coverage_test(emulated_coverage_${checker} ${program})
endforeach()

# clang-tidy cannot use nvcc's command lines, so compile_commands.json has only the ASan build's.
set_target_properties(graft_cuda graft_cuda_race PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

# The whole command line on the emulated card.
add_emulated_program(graft_emulated address graft_cuda_address graft_cli)
add_test(NAME emulated_check COMMAND graft_emulated check --quick)
set_tests_properties(emulated_check PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)

add_emulated_program(emulated_example address graft_cuda_address graft_api)
target_sources(emulated_example PRIVATE ${PROJECT_SOURCE_DIR}/examples/time_kernel_cuda.cpp)
add_test(NAME emulated_example COMMAND emulated_example)
set_tests_properties(emulated_example PROPERTIES PASS_REGULAR_EXPRESSION "^a node's sum is 2\n[^\n]* a call\n$")
