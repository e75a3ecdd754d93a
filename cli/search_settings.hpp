// The options that search has beyond train's.
#pragma once

#include "cli/run_settings.hpp"
#include "options/strategy_settings.hpp"

namespace graft::cli {

struct SearchSettings : RunSettings, StrategySettings {
  void declare_search(Command& command);
  // Applies --protocol or --config, and checks what needs no data.
  void complete_search(Command& command);

  // 0 without a time budget.
  double seconds_per_seed() const { return budget_seconds_ / repeat; }
  TrainingJob final_job(const Architecture& winner, int64_t run_seed) const;
  // What `graft train` needs to repeat the final run, with the search's own options beside it.
  Json final_config(const Command& command, int64_t run_seed) const;

  std::string protocol, time_budget;
  // 0 is not set.
  int64_t max_params = 0;
  double max_latency = 0;  // in milliseconds

  int final_epochs = kDefaultEpochs;
  int64_t final_steps = 0;
  double final_warmup = -1;  // as --warmup

 private:
  Schedule final_schedule() const;

  double budget_seconds_ = 0;
};

}  // namespace graft::cli
