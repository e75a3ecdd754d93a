# Cases for every operation of a backend. A program that links them defines make_target_backend().
add_library(graft_kernel_cases OBJECT
  rig/array.cpp rig/graphs.cpp rig/operands.cpp rig/real.cpp rig/rig.cpp rig/self_check.cpp
  aggregation.cpp attention.cpp compt.cpp deferred_sums.cpp gather.cpp grover.cpp linear.cpp loss.cpp memory.cpp
  neighbour_attention.cpp optimizers.cpp pair_encodings.cpp philox.cpp probes.cpp rowwise.cpp)
target_link_libraries(graft_kernel_cases PUBLIC graft_flags doctest::doctest)
target_compile_definitions(graft_kernel_cases PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
precompile_headers(graft_kernel_cases <random> <doctest/doctest.h>)
compile_together(graft_kernel_cases)
