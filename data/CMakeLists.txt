find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(ZLIB REQUIRED)
find_library(LIBCSV_LIBRARY csv REQUIRED)

add_library(graft_data STATIC
  atomic_file.cpp
  block_models.cpp
  cell_text.cpp
  csv.cpp
  generated_graphs.cpp
  graph_set.cpp
  label_column.cpp
  line_reader.cpp
  molecule_rows.cpp
  molecule_table.cpp
  number_text.cpp
  prediction_file.cpp
  prediction_table.cpp
  read_dataset.cpp
  scaffold_split.cpp
  split.cpp
  split_checks.cpp
  table_layout.cpp
  target_choice.cpp)
target_link_libraries(graft_data
  PUBLIC graft_flags
  PRIVATE fmt::fmt OpenMP::OpenMP_CXX Eigen3::Eigen ZLIB::ZLIB ${LIBCSV_LIBRARY})
target_compile_definitions(graft_data PRIVATE EIGEN_DONT_PARALLELIZE)

precompile_headers(graft_data <fmt/format.h>)
add_subdirectory(encodings)
add_subdirectory(formats)
add_subdirectory(tables)

# Debian's RDKit has no CMake package, and its headers need Boost's.
set(has_rdkit ${GRAFT_RDKIT})
if(GRAFT_RDKIT)
  find_path(RDKIT_INCLUDE_DIR GraphMol/ROMol.h PATH_SUFFIXES rdkit)
  find_path(RDKIT_BOOST_INCLUDE_DIR boost/graph/adjacency_list.hpp)
  foreach(part ChemTransforms PartialCharges SmilesParse GraphMol RDGeneral)
    find_library(RDKIT_${part}_LIBRARY RDKit${part})
    list(APPEND rdkit_libraries ${RDKIT_${part}_LIBRARY})
  endforeach()
  if("${RDKIT_INCLUDE_DIR};${RDKIT_BOOST_INCLUDE_DIR};${rdkit_libraries}" MATCHES "-NOTFOUND")
    set(has_rdkit OFF)
  endif()
endif()
set(GRAFT_HAS_RDKIT ${has_rdkit} CACHE INTERNAL "Whether this build reads SMILES")

if(GRAFT_HAS_RDKIT)
  target_sources(graft_data PRIVATE atom_roles.cpp featurise.cpp molecules.cpp)
  target_include_directories(graft_data SYSTEM PRIVATE ${RDKIT_INCLUDE_DIR} ${RDKIT_BOOST_INCLUDE_DIR})
  target_link_libraries(graft_data PRIVATE ${rdkit_libraries})
else()
  message(STATUS "Building without RDKit: SMILES cannot be read")
  target_sources(graft_data PRIVATE molecules_without_rdkit.cpp)
endif()

compile_together(graft_data)
