#include "cli/workers.hpp"

#include <utility>

namespace graft::cli {

Workers::Workers(Backend& first, const DeviceSettings& device) : first_(first), meeting_(device.workers) {
  try {
    while (count() < device.workers) threads_.emplace_back([this, &device] { serve(device); });
  } catch (const std::exception&) {
    static_cast<void>(meeting_.arrive(device.workers - count() + 1));  // lets those that started end
    throw;
  }
}

Workers::~Workers() {
  work_ = nullptr;
  meeting_.arrive_and_wait();
}

// CUDA's current device and OpenMP's team belong to a thread, so a backend stays with the one that made it.
void Workers::serve(const DeviceSettings& device) {
  std::unique_ptr<Backend> backend;
  keep_failure([&] { backend = device.open_another(); });
  for (meeting_.arrive_and_wait(); work_ != nullptr; meeting_.arrive_and_wait()) {
    if (backend) {
      keep_failure([&] {
        take_items(*backend);
        backend->reserve({});  // gives its scratch memory back, for work that the first does alone
      });
    }
    meeting_.arrive_and_wait();
  }
}

void Workers::keep_failure(const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    const std::lock_guard lock(mutex_);
    if (!failure_) failure_ = std::current_exception();
  }
}

void Workers::take_items(Backend& backend) {
  const auto take = [&] {
    const std::lock_guard lock(mutex_);
    return failure_ ? items_ : next_++;
  };
  for (int item = take(); item < items_; item = take()) (*work_)(backend, item);
}

void Workers::share(int items, const Work& work) {
  work_ = &work;
  next_ = 0;
  items_ = items;
  meeting_.arrive_and_wait();
  keep_failure([&] { take_items(first_); });
  meeting_.arrive_and_wait();
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

}  // namespace graft::cli
