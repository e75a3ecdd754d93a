# Fails with the name of every kernel in PROGRAM that none of the LOGS shows to have run.
#   cmake -DNM=nm -DPROGRAM=... -DLOGS=a;b -P kernel_coverage.cmake
cmake_minimum_required(VERSION 3.25)

set(executed "")
foreach(log IN LISTS LOGS)
  file(STRINGS ${log} addresses)
  list(APPEND executed ${addresses})
endforeach()

# Mangled names tell a kernel's own symbol from those of its lambdas, which start with _ZZ, and of its
# pieces, which contain a dot.
execute_process(COMMAND ${NM} --defined-only ${PROGRAM} OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[0-9a-f]+ [tTW] _Z[NL0-9][A-Za-z0-9_]*B6kernel[A-Za-z0-9_]*\n" kernels "${symbols}")
if(NOT kernels)
  message(FATAL_ERROR "${PROGRAM} has no kernels")
endif()

set(missed "")
foreach(kernel IN LISTS kernels)
  string(REGEX MATCH "^([0-9a-f]+) . ([^\n]+)" kernel "${kernel}")
  if(NOT CMAKE_MATCH_1 IN_LIST executed)
    list(APPEND missed ${CMAKE_MATCH_2})
  endif()
endforeach()

if(missed)
  execute_process(COMMAND c++filt ${missed})
  message(FATAL_ERROR "no test executed the kernels above")
endif()
list(LENGTH kernels count)
message(STATUS "all ${count} kernels were executed")
