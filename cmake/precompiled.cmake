# Most of a small file's compile time goes on the same standard headers. Further headers may follow the target.
function(precompile_headers target)
  if(GRAFT_FUZZ)
    return()
  endif()
  target_precompile_headers(${target} PRIVATE
    <algorithm> <array> <cmath> <filesystem> <functional> <map> <memory> <numeric> <optional> <set> <span>
    <string> <unordered_map> <vector> ${ARGN})
endfunction()
