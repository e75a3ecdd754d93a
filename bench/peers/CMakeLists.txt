add_executable(export_graphs export_graphs.cpp)
target_link_libraries(export_graphs PRIVATE graft_data fmt::fmt)
set_target_properties(export_graphs PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
