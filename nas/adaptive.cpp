#include "nas/adaptive.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/random.hpp"
#include "nas/gene_effects.hpp"

namespace graft {
namespace {

// Scores from the first half of a schedule, while the learning rate is high, can rank models the wrong way
// round.
constexpr double kEarlyShare = 0.6;
constexpr double kEarlyWeight = 0.5;  // of an early score in the forecast of the whole one
constexpr double kOwnWeight = 0.15;   // of a trial's own score, against what the surrogate makes of its genes
constexpr double kCuriosity = 0.5;    // the worth of doubt, in standard deviations of the scores
constexpr int kTrialsPerGrowth = 8;   // after which rounds are one candidate larger
constexpr int kChances = 3;           // rounds in which a started candidate may be finished

// Scores by the places of their models.
struct Measured {
  std::vector<int> models;
  std::vector<double> scores;
};

// One model that learns nothing would otherwise outweigh all the differences among the rest.
void lift_outliers(std::vector<double>& scores) {
  constexpr double kFence = 3;
  if (scores.empty()) return;
  std::vector<double> sorted = scores;
  std::ranges::sort(sorted);
  const double lower = sorted[(sorted.size() - 1) / 4],
               upper = sorted[sorted.size() - 1 - (sorted.size() - 1) / 4];
  if (upper == lower) return;
  for (double& score : scores) score = std::max(score, lower - kFence * (upper - lower));
}

double spread_of(std::span<const double> scores) {
  const auto count = static_cast<double>(scores.size());
  const double mean = std::accumulate(scores.begin(), scores.end(), 0.0) / count;
  double squares = 0;
  for (const double score : scores) squares += (score - mean) * (score - mean);
  return std::sqrt(squares / count);
}

class AdaptiveSearch {
 public:
  AdaptiveSearch(const SearchProblem& problem, Evaluator& evaluator)
      : problem_(problem),
        evaluator_(evaluator),
        effects_(problem.models),
        early_epochs_(static_cast<int>(std::ceil(kEarlyShare * problem.epochs))),
        epochs_left_(int64_t{problem.budget} * problem.epochs),
        untried_(problem.models.size()),
        forecast_(problem.models.size()) {
    std::iota(untried_.begin(), untried_.end(), 0);
    Random(problem.seed, Purpose::search).shuffle(untried_);  // which settles ties
  }

  SearchResult run() {
    for (int round = 0; !evaluator_.is_out_of_time(); ++round) {
      const int size = problem_.round_size + static_cast<int>(records_.size()) / kTrialsPerGrowth;
      std::vector<Request> requests;
      finish_best((size + 1) / 2, requests);
      const bool starts_any = start_promising(size, round, requests);
      if (!requests.empty()) run_round(evaluator_, requests, records_);
      update_forecast();
      abandon_the_passed_over(round);
      if (!starts_any && (has_whole_trial() || requests.empty())) break;
    }
    return conclude();
  }

 private:
  struct Paused {
    int trial = 0, round = 0;
  };

  int late_epochs() const { return problem_.epochs - early_epochs_; }
  double forecast_of(int trial) const { return forecast_[model_of_trial_[trial]]; }
  bool is_whole(const TrialRecord& record) const { return record.score_by(problem_.epochs).has_value(); }
  bool has_whole_trial() const {
    return std::ranges::any_of(records_, std::bind_front(&AdaptiveSearch::is_whole, this));
  }

  void finish_best(int count, std::vector<Request>& requests) {
    std::ranges::stable_sort(paused_, {}, [&](Paused paused) { return forecast_of(paused.trial); });
    for (; count > 0 && !paused_.empty() && epochs_left_ >= late_epochs(); --count) {
      requests.push_back({records_[paused_.back().trial].trial, problem_.epochs});
      paused_.pop_back();
      epochs_left_ -= late_epochs();
    }
  }

