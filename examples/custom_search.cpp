// A search for the caller's own objective: validation ROC-AUC, less a price on parameters.
#include <cstdio>
#include <graft/graft.hpp>

#include "rings.hpp"

using namespace graft::engine;

int main() try {
  constexpr int kEpochs = 4;
  const Dataset data(chains_and_rings(200));
  std::map<int, Trainer> trainers;  // of the candidates that may be given more epochs

  const auto evaluate = [&](const Candidate& candidate) {
    const Options options{{"arch", candidate.architecture}, {"epochs", kEpochs}, {"threads", 1}};
    Trainer& trainer = trainers.try_emplace(candidate.id, data, options).first->second;
    trainer.train([](const Progress& progress) { return !progress.ends_epoch; });
    const auto parameters = static_cast<double>(trainer.model(Weights::latest).parameters());
    return trainer.score(Part::valid, Weights::latest).value() - parameters / 1e6;
  };
  const SearchResult result = search({{"space", "scale=mini"}, {"budget", 8}, {"epochs", kEpochs}}, evaluate,
                                     [&](int id) { trainers.erase(id); });

  for (const Trial& trial : result.trials) {
    if (trial.failure.empty())
      std::printf("%.3f after %zu epochs: %s\n", trial.scores.back(), trial.scores.size(),
                  trial.architecture.c_str());
  }
  std::printf("winner: %s\n", result.winner.c_str());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
