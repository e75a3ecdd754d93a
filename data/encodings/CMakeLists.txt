target_sources(graft_data PRIVATE node_encodings.cpp)
