add_executable(graft_fuzz readers.cpp)
find_library(LIBZIP_LIBRARY zip REQUIRED)
target_link_libraries(graft_fuzz PRIVATE graft_engine ${LIBZIP_LIBRARY})
target_link_options(graft_fuzz PRIVATE -fsanitize=fuzzer)
