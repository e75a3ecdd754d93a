find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

# Apart from the CUDA backend, so that the tests can link it with an emulated one.
add_library(graft_cli OBJECT
  bench.cpp bench_report.cpp chart.cpp check.cpp config_file.cpp console.cpp experiment.cpp fingerprint.cpp
  inspect.cpp main.cpp mpi.cpp predict.cpp processes.cpp profile.cpp protocol.cpp report.cpp report_charts.cpp
  resume_folder.cpp run_folder.cpp run_outcome.cpp run_settings.cpp search.cpp search_settings.cpp
  search_summary.cpp split_file.cpp starting_model.cpp summary.cpp train.cpp training.cpp training_state.cpp
  trial_journal.cpp trial_runner.cpp workers.cpp)
load_mpi_on_demand(graft_cli)
target_compile_definitions(graft_cli PRIVATE GRAFT_VERSION="${PROJECT_VERSION}"
  GRAFT_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
target_compile_options(graft_cli PRIVATE -O1)  # nothing here is hot, and its libraries compile slowly
target_link_libraries(graft_cli PUBLIC graft_bench graft_options fmt::fmt PRIVATE Threads::Threads ZLIB::ZLIB)
precompile_headers(graft_cli <fmt/format.h> <nlohmann/json.hpp>)
compile_together(graft_cli)

add_executable(graft)
target_link_libraries(graft PRIVATE graft_cli graft_cuda)
set_target_properties(graft PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
