find_package(hwy REQUIRED)

set(sources
  aggregation.cpp arithmetic.cpp attention.cpp attention_backward.cpp bond_attention.cpp cpu_backend.cpp
  elementwise.cpp embedding.cpp epilogue.cpp gather.cpp jitter.cpp linear.cpp lone_operations.cpp loss.cpp
  messages.cpp neighbour_attention.cpp normalisation.cpp optimizer.cpp perturbation.cpp pooling.cpp proximity.cpp
  rearrangement.cpp recurrence.cpp row_attention.cpp shortest_paths.cpp shortfall.cpp sparse_projection.cpp
  team.cpp top_k.cpp whitening.cpp)
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(GRAFT_CPU_SOURCES ${sources} CACHE INTERNAL "For the tests' sanitised build")

add_library(graft_cpu STATIC ${sources})
target_link_libraries(graft_cpu PUBLIC graft_flags PRIVATE hwy::hwy OpenMP::OpenMP_CXX)
target_compile_options(graft_cpu PRIVATE -fno-math-errno -fno-trapping-math)

# The kernels need vectors of a fixed size, 128 bits or more: SSSE3, AVX2 and AVX-512, or NEON.
target_compile_definitions(graft_cpu PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSE4|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_options(graft_cpu PRIVATE -mssse3)
endif()
