// A library that is loaded on demand, so that a build with CUDA or MPI starts where theirs are missing.
#pragma once

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace graft {

// Throws std::runtime_error with a clause that says what is missing. The library stays loaded.
class SharedLibrary {
 public:
  // The folder that this program was built against comes first; on another machine, the loader's search path.
  SharedLibrary(const char* title, const std::string& folder, const std::string& file)
      : title_(title), handle_(dlopen((folder + "/" + file).c_str(), RTLD_NOW | RTLD_LOCAL)) {
    if (!handle_) handle_ = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!handle_) fail();
  }

  template <typename Function>
  void find(Function& function, const char* symbol) const {
    function = reinterpret_cast<Function>(dlsym(handle_, symbol));
    if (!function) fail();
  }

 private:
  [[noreturn]] void fail() const {
    throw std::runtime_error(title_ + " cannot be loaded (" + dlerror() + ")");
  }

  std::string title_;
  void* handle_;
};

}  // namespace graft
