add_library(graft_engine STATIC architecture.cpp)
target_link_libraries(graft_engine PUBLIC graft_data PRIVATE fmt::fmt)
