#include <doctest/doctest.h>

#include "tests/api/made_up_data.hpp"
#include "tests/support/compare.hpp"
#include "tests/support/target.hpp"

namespace graft::test {

TEST_CASE("the public engine steps, predicts and embeds on a GPU as on the CPU") {
  make_target_backend();  // skips the program where there is no GPU
  const engine::Dataset data(random_graphs(20, 4, false));
  std::vector<double> losses[2], embeddings[2];
  for (int at = 0; const char* device : {"cpu", "cuda"}) {
    engine::Trainer trainer(data, tiny({{"device", device}, {"optimizer", "sgd"}}));
    for (int step = 0; step < 2; ++step)
      losses[at].push_back(trainer.step(std::span(trainer.split().train).first(8), 1e-3));
    trainer.wait();
    const engine::Model model = trainer.model(engine::Weights::latest);
    embeddings[at++] = model.embed(data, {{"device", device}, {"batch_size", 7}}).values;
  }
  CHECK_EQ(disagreement(losses[1], losses[0], {1e-4}), "");
  CHECK_EQ(disagreement(embeddings[1], embeddings[0], {1e-4}), "");
}

}  // namespace graft::test
