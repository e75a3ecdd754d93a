// A float operand of a case: its replicas in the backend's memory, and the oracle's view of one.
#pragma once

#include <functional>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "data/random.hpp"
#include "tests/kernels/rig/real.hpp"
#include "tests/support/compare.hpp"
#include "tests/support/device_buffer.hpp"

namespace graft::test {

inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

// Rows, with their count as the host knows it now.
struct Extent {
  Rows rows;
  int count = 0;
};

// What the operation may do with an array.
enum class Access {
  reads,       // starts random, and must keep its bits
  overwrites,  // starts as NaN
  updates,     // starts random
  ignores,     // starts as NaN, and must keep its bits
  saves,       // starts as NaN, and may end as anything
};

// Where an array's replicas lie.
struct Placement {
  int replicas = 1;
  bool shared = false;
  int gap = 0;    // floats between replicas
  int shift = 0;  // floats between an aligned address and the first
};

class Array {
 public:
  Array(Backend& backend, std::string name, Access access, const Extent& extent, int width,
        Placement placement);

  // Options, which come before any use.
  Array& only_if(bool present);  // an absent array is null
  Array& shared();
  Array& drawn(std::function<double(Random&)> draw);
  Array& scaled(double deviation, double mean = 0);
  Array& within(Tolerance tolerance);

  // For the operation.
  float* data();
  operator Output() { return {data(), stride()}; }
  operator Input() { return {data(), stride()}; }

  // For the oracle, which finds starting values here and leaves results.
  explicit operator bool() const { return present_; }
  Real& operator()(int row, int column) { return values_.at(static_cast<size_t>(row) * width_ + column); }
  std::span<Real> row(int index) { return {&(*this)(index, 0), static_cast<size_t>(width_)}; }
  std::vector<Real>& values() { return values_; }

  // For the rig, in the order of a run.
  void draw(Random& random);
  void show_to_oracle(int replica, bool as_variables);
  void take_from_oracle();
  void upload(float tail);  // for arrays that start random
  // Checks against the oracle, and against the rules for tails and for what is not to be written.
  std::vector<float> verify(bool zeroed_tails) const;
  void verify_unchanged() const;
  void spoil() const { device_.upload({}, kNan); }

  const std::string& name() const { return name_; }
  const Extent& extent() const { return *extent_; }
  int width() const { return width_; }
  bool written() const { return access_ == Access::overwrites || access_ == Access::updates; }

 private:
  bool starts_random() const { return access_ == Access::reads || access_ == Access::updates; }
  int copies() const { return placement_.shared ? 1 : placement_.replicas; }
  int64_t live_size() const { return int64_t{extent_->count} * width_; }
  int64_t full_size() const { return int64_t{extent_->rows.capacity} * width_; }
  int64_t stride() const { return placement_.shared ? 0 : full_size() + placement_.gap; }

  Backend* backend_;
  std::string name_;
  Access access_;
  const Extent* extent_;
  int width_;
  Placement placement_;
  bool present_ = true;
  std::function<double(Random&)> draw_;
  Tolerance tolerance_;
  DeviceBuffer<float> device_;
  std::vector<float> start_;  // all of `device_`, as it was uploaded
  std::vector<Real> values_;
  std::vector<double> expected_;  // the live rows of each replica in turn
};

}  // namespace graft::test
