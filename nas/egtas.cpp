#include "nas/egtas.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "nas/evolution.hpp"
#include "nas/sampling.hpp"

namespace graft {
namespace {

constexpr int kMostEvolutions = 20;

// The trials that have a score after `epochs`, best first.
std::vector<Architecture> rank_scored(TrialRecords records, int epochs) {
  std::erase_if(records, [&](const TrialRecord& record) { return !record.score_by(epochs); });
  std::ranges::stable_sort(records, std::ranges::greater(), &TrialRecord::score);
  std::vector<Architecture> ranking(records.size());
  std::ranges::transform(records, ranking.begin(),
                         [](const TrialRecord& record) { return record.trial.architecture; });
  return ranking;
}

// Trees predict one value for a whole region, so ties are the rule: the evolved architecture has to beat
// the prediction for every sample, and among samples the better score decides. One that the evaluator does
// not admit is barred, and evolution starts again.
Architecture evolve_winner(const SearchProblem& problem, const Regressor& regressor,
                           const SearchResult& result, Evaluator& evaluator, Random& random) {
  std::set<Architecture> barred;
  for (const TrialRecord& record : result.trials) {
    if (record.failed()) barred.insert(record.trial.architecture);
  }
  const Fitness fitness = [&](const Architecture& code) {
    const Architecture model = problem.space.canonical(code);
    const bool may_win = !barred.contains(model) && std::ranges::binary_search(problem.models, model);
    return may_win ? regressor(features_of(model)) : -std::numeric_limits<double>::infinity();
  };
  const Architecture best_sample =
      std::ranges::max(rank_scored(result.trials, result.study.epochs), {}, fitness);
  for (int attempt = 0; attempt < kMostEvolutions; ++attempt) {
    const Architecture evolved =
        problem.space.canonical(evolve(problem.space, fitness, random).front().architecture);
    if (fitness(evolved) <= fitness(best_sample)) break;
    if (evaluator.admits(evolved)) return evolved;
    barred.insert(evolved);
  }
  return best_sample;
}

}  // namespace

SearchResult search_egtas(const SearchProblem& problem, Evaluator& evaluator) {
  Random random(problem.seed, Purpose::search);
  SearchResult result{.trials = train_samples(problem, evaluator, random)};
  const TrialRecord& best = best_of_longest(result.trials);
  result.study = study_surrogates(result.trials, best.epochs(), kPaperSurrogates, problem.seed);
  result.surrogate = lowest_error(result.study.reports);
  const Regressor regressor =
      fit_surrogate(result.surrogate.value(), result.study.observations, problem.seed);

  const bool exhaustive = result.study.trials.size() == problem.models.size();
  result.winner =
      exhaustive ? best.trial.architecture : evolve_winner(problem, regressor, result, evaluator, random);
  result.predicted_score = regressor(features_of(result.winner));
  for (const TrialRecord& record : result.trials) {
    if (record.score() && record.trial.architecture == result.winner) result.winner_trial = record.trial.id;
  }
  return result;
}

}  // namespace graft
