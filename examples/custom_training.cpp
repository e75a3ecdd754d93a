// A training loop of the caller's own: its batches, a cosine schedule and its rule for stopping.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <graft/trainer.hpp>
#include <numbers>
#include <random>

#include "rings.hpp"

using namespace graft::engine;

int main() try {
  constexpr int kSteps = 100, kBatchSize = 16;
  const Dataset data(chains_and_rings(200));
  Trainer trainer(data, {{"arch", "gnn=gcn"}, {"batch_size", kBatchSize}, {"threads", 1}, {"profile", true}});

  std::mt19937 random(0);
  std::vector<int> batch(kBatchSize);
  for (int step = 1; step <= kSteps; ++step) {
    std::ranges::sample(trainer.split().train, batch.begin(), kBatchSize, random);
    const double loss = trainer.step(batch, 5e-4 * (1 + std::cos(std::numbers::pi * step / kSteps)));
    if (step % 10 != 0) continue;
    const double valid = trainer.score(Part::valid, Weights::latest).value();
    std::printf("step %d: loss %.4f, valid %s %.3f\n", step, loss, trainer.metric().c_str(), valid);
    if (valid == 1 && loss < 0.1) break;
  }
  const Timing longest = trainer.timings().front();
  std::printf("most time went to %s: %.3f s\n", longest.operation.c_str(), longest.seconds);

  trainer.model(Weights::latest).save("rings.safetensors");
  const Model model = Model::load("rings.safetensors");
  const Dataset fresh(chains_and_rings(2), model);
  const Table predicted = model.predict(fresh);
  std::printf("a chain scores %.2f and a ring %.2f; an embedding has %zu values\n", predicted.row(0)[0],
              predicted.row(1)[0], model.embed(fresh).columns.size());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
