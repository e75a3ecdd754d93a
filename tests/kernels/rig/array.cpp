#include "tests/kernels/rig/array.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <numbers>
#include <utility>

namespace graft::test {

Array::Array(Backend& backend, std::string name, Access access, const Extent& extent, int width,
             Placement placement)
    : backend_(&backend),
      name_(std::move(name)),
      access_(access),
      extent_(&extent),
      width_(width),
      placement_(placement) {
  scaled(1);
}

Array& Array::only_if(bool present) {
  present_ = present_ && present;
  return *this;
}

Array& Array::shared() {
  placement_.shared = true;
  return *this;
}

Array& Array::drawn(std::function<double(Random&)> draw) {
  draw_ = std::move(draw);
  return *this;
}

Array& Array::scaled(double deviation, double mean) {
  return drawn(
      [=](Random& random) { return mean + deviation * std::numbers::sqrt3 * (2 * random.uniform() - 1); });
}

Array& Array::within(Tolerance tolerance) {
  tolerance_ = tolerance;
  return *this;
}

float* Array::data() {
  if (present_ && !device_.data()) {
    device_ = DeviceBuffer<float>(*backend_, (copies() - 1) * stride() + full_size(), placement_.shift);
  }
  return device_.data();
}

void Array::draw(Random& random) {
  data();
  start_.assign(device_.size(), kNan);
  expected_.clear();
  for (int copy = 0; copy < copies() && starts_random(); ++copy) {
    std::generate_n(start_.begin() + copy * stride(), live_size(), [&] { return draw_(random); });
  }
}

void Array::show_to_oracle(int replica, bool as_variables) {
  values_.clear();
  for (const float value : std::span(start_).subspan(replica * stride(), live_size())) {
    values_.push_back(as_variables ? tape::variable(value) : Real(value));
  }
}

void Array::take_from_oracle() {
  for (const Real& real : values_) expected_.push_back(real.value);
}

void Array::upload(float tail) {
  for (int copy = 0; copy < copies() && starts_random(); ++copy) {
    std::fill_n(start_.begin() + copy * stride() + live_size(), full_size() - live_size(), tail);
  }
  device_.upload(start_);
}

std::vector<float> Array::verify(bool zeroed_tails) const {
  INFO("in ", name_, ", of ", extent_->count, " rows out of ", extent_->rows.capacity, " and width ", width_);
  const std::vector<float> actual = device_.download();
  std::vector<float> live;
  int wrong_tails = 0, written_gaps = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    const int64_t offset = copies() > 1 ? i % stride() : i;
    const bool untouched = std::isnan(start_[i]) ? std::isnan(actual[i]) : actual[i] == start_[i];
    if (offset < live_size()) {
      live.push_back(actual[i]);
    } else if (offset < full_size()) {
      wrong_tails += zeroed_tails ? actual[i] != 0 : !untouched;
    } else {
      written_gaps += !untouched;
    }
  }
  const std::string difference = disagreement(live, expected_, tolerance_);
  CHECK_MESSAGE(difference.empty(), difference);
  CHECK(wrong_tails == 0);
  CHECK(written_gaps == 0);
  return live;
}

void Array::verify_unchanged() const {
  if (access_ != Access::saves) CHECK_MESSAGE(same_bits(device_.download(), start_), name_, " was written");
}

}  // namespace graft::test
