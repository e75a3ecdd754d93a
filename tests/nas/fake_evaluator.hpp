// Synthetic objectives in place of training.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "data/random.hpp"
#include "nas/strategy.hpp"

namespace graft {

// A negated error, to which every value of every gene adds an effect of its own, in no order.
inline double objective(const Architecture& architecture, uint64_t landscape = 0) {
  double score = -1;
  for (const Gene gene : kAllGenes) {
    if (gene == Gene::combine && architecture.gnn() == Gnn::none) continue;
    score += 0.05 *
             Random(landscape, Purpose::generated_data, architecture[gene] * kGenes + static_cast<int>(gene))
                 .normal();
  }
  return score;
}

inline Outcome steady(double score, int epochs) { return {std::vector(epochs, score)}; }

struct Options {
  int samples = kMaxTrials, budget = 30, epochs = 1;
  uint64_t seed = 0;
};

inline SearchProblem problem_of(const SearchSpace& space, const Options& options) {
  return {space, space.models(), options.samples, options.budget, options.epochs, options.seed};
}

using Train = std::function<Outcome(const Trial&, int epochs)>;

struct FakeEvaluator final : Evaluator {
  explicit FakeEvaluator(Train train) : train(std::move(train)) {}

  bool admits(const Architecture& architecture) override { return !refuses || !refuses(architecture); }
  void abandon(const Trial& trial) override { abandoned.insert(trial.id); }
  bool is_out_of_time() const override { return trainings_left <= 0; }

  std::vector<Outcome> advance(std::span<const Request> round) override {
    std::vector<Outcome> outcomes;
    for (const auto& [trial, epochs] : round) {
      if (abandoned.contains(trial.id)) throw std::logic_error("an abandoned trial was asked for");
      if (trainings_left-- > 0) done[trial.id] = train(trial, epochs);
      outcomes.push_back(done[trial.id]);
    }
    return outcomes;
  }

  Train train;
  std::function<bool(const Architecture&)> refuses;
  int trainings_left = 1 << 30;
  std::map<int, Outcome> done;
  std::set<int> abandoned;
};

}  // namespace graft
