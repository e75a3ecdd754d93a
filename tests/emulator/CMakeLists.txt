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
  cublas.cpp cudart_device.cpp cudart_memory.cpp cudart_streams.cpp
  diagnosis.cpp fiber.cpp gemm.cpp scheduler.cpp)
target_include_directories(graft_emulator SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(graft_emulator PUBLIC graft_options fmt::fmt)
target_link_options(graft_emulator INTERFACE -no-pie)
target_compile_options(graft_emulator PRIVATE -O2 -fcf-protection=none)

add_library(graft_address_checker OBJECT address_checker.cpp)
target_link_options(graft_address_checker INTERFACE -fsanitize=address,undefined)
set(address_flags -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)

add_library(graft_race_checker OBJECT race_arena.cpp race_checker.cpp)
target_compile_options(graft_race_checker PRIVATE -O2)
set(race_flags -fsanitize=thread --param=tsan-instrument-func-entry-exit=0)

set(backend_sources "")
foreach(source IN LISTS GRAFT_CUDA_SOURCES)
  cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR}/kernels/cuda)
  list(APPEND backend_sources ${source})
endforeach()
set(self_test_kernels self/planted_bugs.cu)
set_source_files_properties(${backend_sources} ${self_test_kernels} PROPERTIES LANGUAGE CXX)

function(add_emulated_objects name checker)
  add_library(${name} OBJECT ${ARGN})
  target_link_libraries(${name} PRIVATE graft_emulator)
  target_compile_definitions(${name} PRIVATE GRAFT_EMULATED)
  target_compile_options(${name} PRIVATE ${${checker}_flags} -g1 -fno-strict-aliasing -Wno-unknown-pragmas)
  # One entry a file in compile_commands.json is enough for clang-tidy.
  if(checker STREQUAL race)
    set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
endfunction()

function(add_emulated_program name checker)
  add_executable(${name})
  target_link_libraries(${name} PRIVATE ${ARGN} graft_emulator graft_${checker}_checker)
endfunction()

add_library(graft_emulator_cases OBJECT self/fixture.cpp)
target_link_libraries(graft_emulator_cases PRIVATE graft_emulator graft_test_main)

if(backend_sources)
  add_library(graft_emulated_target OBJECT target.cpp)
  target_link_libraries(graft_emulated_target PRIVATE graft_options)
endif()
set(cases "")
foreach(suite kernel engine)
  if(TARGET graft_${suite}_cases)
    list(APPEND cases graft_${suite}_cases)
  endif()
endforeach()

foreach(checker address race)
  target_link_libraries(graft_${checker}_checker PRIVATE graft_emulator)

  add_emulated_objects(graft_emulator_kernels_${checker} ${checker} ${self_test_kernels})
  target_link_libraries(graft_emulator_kernels_${checker} PRIVATE graft_test_main)
  add_emulated_program(emulator_tests_${checker} ${checker}
    graft_emulator_kernels_${checker} graft_emulator_cases graft_test_main)
  add_test(NAME emulator_${checker} COMMAND emulator_tests_${checker})

  if(backend_sources)
  add_emulated_objects(graft_cuda_${checker} ${checker} ${backend_sources})
  add_emulated_program(emulated_tests_${checker} ${checker}
    graft_cuda_${checker} ${cases} graft_emulated_target graft_test_main)
  endif()
endforeach()
