// Times work on a backend, and measures the limits that the backend's hardware sets on any work.
#pragma once

#include <map>

#include "bench/suite/arrays.hpp"
#include "bench/suite/case.hpp"

namespace graft::bench {

// Of one call.
struct Timing {
  double median_seconds = 0;
  double least_seconds = 0;
  double spread = 0;  // the interquartile range over the median
  int samples = 0;
};

Timing summarise(std::vector<double> seconds);

struct Roofline {
  // The shortest time that the cost allows. Warm, its operands lie in whatever cache holds them all.
  double least_seconds(const Cost& cost, Precision precision, bool warm) const;
  double memory_bytes_per_second() const { return bytes_per_second.rbegin()->second; }

  std::map<Precision, double> flops_per_second;
  std::map<int64_t, double> bytes_per_second;  // by the bytes streamed; the most are past every cache
};

class Timer {
 public:
  // Each timing goes on for about `seconds`.
  Timer(Backend& backend, double seconds);

  // Calls in a row. With `record`, several are replayed as one, so that starting them does not count.
  Timing warm(const Work& work, bool record) const;
  // Single calls, each after the caches are filled with other data.
  Timing cold(const Work& work) const;
  // For fp32, and for `precision`.
  Roofline roofline(Precision precision) const;

 private:
  Timing warm(const Work& work, bool record, double seconds) const;
  // Reads the first `bytes` of the buffer, and writes half of them.
  Work stream(int64_t bytes) const;

  Backend& backend_;
  double seconds_;
  int64_t buffer_bytes_;
  Arrays arrays_;
  float* buffer_;
  const int32_t* powers_of_two_;  // row counts
};

}  // namespace graft::bench
