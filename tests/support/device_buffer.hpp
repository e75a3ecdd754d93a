// An array in a backend's memory. Its allocation ends where it ends, so a checker sees any overrun.
#pragma once

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "kernels/backend.hpp"

namespace graft::test {

template <typename T>
class DeviceBuffer {
 public:
  DeviceBuffer() = default;

  // The array starts `shift` elements into its allocation, which spoils its alignment.
  DeviceBuffer(Backend& backend, size_t size, size_t shift = 0)
      : backend_(&backend),
        memory_(backend.allocate(std::max<size_t>(1, (size + shift) * sizeof(T)))),
        data_(reinterpret_cast<T*>(memory_.get()) + shift),
        size_(size) {}

  DeviceBuffer(Backend& backend, const std::vector<T>& values) : DeviceBuffer(backend, values.size()) {
    upload(values);
  }

  T* data() const { return data_; }
  size_t size() const { return size_; }

  // Elements past the end of `values` become `padding`.
  void upload(std::vector<T> values, T padding = {}) const {
    if (values.size() > size_) throw std::length_error("more values than the device buffer holds");
    values.resize(size_, padding);
    if (size_ > 0) backend_->upload(data_, values.data(), size_ * sizeof(T));
  }

  std::vector<T> download() const {
    std::vector<T> values(size_);
    if (size_ > 0) backend_->download(values.data(), data_, size_ * sizeof(T));
    return values;
  }

 private:
  Backend* backend_ = nullptr;
  DeviceMemory memory_;
  T* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace graft::test
