# Cases that run on every target.
add_library(graft_engine_cases OBJECT ascents.cpp backbones.cpp benchmarks.cpp estimates.cpp golden.cpp steps.cpp)
target_link_libraries(graft_engine_cases PUBLIC graft_bench graft_engine fmt::fmt PRIVATE graft_test_main nlohmann_json::nlohmann_json)
compile_together(graft_engine_cases)

# Cases that need only the CPU.
add_executable(graft_engine_tests batches.cpp forward_only.cpp scoring.cpp timing.cpp training.cpp)
target_link_libraries(graft_engine_tests PRIVATE graft_bench graft_test_main)
compile_together(graft_engine_tests)
add_test(NAME engine COMMAND graft_engine_tests)
set_tests_properties(engine PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)
