find_package(ZLIB REQUIRED)

target_sources(graft_data_tests PRIVATE npz_test.cpp ogb_test.cpp tu_test.cpp)
target_link_libraries(graft_data_tests PRIVATE ZLIB::ZLIB ${LIBZIP_LIBRARY})
