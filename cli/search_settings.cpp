#include "cli/search_settings.hpp"

#include <fmt/format.h>

#include <charconv>

#include "cli/config_file.hpp"
#include "cli/json_text.hpp"
#include "cli/protocol.hpp"

namespace graft::cli {
namespace {

constexpr const char* kSearchKeys[]{"strategy",     "space",       "protocol",    "time_budget", "samples",
                                    "budget",       "max_params",  "max_latency", "workers",     "round_size",
                                    "final_epochs", "final_steps", "final_warmup"};

double parse_seconds(const std::string& text) {
  const std::map<std::string, double> units{{"", 1}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}};
  double count = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), count).ptr;
  const auto unit = units.find(end);
  if (unit == units.end() || !std::isfinite(count) || count <= 0)
    throw InputError(fmt::format("--time-budget \"{}\" is not a time such as 90s, 20m or 1.5h", text));
  return count * unit->second;
}

}  // namespace

void SearchSettings::declare_search(Command& command) {
  schedule.epochs = kDefaultTrialEpochs;
  declare_run(command);
  command.heading("Search");
  declare_strategy(command);
  command.choice("--protocol", protocol, protocol_names(),
                 "The paper's settings; paper chooses them by DATA's name (default: none)");
  command.text("--time-budget", time_budget,
               "Stop searching after 90s, 20m or 2h; the winner's training comes on top (default: no limit)");
  command.number("--max-params", max_params, {1, 1e15},
                 "The most parameters that a candidate may have (default: no limit)");
  command.number("--max-latency", max_latency, {1e-6, 1e9},
                 "The most milliseconds for its forward pass on a batch (default: no limit)");
  command.number("--workers", device.workers, {1, 256}, "Candidates that train at once, each with --threads");
  command.number("--epochs", schedule.epochs, kEpochBounds, "Of a candidate's whole training");
  command.number("--final-epochs", final_epochs, kEpochBounds, "For the winner");
  command.number("--final-steps", final_steps, {1, 4e9}, "In place of --final-epochs (default: none)");
  command.number("--final-warmup", final_warmup, {0, 1}, "The winner's --warmup (default: the same)");
}

void SearchSettings::complete_search(Command& command) {
  if (command.given("--final-epochs") && command.given("--final-steps"))
    throw InputError("give --final-epochs or --final-steps, not both");
  if (!protocol.empty() && !config.empty())
    throw InputError("a config already has every option that --protocol would set; give one of the two");
  if (!protocol.empty()) apply_protocol(command, protocol, data.path);
  complete_run(command, "search");
  if (full_batch && !command.given("--final-epochs")) final_epochs *= kFullBatchEpochFactor;
  if (command.given("--time-budget")) budget_seconds_ = parse_seconds(time_budget);
  complete_strategy(!time_budget.empty());
}

Schedule SearchSettings::final_schedule() const {
  Schedule longer = schedule;
  longer.epochs = final_epochs;
  longer.steps = final_steps;
  if (final_warmup >= 0) longer.warmup = final_warmup;
  return longer;
}

TrainingJob SearchSettings::final_job(const Architecture& winner, int64_t run_seed) const {
  TrainingJob final = job(winner, run_seed);
  final.schedule = final_schedule();
  return final;
}

Json SearchSettings::final_config(const Command& command, int64_t run_seed) const {
  Json search = config_of(command), train = search;
  for (const char* key : kSearchKeys) train.erase(key);
  if (run_seed != seed) search.update({{"seed", run_seed}, {"repeat", 1}});
  train.update({{"epochs", final_epochs},
                {"steps", search["final_steps"]},
                {"warmup", final_schedule().warmup},
                {"repeat", 1},
                {"search", search}});
  return train;
}

}  // namespace graft::cli
