find_path(SPECTRA_INCLUDE_DIR Spectra/SymEigsSolver.h REQUIRED)

target_sources(graft_data PRIVATE
  components.cpp
  dense_encodings.cpp
  eigenpairs.cpp
  encoding_cache.cpp
  lanczos.cpp
  node_encodings.cpp
  sparse_encodings.cpp
  walk_returns.cpp)
target_include_directories(graft_data SYSTEM PRIVATE ${SPECTRA_INCLUDE_DIR})
