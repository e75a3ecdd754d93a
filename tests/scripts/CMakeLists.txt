# The benchmarks' scripts and the bundle, with stand-ins for PyTorch. They need only Python itself.
if(NOT GRAFT_HAS_RDKIT)
  return()
endif()
find_package(Python3 REQUIRED COMPONENTS Interpreter)
foreach(name bundle optimizer_scripts ratios results search_scripts)
  add_test(NAME scripts_${name} COMMAND Python3::Interpreter -B -m unittest test_${name}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(scripts_${name} PROPERTIES ENVIRONMENT
    "GRAFT=$<TARGET_FILE:graft>;PYTHONPATH=${PROJECT_SOURCE_DIR}/bench;OMP_WAIT_POLICY=passive")
endforeach()
