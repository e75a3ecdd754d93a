#include "engine/recordings.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

namespace graft {

void Recordings::perform() {
  performing_ = true;
  try {
    (*work_)();
  } catch (...) {
    performing_ = false;
    throw;
  }
  performing_ = false;
}

void Recordings::replay(const void* owner, int variant, const std::function<void()>& work) {
  if (performing_) return work();
  work_ = &work;
  std::function<void()>& recording = recorded_[{batch_.view().graphs.nodes.capacity, owner, variant}];
  if (!recording) recording = backend_.record([this] { perform(); });
  recording();
}

double Recordings::time(const std::function<void()>& work) {
  constexpr size_t kMostTimes = 5;
  constexpr double kEnoughSeconds = 0.2, kLongSeconds = 2;
  work_ = &work;
  const std::function<void()> recording = backend_.record([this] { perform(); });
  std::vector<double> times;
  // The first time includes touching the memory, so it stands alone only where it is long.
  while (times.size() < kMostTimes &&
         std::reduce(times.begin(), times.end()) < (times.size() < 2 ? kLongSeconds : kEnoughSeconds))
    times.push_back(backend_.time(recording));
  std::ranges::sort(times);
  return times[(times.size() - 1) / 2];
}

}  // namespace graft
