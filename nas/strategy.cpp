#include "nas/strategy.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "data/input_error.hpp"
#include "nas/adaptive.hpp"
#include "nas/egtas.hpp"
#include "nas/sampling.hpp"

namespace graft {

SearchResult run_strategy(Strategy strategy, const SearchProblem& problem, Evaluator& evaluator) {
  if (std::min({problem.samples, problem.budget, problem.epochs, problem.round_size}) < 1)
    throw InputError("a search's samples, budget, epochs and round size must all be at least 1");
  if (problem.samples > kMaxTrials)
    throw InputError(fmt::format("a search tries at most {} samples, not {}", kMaxTrials, problem.samples));
  if (strategy == Strategy::egtas) return search_egtas(problem, evaluator);
  const bool covers_all =
      !problem.timed && std::min(problem.samples, problem.budget) >= std::ssize(problem.models);
  if (strategy == Strategy::adaptive && !covers_all) return search_adaptively(problem, evaluator);
  SearchResult result = search_randomly(problem, evaluator);
  if (strategy == Strategy::adaptive) result.surrogate = Surrogate::gene_effects;
  return result;
}

void fix_genes(std::span<const Gene> genes, SearchProblem& problem) {
  constexpr uint32_t kFixingDraws = 1;  // apart from those of the strategies
  const int drawn =
      Random(problem.seed, Purpose::search, kFixingDraws).below(static_cast<int>(problem.models.size()));
  const SearchSpace wider = problem.space;
  for (const Gene gene : genes) problem.space = problem.space.with_only(gene, problem.models[drawn][gene]);
  std::vector<Architecture> models = problem.space.models();
  std::erase_if(models, [&](const Architecture& model) {
    return !std::ranges::binary_search(problem.models, wider.canonical(model));
  });
  problem.models = std::move(models);
}

}  // namespace graft
