// Threads that each keep a backend of their own, and so on a GPU a stream. The caller is the first.
#pragma once

#include <barrier>
#include <mutex>
#include <thread>

#include "options/device_settings.hpp"

namespace graft::cli {

class Workers {
 public:
  using Work = std::function<void(Backend& backend, int item)>;

  // The references must outlive it.
  Workers(Backend& first, const DeviceSettings& device);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  int count() const { return static_cast<int>(threads_.size()) + 1; }
  // Items are taken in order by whoever is free. After an exception no more are, and it is thrown from here.
  void share(int items, const Work& work);

 private:
  void serve(const DeviceSettings& device);
  void keep_failure(const std::function<void()>& work);
  void take_items(Backend& backend);

  Backend& first_;
  std::barrier<> meeting_;
  const Work* work_ = nullptr;  // null at the meeting that ends the threads
  std::mutex mutex_;
  int next_ = 0, items_ = 0;
  std::exception_ptr failure_;
  std::vector<std::jthread> threads_;
};

}  // namespace graft::cli
