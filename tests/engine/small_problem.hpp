// A few small generated graphs and a narrow model, for whole steps that stay quick in the emulator.
#pragma once

#include <numeric>

#include "data/generated_graphs.hpp"
#include "engine/labels.hpp"
#include "engine/runner.hpp"

namespace graft::test {

struct SmallProblem {
  explicit SmallProblem(std::string_view genes, const std::vector<int>& sizes = {1, 4, 7, 3})
      : SmallProblem({parse_architecture(genes), {2, 8, 2, 3, 6}, Readout::mean, 2, {{3, 2}, 2, {2}}},
                     sizes) {}

  SmallProblem(const ModelConfig& model, const std::vector<int>& sizes)
      : dataset(generate_graphs(sizes, model.schema, Task::regression, 1, 7)),
        all(sizes.size()),
        config(model) {
    std::iota(all.begin(), all.end(), 0);
    labels = label_space(dataset, all).encode(dataset.labels);
    add_encodings(dataset.graphs, encodings_of(config.architecture), 1, encodings);
  }

  Examples examples() const { return {&dataset.graphs, &encodings, labels, 1}; }

  std::unique_ptr<Runner> runner(Backend& backend, const OptimizerOptions& optimizer = {}) const {
    auto runner =
        std::make_unique<Runner>(backend, config, examples(), static_cast<int>(all.size()),
                                 StepOptions{LossKind::mse, {0.3, 0.2, 0.25, 0.15}, optimizer, kSeed});
    runner->set_weights(runner->parameters().initial_weights(kSeed));
    return runner;
  }

  static constexpr uint64_t kSeed = 11;

  Dataset dataset;
  std::vector<int> all;
  ModelConfig config;
  std::vector<float> labels;
  NodeEncodings encodings;
};

}  // namespace graft::test
