find_package(ZLIB REQUIRED)
find_library(LIBZIP_LIBRARY zip REQUIRED)  # another writer than the reader under test

target_sources(graft_data_tests PRIVATE npz_test.cpp ogb_test.cpp tu_test.cpp)
target_link_libraries(graft_data_tests PRIVATE ZLIB::ZLIB ${LIBZIP_LIBRARY})
