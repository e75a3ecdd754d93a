add_library(graft_data STATIC graph_set.cpp)
target_link_libraries(graft_data PUBLIC graft_options PRIVATE fmt::fmt OpenMP::OpenMP_CXX)
