if(NOT GRAFT_HAS_CUDA)
  add_library(graft_cuda STATIC without_cuda.cpp)
  target_link_libraries(graft_cuda PUBLIC graft_flags)
  return()
endif()

set(sources
  availability.cpp blas.cpp cublas_library.cpp cuda_backend.cpp deferred_sums.cpp linear.cpp
  sparse_products.cpp staging.cpp aggregation.cu arithmetic.cu attention.cu attention_backward.cu
  attention_half.cu bond_attention.cu elementwise.cu embedding.cu epilogue.cu gather.cu jitter.cu
  linear_backward.cu linear_forward.cu lone_operations.cu loss.cu messages.cu neighbour_attention.cu
  normalisation.cu optimizer.cu padded_attention.cu perturbation.cu pooling.cu proximity.cu rearrangement.cu recurrence.cu
  reductions.cu row_attention.cu shortest_paths.cu shortfall.cu sparse_projection.cu top_k.cu whitening.cu)
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(GRAFT_CUDA_SOURCES ${sources} CACHE INTERNAL "The CUDA backend's sources, which the emulator compiles too")

add_library(graft_cuda STATIC ${sources})
target_link_libraries(graft_cuda PUBLIC graft_flags PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
# Machine code for five cards is most of a program's size, unless it is compressed.
target_compile_options(graft_cuda PRIVATE
  $<$<COMPILE_LANGUAGE:CUDA>:-Xptxas=--warn-on-spills -Xfatbin=-compress-all>)

get_filename_component(toolkit_libraries ${CUDA_cublas_LIBRARY} DIRECTORY)
list(TRANSFORM CMAKE_CUDA_ARCHITECTURES REPLACE "^([0-9]+[a-z]?)(-real)?$" "sm_\\1" OUTPUT_VARIABLE architectures)
list(JOIN architectures " " architectures)
target_compile_definitions(graft_cuda PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:GRAFT_TOOLKIT_LIBRARIES=\"${toolkit_libraries}\">"
  "$<$<COMPILE_LANGUAGE:CXX>:GRAFT_CUDA_ARCHITECTURES=\"${architectures}\">")