  // It leaves enough of the budget to finish half of them.
  bool start_promising(int count, int round, std::vector<Request>& requests) {
    const auto promise = [&](int model) {
      return forecast_[model] + kCuriosity * spread_ * effects_.doubt(model);
    };
    int started = 0;
    while (started < count && std::ssize(records_) < problem_.samples &&
           epochs_left_ >= early_epochs_ + int64_t{started / 2 + 1} * late_epochs()) {
      // The first is drawn uniformly, and not from among the rarest.
      if (!records_.empty()) std::ranges::stable_sort(untried_, {}, promise);
      while (!untried_.empty() && !evaluator_.admits(problem_.models[untried_.back()])) untried_.pop_back();
      if (untried_.empty()) break;
      const int model = model_of_trial_.emplace_back(untried_.back());
      untried_.pop_back();
      effects_.will_measure(model);
      requests.push_back({enrol(records_, problem_.models[model]), early_epochs_});
      if (late_epochs() > 0) paused_.push_back({requests.back().trial.id, round});
      epochs_left_ -= early_epochs_;
      ++started;
    }
    return started > 0;
  }

  void abandon_the_passed_over(int round) {
    std::erase_if(paused_, [&](Paused paused) {
      const TrialRecord& record = records_[paused.trial];
      if (!record.failed() && round - paused.round < kChances) return false;
      evaluator_.abandon(record.trial);
      return true;
    });
  }

  Measured measured_by(int epochs) const {
    const SurrogateStudy study = study_surrogates(records_, epochs, {}, problem_.seed);
    Measured measured{{}, study.observations.scores};
    for (const int trial : study.trials) measured.models.push_back(model_of_trial_[trial]);
    lift_outliers(measured.scores);
    return measured;
  }

  std::vector<double> smoothed(const Measured& measured) const {
    std::vector<double> scores = effects_.predict(measured.models, measured.scores);
    for (size_t row = 0; row < measured.models.size(); ++row) {
      double& score = scores[measured.models[row]];
      score = std::lerp(score, measured.scores[row], kOwnWeight);
    }
    return scores;
  }

  // All trials teach the early score. The whole ones teach what the rest of a training adds to it, which can
  // favour other genes.
  void update_forecast() {
    const Measured early = measured_by(early_epochs_);
    if (early.scores.empty()) return;
    if (const double spread = spread_of(early.scores); spread > 0) spread_ = spread;
    forecast_ = smoothed(early);
    Measured rest = measured_by(problem_.epochs);
    if (rest.scores.empty() || late_epochs() == 0) return;
    for (double& score : forecast_) score *= kEarlyWeight;
    for (size_t row = 0; row < rest.models.size(); ++row) rest.scores[row] -= forecast_[rest.models[row]];
    std::ranges::transform(forecast_, smoothed(rest), forecast_.begin(), std::plus());
  }

  SearchResult conclude() const {
    const TrialRecord& longest = best_of_longest(records_);
    int winner = longest.trial.id;
    for (const TrialRecord& record : records_) {
      if (is_whole(record) && forecast_of(record.trial.id) > forecast_of(winner)) winner = record.trial.id;
    }
    SearchResult result{.trials = records_,
                        .surrogate = Surrogate::gene_effects,
                        .winner = records_[winner].trial.architecture,
                        .predicted_score = is_whole(longest) ? forecast_of(winner) : longest.score().value(),
                        .winner_trial = winner};
    result.study =
        study_surrogates(records_, std::min(early_epochs_, longest.epochs()), kAllSurrogates, problem_.seed);
    return result;
  }

  const SearchProblem& problem_;
  Evaluator& evaluator_;
  GeneEffects effects_;
  int early_epochs_;
  int64_t epochs_left_;
  std::vector<int> untried_;
  std::vector<double> forecast_;  // of each model's score
  double spread_ = 1;
  TrialRecords records_;
  std::vector<int> model_of_trial_;
  std::vector<Paused> paused_;
};

}  // namespace

SearchResult search_adaptively(const SearchProblem& problem, Evaluator& evaluator) {
  return AdaptiveSearch(problem, evaluator).run();
}

}  // namespace graft
