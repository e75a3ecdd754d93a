# The program as a user runs it. These need Python's standard library and nothing more.
if(NOT GRAFT_HAS_RDKIT)
  return()
endif()
find_package(Python3 REQUIRED COMPONENTS Interpreter)
foreach(name bench errors graphs nodes predict search train)
  add_test(NAME cli_${name} COMMAND Python3::Interpreter -B -m unittest test_${name}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(cli_${name} PROPERTIES ENVIRONMENT "GRAFT=$<TARGET_FILE:graft>;OMP_WAIT_POLICY=passive")
endforeach()
