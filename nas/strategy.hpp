// A search: which models to try, at what cost, and the ways to go about it. docs/strategies.md has them.
// Each is a function of the problem and of the evaluator's answers. The caller trains the winner.
#pragma once

#include <cstdint>

#include "nas/findings.hpp"
#include "nas/search_space.hpp"

namespace graft {

// The Gaussian process takes time cubic in the number of trials.
inline constexpr int kMaxTrials = 1024;
inline constexpr int kFirstRoundSize = 4, kDefaultBudget = 30, kDefaultTrialEpochs = 8;

struct SearchProblem {
  SearchSpace space;
  std::vector<Architecture> models;  // those of the space's that may be tried, ascending; at least one
  int samples = kMaxTrials;          // the most trials
  int budget = kDefaultBudget;       // the most cost, in whole trainings
  int epochs = kDefaultTrialEpochs;  // of a whole training
  uint64_t seed = 0;
  int round_size = kFirstRoundSize;  // adaptive: the new candidates of its first rounds
  bool timed = false;                // the time may run out before the budget does
};

struct SearchResult {
  TrialRecords trials;
  SurrogateStudy study;
  std::optional<Surrogate> surrogate;  // that guided it
  Architecture winner;
  double predicted_score = 0;       // of the winner
  std::optional<int> winner_trial;  // if it was among the trials
};

enum class Strategy { adaptive, egtas, random };
inline std::vector<std::string> names_of(Strategy) { return {"adaptive", "egtas", "random"}; }

// A candidate that failed never wins. If an untimed budget covers every model, all are trained whole and the
// best wins. Throws InputError for numbers out of range, before any training, and otherwise as
// best_of_longest() does.
SearchResult run_strategy(Strategy strategy, const SearchProblem& problem, Evaluator& evaluator);

// Narrows the problem to the models that share these genes with one drawn at random.
void fix_genes(std::span<const Gene> genes, SearchProblem& problem);

}  // namespace graft
