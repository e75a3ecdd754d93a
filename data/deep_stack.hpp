// Room for recursion, whatever the stack of the calling thread.
#pragma once

#include <pthread.h>

#include <cstddef>
#include <future>
#include <system_error>

namespace graft {

// Returns work(), or throws what it throws, having run it on a thread with a stack of `bytes`.
template <class Work>
auto on_deep_stack(size_t bytes, const Work& work) {
  std::packaged_task<decltype(work())()> task(work);
  auto result = task.get_future();
  const auto run = [](void* pending) -> void* {
    (*static_cast<decltype(task)*>(pending))();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, bytes);
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, run, &task);
  pthread_attr_destroy(&attributes);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start a thread");
  pthread_join(thread, nullptr);
  return result.get();
}

}  // namespace graft
