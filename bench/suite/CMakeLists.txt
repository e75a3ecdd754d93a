add_library(graft_bench STATIC
  aggregation.cpp arrays.cpp attention.cpp formula.cpp linear.cpp pair_encoding.cpp perturbation.cpp
  placed_sample.cpp samples.cpp step.cpp suite.cpp timer.cpp)
target_compile_options(graft_bench PRIVATE -O2)
target_link_libraries(graft_bench PUBLIC graft_engine graft_cpu PRIVATE fmt::fmt)
precompile_headers(graft_bench <fmt/format.h>)
compile_together(graft_bench)
