find_package(Eigen3 REQUIRED NO_MODULE)

add_library(graft_nas STATIC
  adaptive.cpp egtas.cpp evolution.cpp findings.cpp gaussian_process.cpp gene_coding.cpp gene_effects.cpp
  latency_screen.cpp regression_tree.cpp sampling.cpp search_space.cpp strategy.cpp surrogates.cpp
  tree_ensembles.cpp trial_records.cpp)
target_link_libraries(graft_nas PUBLIC graft_engine PRIVATE fmt::fmt Eigen3::Eigen)
precompile_headers(graft_nas)
compile_together(graft_nas)
