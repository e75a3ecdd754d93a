add_executable(search_replay curve_table.cpp replay.cpp)
target_link_libraries(search_replay PRIVATE graft_nas fmt::fmt)
set_target_properties(search_replay PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
compile_together(search_replay)
