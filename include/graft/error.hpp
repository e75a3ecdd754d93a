// What graft throws where a caller can do something about it. All else is std::bad_alloc or a
// std::runtime_error, such as a failed write or a CUDA call.
#pragma once

#include <stdexcept>

namespace graft {

// A fault in the files, options or arguments. The message names it and, where it can, the way out.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A model and its largest batch need more memory than the device has free. No work has started.
class DoesNotFit : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A training's loss or outputs are no longer finite.
class Diverged : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace graft
