add_executable(graft_data_tests atomic_file_test.cpp graphs_test.cpp node_encodings_test.cpp)
if(GRAFT_HAS_RDKIT)
  target_sources(graft_data_tests PRIVATE
    awkward_inputs_test.cpp molecules_test.cpp prediction_table_test.cpp table_forms_test.cpp)
endif()
target_link_libraries(graft_data_tests PRIVATE graft_data graft_test_main)
add_test(NAME data COMMAND graft_data_tests)
