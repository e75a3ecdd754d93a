#include "engine/profiled_backend.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace graft {

std::vector<OperationTime> with_sampling(std::vector<OperationTime> times, double seconds) {
  if (seconds == 0) return times;
  times.push_back({"sample", std::ranges::find(times, "gather", &OperationTime::operation)->calls, seconds});
  std::ranges::stable_sort(times, std::greater(), &OperationTime::seconds);
  return times;
}

std::string ProfiledBackend::widths(const Linear& op) {
  return fmt::format(" {}->{}", op.in_width, op.out_width);
}

void ProfiledBackend::leave_out(const std::function<void()>& work) {
  auto before = times_;
  work();
  times_ = std::move(before);
}

void ProfiledBackend::add(const std::string& operation, const std::function<void()>& work) {
  OperationTime& total = times_.try_emplace(operation, OperationTime{operation}).first->second;
  total.seconds += inner_->time(work);
  ++total.calls;
}

std::vector<OperationTime> ProfiledBackend::times() const {
  std::vector<OperationTime> sorted;
  sorted.reserve(times_.size());
  for (const auto& [operation, total] : times_) sorted.push_back(total);
  std::ranges::stable_sort(sorted, std::greater(), &OperationTime::seconds);
  return sorted;
}

}  // namespace graft
