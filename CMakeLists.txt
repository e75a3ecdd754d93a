cmake_minimum_required(VERSION 3.25)
project(graft VERSION 0.1.0 LANGUAGES C CXX)

option(GRAFT_CUDA "Build the CUDA backend where nvcc is found" ON)
option(GRAFT_RDKIT "Read SMILES where RDKit is found" ON)
option(GRAFT_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
include(cmake/cuda.cmake)

# What every target shares: includes spelled from the project's root, and the warnings.
add_library(graft_options INTERFACE)
target_include_directories(graft_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(graft_options INTERFACE
  $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wno-missing-field-initializers>)

add_subdirectory(kernels/cpu)
add_subdirectory(kernels/cuda)
add_subdirectory(data)
add_subdirectory(engine)
add_subdirectory(nas)
add_subdirectory(bench/suite)
add_subdirectory(cli)
add_subdirectory(bench/peers)

if(GRAFT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
