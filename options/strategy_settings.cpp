#include "options/strategy_settings.hpp"

#include <fmt/format.h>

namespace graft {

void StrategySettings::declare_strategy(Command& command) {
  command.choice(
      "--strategy", strategy, names_of(Strategy{}),
      "adaptive learns round by round and stops the weak early; egtas is the paper's; random is the control");
  command.text("--space", space,
               "The values that genes may take, as in scale=mini,gnn=gcn/gin; also macro, micro, extended "
               "(default: the paper's)");
  command.number(
      "--budget", budget, {1, kMaxTrials},
      fmt::format("The cost to spend, in whole trainings of a candidate (default: {}, or --samples)",
                  kDefaultBudget));
  command.number("--samples", samples, {1, kMaxTrials},
                 "The most architectures to try (default: as the budget allows)");
  command.number("--round-size", round_size, {1, kMaxTrials},
                 "adaptive: the new candidates in a round, at first; raise it for many workers");
}

void StrategySettings::complete_strategy(bool timed) {
  if (budget == 0) budget = samples > 0 ? samples : timed ? kMaxTrials : kDefaultBudget;
  if (samples == 0) samples = kMaxTrials;
}

SearchProblem StrategySettings::problem(const SpaceRequest& request, std::vector<Architecture> models,
                                        int64_t seed) const {
  SearchProblem problem{request.space, std::move(models), samples, budget, 0, static_cast<uint64_t>(seed),
                        round_size};
  fix_genes(fixed_genes(request.ablation), problem);
  return problem;
}

}  // namespace graft
