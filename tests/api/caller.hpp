// A caller of the public kernels, with its own memory and stream. Each test program has one kind of device.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "graft/kernels.hpp"

namespace graft::test {

class Caller {
 public:
  Caller();

  const kernels::Context& context() const { return context_; }

  // These last as long as the caller.
  template <typename T>
  T* room(size_t count) {
    return static_cast<T*>(allocate(count * sizeof(T)));
  }
  template <typename T>
  T* place(const std::vector<T>& values) {
    T* placed = room<T>(values.size());
    write(placed, values);
    return placed;
  }

  template <typename T>
  void write(T* to, const std::vector<T>& values) {
    copy(to, values.data(), values.size() * sizeof(T), true);
  }
  template <typename T>
  std::vector<T> read(const T* from, size_t count) {
    std::vector<T> values(count);
    copy(values.data(), from, count * sizeof(T), false);
    return values;
  }

  // On a workspace that is misaligned and no larger than asked for. A GPU captures it.
  std::function<void()> record(const kernels::Operation& operation) {
    kernels::Context context = context_;
    context.workspace_bytes = kernels::workspace_size(operation, context);
    context.workspace = room<std::byte>(context.workspace_bytes + 1) + 1;
    return capture([=] { kernels::run(operation, context); });
  }
  void run(const kernels::Operation& operation) { record(operation)(); }

 private:
  void* allocate(size_t bytes);
  void copy(void* to, const void* from, size_t bytes, bool uploads) const;
  std::function<void()> capture(const std::function<void()>& work) const;

  kernels::Context context_;
  std::vector<std::shared_ptr<void>> owned_;
};

}  // namespace graft::test
