# Cases that run on every target.
add_library(graft_engine_cases OBJECT golden.cpp steps.cpp)
target_link_libraries(graft_engine_cases PUBLIC graft_engine fmt::fmt PRIVATE graft_test_main nlohmann_json::nlohmann_json)
