find_package(doctest REQUIRED)

add_library(graft_test_main OBJECT support/main.cpp)
target_link_libraries(graft_test_main PUBLIC graft_flags doctest::doctest)
target_compile_definitions(graft_test_main PUBLIC
  DOCTEST_CONFIG_SUPER_FAST_ASSERTS GRAFT_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")

# Lightly optimised test code keeps the build short; the code under test has its own flags.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O1>)

add_subdirectory(data)
add_subdirectory(nas)
add_subdirectory(kernels)
add_subdirectory(engine)
add_subdirectory(api)
add_subdirectory(support)
add_subdirectory(emulator)
add_subdirectory(cli)
add_subdirectory(scripts)
