find_package(Eigen3 REQUIRED NO_MODULE)

add_library(graft_nas STATIC
  egtas.cpp evolution.cpp gaussian_process.cpp regression_tree.cpp search_space.cpp surrogates.cpp
  tree_ensembles.cpp)
target_link_libraries(graft_nas PUBLIC graft_engine PRIVATE fmt::fmt Eigen3::Eigen)
precompile_headers(graft_nas)
compile_together(graft_nas)
