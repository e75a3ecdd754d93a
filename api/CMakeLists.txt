# Apart from the CUDA backend, so that the tests can link it with an emulated one.
add_library(graft_api OBJECT
  dataset.cpp kernels.cpp memory_source.cpp model.cpp search.cpp trainer.cpp)
target_compile_options(graft_api PRIVATE -O2)
target_link_libraries(graft_api PUBLIC graft_options fmt::fmt OpenMP::OpenMP_CXX)
compile_together(graft_api)

# Shared, with every dependency private: a consumer needs neither their headers nor the CUDA toolkit.
add_library(graft_library SHARED)
add_library(graft::graft ALIAS graft_library)
target_link_libraries(graft_library PRIVATE graft_api graft_cuda)
target_compile_features(graft_library INTERFACE cxx_std_20)
target_include_directories(graft_library INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(graft_library PRIVATE LINKER:--version-script=${exports} LINKER:--no-undefined)
# Later releases keep a program's source working, but may add to the structs that it was compiled with.
set_target_properties(graft_library PROPERTIES
  OUTPUT_NAME graft EXPORT_NAME graft LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} LINK_DEPENDS ${exports}
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
