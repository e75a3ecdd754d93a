#pragma once

#include <stdexcept>
#include <string>

namespace graft {

// A fault in the user's files or options. The message names it and, where it can, the way out.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Returns work(), with the file's name put before the message of any InputError from it.
template <class Work>
auto naming_file(const std::string& file, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    throw InputError(file + ": " + error.what());
  }
}

}  // namespace graft
