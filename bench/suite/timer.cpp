#include "bench/suite/timer.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>

namespace graft::bench {
namespace {

constexpr double kSampleSeconds = 5e-4;
constexpr int kMostCallsPerSample = 64;
constexpr size_t kFewestSamples = 3, kMostSamples = 1000;
constexpr int kStreamWidth = 128;
constexpr int64_t kFewestStreamBytes = 1 << 16;
constexpr double kLimitSeconds = 0.05;  // spent on each of the roofline's figures
constexpr double kArithmeticSeconds = 1e-3;
constexpr double kArithmeticOverStart = 20;  // on a busy machine, starting the threads takes milliseconds

std::vector<int32_t> powers_of_two() {
  std::vector<int32_t> powers(31);
  for (size_t exponent = 0; exponent < powers.size(); ++exponent) powers[exponent] = 1 << exponent;
  return powers;
}

// Calls `sample` until the wall clock has run for `seconds`.
Timing collect(double seconds, const std::function<double()>& sample) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  std::vector<double> samples;
  while (samples.size() < kFewestSamples ||
         (samples.size() < kMostSamples && std::chrono::steady_clock::now() < end))
    samples.push_back(sample());
  return summarise(samples);
}

}  // namespace

Timing summarise(std::vector<double> seconds) {
  std::ranges::sort(seconds);
  const auto quantile = [&](double share) {
    const double place = share * static_cast<double>(seconds.size() - 1), below = std::floor(place);
    return std::lerp(seconds[static_cast<size_t>(below)], seconds[static_cast<size_t>(std::ceil(place))],
                     place - below);
  };
  return {quantile(0.5), seconds[0], (quantile(0.75) - quantile(0.25)) / quantile(0.5),
          static_cast<int>(seconds.size())};
}

double Roofline::least_seconds(const Cost& cost, Precision precision, bool warm) const {
  double bandwidth = memory_bytes_per_second();
  // From the size below the cost's, since a cache may end between the two.
  for (const auto& [bytes, rate] : bytes_per_second)
    if (warm && 2 * static_cast<double>(bytes) > cost.bytes) bandwidth = std::max(bandwidth, rate);
  return std::max(cost.bytes / bandwidth, cost.flops / flops_per_second.at(precision));
}

Timer::Timer(Backend& backend, double seconds)
    : backend_(backend),
      seconds_(seconds),
      buffer_bytes_(std::max<int64_t>(kFewestStreamBytes, std::bit_ceil(4 * backend.cache_bytes()))),
      arrays_(backend),
      buffer_(arrays_.zeros(buffer_bytes_ / 4)),
      powers_of_two_(arrays_.copy_of(powers_of_two())) {
  const Operand values;  // not zeros, which memory may compress
  arrays_.fill(buffer_, buffer_bytes_ / 4, [&](int64_t index) { return values.value(index); });
}

Work Timer::stream(int64_t bytes) const {
  const auto rows = static_cast<uint32_t>(bytes / (2 * kStreamWidth * sizeof(float)));
  const Blend op{.rows = {static_cast<int>(rows), powers_of_two_ + std::countr_zero(rows)},
                 .width = kStreamWidth,
                 .first_weight = -1,
                 .first = {buffer_},
                 .second = {buffer_ + int64_t{rows} * kStreamWidth},
                 .output = {buffer_}};
  return [this, op] { backend_.blend(op); };
}

Timing Timer::warm(const Work& work, bool record) const { return warm(work, record, seconds_); }

Timing Timer::warm(const Work& work, bool record, double seconds) const {
  double once = backend_.time(work);
  if (once < seconds) once = backend_.time(work);
  const int calls = static_cast<int>(std::clamp<double>(kSampleSeconds / once, 1, kMostCallsPerSample));
  Work repeated = [&] {
    for (int call = 0; call < calls; ++call) work();
  };
  if (record) repeated = backend_.record(repeated);
  if (once < seconds) backend_.time(repeated);
  return collect(seconds, [&] {
    if (once < seconds) work();  // so that a GPU does not stand idle while the first timed call is queued
    return backend_.time(repeated) / calls;
  });
}

Timing Timer::cold(const Work& work) const {
  const Work evict = stream(buffer_bytes_);
  return collect(seconds_, [&] {
    evict();  // a GPU is still at it when the work is queued, which hides the launch
    return backend_.time(work);
  });
}

Roofline Timer::roofline(Precision precision) const {
  const auto least = [&](const Work& work) {
    return warm(work, true, std::min(seconds_, kLimitSeconds)).least_seconds;
  };
  Roofline roofline;
  for (int64_t bytes = kFewestStreamBytes; bytes <= buffer_bytes_; bytes *= 2)
    roofline.bytes_per_second[bytes] = 1.5 * static_cast<double>(bytes) / least(stream(bytes));

  Arrays arrays(backend_);
  for (const Precision kind : {Precision::fp32, precision}) {
    Arithmetic op{.precision = kind, .rounds = 1, .result = arrays.zeros(1)};
    double flops = 0;
    const Work work = [&] { flops = backend_.exercise(op); };
    const auto briefly = [&] { return collect(0, [&] { return backend_.time(work); }).least_seconds; };
    const double enough = std::max(kArithmeticSeconds, kArithmeticOverStart * briefly());
    while (op.rounds < kMostArithmeticRounds && briefly() < enough) op.rounds *= 2;
    const double seconds = least(work);
    roofline.flops_per_second[kind] = flops / seconds;
  }
  return roofline;
}

}  // namespace graft::bench
