find_package(Eigen3 REQUIRED NO_MODULE)

add_executable(nas_tests egtas_test.cpp evolution_test.cpp findings_test.cpp search_space_test.cpp
  strategy_test.cpp surrogates_test.cpp)
target_link_libraries(nas_tests PRIVATE graft_nas graft_test_main Eigen3::Eigen nlohmann_json::nlohmann_json)
compile_together(nas_tests)
add_test(NAME nas COMMAND nas_tests)
