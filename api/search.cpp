#include "graft/search.hpp"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "api/option_values.hpp"
#include "engine/names.hpp"
#include "options/job_settings.hpp"
#include "options/strategy_settings.hpp"

namespace graft::engine {
namespace {

class CallersEvaluator final : public Evaluator {
 public:
  CallersEvaluator(int epochs, const std::function<double(const Candidate&)>& evaluate,
                   const std::function<void(int)>& release)
      : epochs_(epochs), evaluate_(evaluate), release_(release) {}

  std::vector<Outcome> advance(std::span<const Request> round) override {
    std::vector<Outcome> outcomes;
    for (const auto& [trial, epochs] : round) {
      Outcome& outcome = outcomes_[trial.id];
      if (outcome.scores.empty() && outcome.failure.empty()) held_.insert(trial.id);
      while (outcome.failure.empty() && std::ssize(outcome.scores) < epochs) add_epoch(trial, outcome);
      if (!outcome.failure.empty() || std::ssize(outcome.scores) == epochs_) release(trial.id);
      outcomes.push_back(outcome);
    }
    return outcomes;
  }

  void abandon(const graft::Trial& trial) override { release(trial.id); }

  void release_the_rest() {
    while (!held_.empty()) release(*held_.begin());
  }

 private:
  void add_epoch(const graft::Trial& trial, Outcome& outcome) const {
    try {
      const double score =
          evaluate_({trial.id, to_string(trial.architecture), static_cast<int>(outcome.scores.size()) + 1});
      if (std::isfinite(score)) return outcome.scores.push_back(score);
      outcome.failure = fmt::format("its score is {}", score);
    } catch (const Diverged& error) {
      outcome.failure = fmt::format("it diverged: {}", error.what());
    } catch (const DoesNotFit& error) {
      outcome.failure = fmt::format("it does not fit: {}", error.what());
    }
  }

  void release(int id) {
    if (held_.erase(id) > 0 && release_) release_(id);
  }

  int epochs_;
  const std::function<double(const Candidate&)>& evaluate_;
  const std::function<void(int)>& release_;
  std::map<int, Outcome> outcomes_;
  std::set<int> held_;
};

}  // namespace

SearchResult search(const Options& options, const std::function<double(const Candidate&)>& evaluate,
                    const std::function<void(int id)>& release) {
  Command command("a search");
  StrategySettings settings;
  int epochs = 1;
  int64_t seed = 0;
  settings.declare_strategy(command);
  command.number("--epochs", epochs, kEpochBounds, "Of a candidate's whole training");
  command.number("--seed", seed, kSeedBounds, "Of the strategy's draws");
  set_options(options, command);
  settings.complete_strategy(false);

  const SpaceRequest request = parse_space(settings.space);
  SearchProblem problem = settings.problem(request, request.space.models(), seed);
  problem.epochs = epochs;
  CallersEvaluator evaluator(epochs, evaluate, release);
  const graft::SearchResult found = run_strategy(from_name<Strategy>(settings.strategy), problem, evaluator);
  evaluator.release_the_rest();

  SearchResult result{to_string(found.winner), found.winner_trial};
  for (const auto& [trial, outcome] : found.trials)
    result.trials.push_back({to_string(trial.architecture), outcome.scores, outcome.failure});
  return result;
}

}  // namespace graft::engine
