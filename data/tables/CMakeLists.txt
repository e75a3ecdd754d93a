target_sources(graft_data PRIVATE edge_list.cpp)
