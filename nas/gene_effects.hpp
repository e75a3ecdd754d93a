// Bayesian linear regression of a score on the features of GeneCoding: each factor has an effect of its own,
// and each pair of factors a smaller one. Its time is linear in the trials, and in the models.
#pragma once

#include <memory>
#include <string_view>

#include "engine/architecture.hpp"
#include "nas/regressor.hpp"

namespace graft {

// The features are the genes' indices.
Regressor fit_gene_effects(const Observations& observations);

struct GeneWorth {
  std::string_view gene, value;
  int trials = 0;
  // Against the mean of the gene's values or, for a member of pe or attn and for gnn=none, against its
  // absence.
  double effect = 0, deviation = 0;
};

// Of the values that vary among the observations.
std::vector<GeneWorth> gene_worth(const Observations& observations);

// The same regression for a fixed list of models, which it knows by their places in that list.
class GeneEffects {
 public:
  explicit GeneEffects(std::span<const Architecture> models);
  ~GeneEffects();

  // Every model's score, from those of at least one.
  std::vector<double> predict(std::span<const int> measured, std::span<const double> scores) const;

  // How unsure a prediction is, where 1 is about the spread among the models. That depends only on which are
  // measured, and not on their scores.
  double doubt(int model) const;
  void will_measure(int model);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace graft
