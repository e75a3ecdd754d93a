#include "nas/sampling.hpp"

#include <algorithm>

namespace graft {

TrialRecords train_samples(const SearchProblem& problem, Evaluator& evaluator, Random& random) {
  // The evaluator prepares a round as a whole, which would be wasted if the time ran out early in it.
  const int round_size = std::max(32, problem.round_size);
  std::vector<Architecture> models = problem.models;
  random.shuffle(models);
  TrialRecords records;
  for (auto next = models.begin(); !evaluator.is_out_of_time();) {
    const auto room =
        std::min<int64_t>(round_size, std::min(problem.samples, problem.budget) - std::ssize(records));
    std::vector<Request> round;
    for (; next != models.end() && std::ssize(round) < room; ++next) {
      if (evaluator.admits(*next)) round.push_back({enrol(records, *next), problem.epochs});
    }
    if (round.empty()) break;
    run_round(evaluator, round, records);
  }
  return records;
}

SearchResult search_randomly(const SearchProblem& problem, Evaluator& evaluator) {
  Random random(problem.seed, Purpose::search);
  SearchResult result{.trials = train_samples(problem, evaluator, random)};
  const TrialRecord& best = best_of_longest(result.trials);
  result.study = study_surrogates(result.trials, best.epochs(), kAllSurrogates, problem.seed);
  result.winner = best.trial.architecture;
  result.predicted_score = best.score().value();
  result.winner_trial = best.trial.id;
  return result;
}

}  // namespace graft
