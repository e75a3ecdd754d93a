# The standard headers, and any that follow the target.
function(precompile_headers target)
  if(NOT GRAFT_FUZZ)
    target_precompile_headers(${target} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/precompiled.hpp ${ARGN})
  endif()
endfunction()
