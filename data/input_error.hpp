#pragma once

#include <stdexcept>

namespace graft {

// A fault in the user's files or options. The message names it and, where it can, the way out.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace graft
