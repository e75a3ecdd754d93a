# Not libzip, which would bring 5 MB of cryptography into a bundle.
find_library(MINIZIP_LIBRARY minizip REQUIRED)

target_sources(graft_data PRIVATE
  category_codes.cpp
  cell_splitter.cpp
  edge_cleaning.cpp
  feature_files.cpp
  folder.cpp
  geom_gcn.cpp
  given_split.cpp
  label_file.cpp
  locate.cpp
  npy_header.cpp
  npz.cpp
  npz_archive.cpp
  number_file.cpp
  numbered_labels.cpp
  ogb.cpp
  ogb_defaults.cpp
  ogb_extras.cpp
  raw_graphs.cpp
  real_rows.cpp
  smiles_table.cpp
  tu.cpp)
target_link_libraries(graft_data PRIVATE ${MINIZIP_LIBRARY} nlohmann_json::nlohmann_json)
