#include "nas/egtas.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <stdexcept>

#include "data/input_error.hpp"
#include "data/random.hpp"
#include "nas/evolution.hpp"

namespace graft {
namespace {

std::vector<Architecture> draw_samples(const SearchSpace& space, int samples, Random& random) {
  if (samples < 1) throw InputError(fmt::format("a search needs at least 1 sample, not {}", samples));
  std::vector<Architecture> models = space.models();
  random.shuffle(models);
  models.resize(std::min<size_t>(models.size(), samples));
  if (models.size() > kMaxEgtasTrials) {
    throw InputError(fmt::format("the egtas strategy trains at most {} samples, not {}; ask for fewer",
                                 kMaxEgtasTrials, samples));
  }
  return models;
}

std::vector<TrialRecord> train(const std::vector<Architecture>& samples, int epochs, const Advance& advance) {
  if (epochs < 1) throw InputError(fmt::format("a sample needs at least 1 epoch, not {}", epochs));
  std::vector<TrialRecord> records;
  for (const Architecture& sample : samples) {
    const Trial trial{static_cast<int>(records.size()), sample};
    Outcome outcome = advance(trial, epochs);
    if (outcome.score && !std::isfinite(*outcome.score)) {
      outcome = {.failure = fmt::format("its score is {}", *outcome.score)};
    }
    records.push_back({trial, std::move(outcome)});
  }
  return records;
}

// The trials that have a score, best first. Throws if there are none.
std::vector<TrialRecord> rank_scored(const std::vector<TrialRecord>& records) {
  std::vector<TrialRecord> ranking = records;
  std::erase_if(ranking, [](const TrialRecord& record) { return !record.outcome.score; });
  if (ranking.empty()) {
    const auto& [trial, outcome] = records.front();
    throw std::runtime_error(fmt::format("no candidate could be trained; the first, {}, failed: {}",
                                         to_string(trial.architecture), outcome.failure));
  }
  std::ranges::stable_sort(ranking, std::ranges::greater(),
                           [](const TrialRecord& record) { return *record.outcome.score; });
  return ranking;
}

std::vector<double> features_of(const Architecture& architecture) {
  return {architecture.genes.begin(), architecture.genes.end()};
}

// A failed trial takes the worst score: left out, its neighbours would be predicted from the successes alone.
Observations observe(const std::vector<TrialRecord>& records, double worst_score) {
  Observations observations;
  for (const auto& [trial, outcome] : records) {
    observations.add(features_of(trial.architecture), outcome.score.value_or(worst_score));
  }
  return observations;
}

// The surrogate's prediction, the same for all codes of one model, and least for a model known to fail.
Fitness predicted_fitness(Regressor regressor, const SearchSpace& space,
                          const std::vector<TrialRecord>& records) {
  std::set<Architecture> failed;
  for (const auto& [trial, outcome] : records) {
    if (!outcome.score) failed.insert(trial.architecture);
  }
  return [regressor = std::move(regressor), space, failed = std::move(failed)](const Architecture& code) {
    const Architecture model = space.canonical(code);
    return failed.contains(model) ? -std::numeric_limits<double>::infinity() : regressor(features_of(model));
  };
}

// Trees predict one value for a whole region, so ties are the rule: the evolved architecture has to beat
// the prediction for every sample, and among samples the better score decides.
Architecture evolve_winner(const SearchSpace& space, const Fitness& fitness,
                           const std::vector<TrialRecord>& ranking, Random& random) {
  std::vector<Architecture> finalists;
  finalists.reserve(ranking.size() + 1);
  for (const TrialRecord& record : ranking) finalists.push_back(record.trial.architecture);
  finalists.push_back(space.canonical(evolve(space, fitness, random).front().architecture));
  return *std::ranges::max_element(finalists, {}, fitness);
}

}  // namespace

EgtasResult search_egtas(const SearchSpace& space, const EgtasOptions& options, const Advance& advance) {
  Random random(options.seed, Purpose::search);
  EgtasResult result{.trials = train(draw_samples(space, options.samples, random), options.epochs, advance)};
  const std::vector<TrialRecord> ranking = rank_scored(result.trials);

  const Observations observations = observe(result.trials, *ranking.back().outcome.score);
  for (const Surrogate surrogate : kAllSurrogates) {
    result.reports.push_back(cross_validate(surrogate, observations, options.seed));
  }
  result.surrogate = lowest_error(result.reports);
  const Fitness fitness =
      predicted_fitness(fit_surrogate(result.surrogate, observations, options.seed), space, result.trials);

  const bool exhaustive = options.samples >= space.model_count();
  result.winner =
      exhaustive ? ranking.front().trial.architecture : evolve_winner(space, fitness, ranking, random);
  result.predicted_score = fitness(result.winner);
  for (const auto& [trial, outcome] : ranking) {
    if (trial.architecture == result.winner) result.winner_trial = trial.id;
  }
  return result;
}

}  // namespace graft
