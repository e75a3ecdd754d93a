#include "cli/profile.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace graft::cli {

Json profile_json(const std::vector<OperationTime>& times) {
  Json rows = Json::array();
  for (const auto& [operation, calls, seconds] : times)
    rows.push_back({{"operation", operation}, {"calls", calls}, {"seconds", seconds}});
  return rows;
}

void print_profile(const std::vector<OperationTime>& times) {
  double total = 0;
  for (const OperationTime& time : times) total += time.seconds;
  fmt::print("\n{:28} {:>9} {:>9} {:>10} {:>6}\n", "operation", "calls", "seconds", "µs a call", "share");
  for (const auto& [operation, calls, seconds] : times) {
    fmt::print("{:28} {:9} {:9.3f} {:10.1f} {:5.1f}%\n", operation, calls, seconds,
               1e6 * seconds / static_cast<double>(calls), 100 * seconds / total);
  }
}

void unprofiled(Backend& backend, const std::function<void()>& work) {
  auto* profiled = dynamic_cast<ProfiledBackend*>(&backend);
  profiled != nullptr ? profiled->leave_out(work) : work();
}

}  // namespace graft::cli
