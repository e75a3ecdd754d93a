// A parallel loop over independent items of uneven cost, whose exceptions reach the caller.
#pragma once

#include <algorithm>
#include <exception>

namespace graft {

template <class Body>
void parallel_for(int count, int threads, const Body& body) {
  std::exception_ptr failure;
#pragma omp parallel for schedule(dynamic) num_threads(std::max(threads, 1))
  for (int index = 0; index < count; ++index) {
    try {
      body(index);
    } catch (...) {
#pragma omp critical(graft_parallel_for)
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace graft
