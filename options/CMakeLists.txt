find_package(CLI11 REQUIRED)

# As objects, which reach whatever links this, so that each program can choose its CUDA backend.
add_library(graft_options OBJECT
  backbone_settings.cpp command.cpp data_settings.cpp device_settings.cpp job_settings.cpp model_choice.cpp
  optimizer_settings.cpp split_settings.cpp strategy_settings.cpp)
target_compile_options(graft_options PRIVATE -O1)  # nothing here is hot, and its libraries compile slowly
target_link_libraries(graft_options PUBLIC graft_nas graft_cpu nlohmann_json::nlohmann_json
  PRIVATE CLI11::CLI11 fmt::fmt)
target_sources(graft_options INTERFACE $<TARGET_OBJECTS:graft_options>)
compile_together(graft_options)
