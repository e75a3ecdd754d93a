target_sources(graft_data PRIVATE category_codes.cpp edge_cleaning.cpp raw_graphs.cpp real_rows.cpp)
