#pragma once

#include <string>

#include "graft/error.hpp"

namespace graft {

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
