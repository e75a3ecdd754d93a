#include <cstdlib>
#include <cstring>

#include "tests/api/caller.hpp"

namespace graft::test {

Caller::Caller() : context_{.threads = 3} {}

// As NaN, so that a value that nothing wrote shows.
void* Caller::allocate(size_t bytes) {
  return std::memset(owned_.emplace_back(std::malloc(bytes), std::free).get(), 0xFF, bytes);
}

void Caller::copy(void* to, const void* from, size_t bytes, bool /*uploads*/) const {
  std::memcpy(to, from, bytes);
}

std::function<void()> Caller::capture(const std::function<void()>& work) const { return work; }

}  // namespace graft::test
