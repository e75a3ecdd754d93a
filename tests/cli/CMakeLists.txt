# The program as a user runs it. These need Python's standard library and nothing more.
if(NOT GRAFT_HAS_RDKIT)
  return()
endif()
find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(names backbones bench embeddings errors graphs manual nodes optimizers package predict resume search train)
if(GRAFT_HAS_MPI)
  find_program(MPICH_LAUNCHER NAMES mpirun.mpich mpiexec.hydra)
endif()
if(MPICH_LAUNCHER)
  list(APPEND names processes)
endif()
foreach(name ${names})
  add_test(NAME cli_${name} COMMAND Python3::Interpreter -B -m unittest test_${name}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(cli_${name} PROPERTIES
    TIMEOUT 900 ENVIRONMENT "GRAFT=$<TARGET_FILE:graft>;MPIRUN=${MPICH_LAUNCHER};OMP_WAIT_POLICY=passive")
endforeach()
