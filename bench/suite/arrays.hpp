// A case's arrays in a backend's memory.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include "kernels/backend.hpp"

namespace graft::bench {

// Keeps values to multiples of a power of two: odd ones at every `odd_every`th index, and even ones
// elsewhere. A sum with just one odd term is exact and never zero, so its relu falls the same way in every
// precision.
struct Grid {
  bool used = false;
  int odd_every = 0;
};
inline constexpr Grid kOdd{true, 1}, kEven{true};

// Random values that are a function of their index, so the host keeps no copy.
struct Operand {
  // With `step` times the direction added.
  double operator[](int64_t index) const { return value(index) + (step == 0 ? 0 : step * direction(index)); }
  float value(int64_t index) const;
  double direction(int64_t index) const;  // 1 or -1

  uint64_t seed = 0;
  int64_t size = 0;  // without the tail
  float bound = 1;
  Grid grid = {};
  float* values = nullptr;
  float* gradient = nullptr;
  double step = 0;
};

// All throw DoesNotFit. Memory lasts as long as this does.
class Arrays {
 public:
  explicit Arrays(Backend& backend) : backend_(backend) {}

  Backend& backend() const { return backend_; }

  template <typename T = float>
  T* zeros(int64_t count) {
    return reinterpret_cast<T*>(allocate(count * sizeof(T)));
  }
  template <typename T>
  T* copy_of(const std::vector<T>& host) {
    T* device = zeros<T>(std::ssize(host));
    backend_.upload(device, host.data(), host.size() * sizeof(T));
    return device;
  }
  // Uniform within the bound, and zero from `size` to `capacity`.
  Operand& operand(int64_t size, int64_t capacity, float bound = 1, Grid grid = {});
  Operand& parameter(int64_t size, float bound = 1, Grid grid = {}) {
    return operand(size, size, bound, grid);
  }

  template <typename T>
  std::vector<T> download(const T* device, int64_t count) const {
    std::vector<T> host(count);
    backend_.download(host.data(), device, count * sizeof(T));
    return host;
  }
  // These two go a piece at a time. `value` takes an index, and `visit` an index and its value.
  void fill(float* device, int64_t count, const std::function<float(int64_t)>& value) const;
  void read(const float* device, int64_t count, const std::function<void(int64_t, float)>& visit) const;

 private:
  std::byte* allocate(size_t bytes);

  Backend& backend_;
  std::vector<DeviceMemory> memory_;
  std::deque<Operand> operands_;
};

}  // namespace graft::bench
