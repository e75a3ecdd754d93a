#include "engine/optimizers/probe_rounds.hpp"

#include <utility>

#include "engine/optimizers/ranks.hpp"

namespace graft {

ProbeRounds::ProbeRounds(const std::vector<int>& series_sizes, int losses_per_probe,
                         const OptimizerOptions& options, MemoryPlan& memory)
    : losses_per_probe_(losses_per_probe), chunk_(options.replicas()), ranks_(options.ranks) {
  for (const int size : series_sizes) starts_.push_back(starts_.back() + size);
  losses_ = memory.add<double>(probes() * losses_per_probe);
}

// A recording takes memory for each launch, and there is one for each node capacity.
bool ProbeRounds::is_short() const {
  constexpr int64_t kMostRecordedChunks = 48;
  return probes() / chunk_ + std::ssize(starts_) <= kMostRecordedChunks * (ranks_ ? ranks_->count() : 1);
}

void ProbeRounds::for_own_chunks(const Evaluate& visit) const {
  int64_t dealt = 0;
  for (int series = 0; series + 1 < std::ssize(starts_); ++series) {
    const auto size = static_cast<int>(starts_[series + 1] - starts_[series]);
    bool opens = true;
    for (int first = 0; first < size; first += chunk_) {
      if (!is_own(ranks_, dealt++)) continue;
      visit({series, first, std::min(chunk_, size - first), std::exchange(opens, false),
             losses_.data() + (starts_[series] + first) * losses_per_probe_});
    }
  }
}

void ProbeRounds::run(Objective& objective, const Evaluate& evaluate) const {
  Backend& backend = objective.backend();
  const auto work = [&] {
    if (ranks_) backend.zero(losses_.data(), bytes());
    for_own_chunks(evaluate);
  };
  is_short() ? objective.recordings().replay(this, 0, work) : work();
  if (!ranks_) return;
  exchanged_.resize(bytes() / sizeof(double));
  backend.download(exchanged_.data(), losses_.data(), bytes());
  ranks_->merge(exchanged_);
  backend.upload(losses_.data(), exchanged_.data(), bytes());
}

double ProbeRounds::rehearse(Objective& objective, const Evaluate& evaluate) const {
  objective.backend().zero(losses_.data(), bytes());
  double seconds = 0, seconds_per_probe = 0;
  for_own_chunks([&](Chunk chunk) {
    if (chunk.opens_series) {
      evaluate(chunk);
      chunk.opens_series = false;
      seconds_per_probe = objective.recordings().time([&] { evaluate(chunk); }) / chunk.replicas;
    }
    seconds += seconds_per_probe * chunk.replicas;
  });
  return seconds;
}

}  // namespace graft
