add_executable(nas_tests egtas_test.cpp evolution_test.cpp search_space_test.cpp surrogates_test.cpp)
target_link_libraries(nas_tests PRIVATE graft_nas graft_test_main nlohmann_json::nlohmann_json)
compile_together(nas_tests)
add_test(NAME nas COMMAND nas_tests)
