#include "engine/training_cost.hpp"

#include <algorithm>
#include <array>
#include <chrono>

#include "data/random.hpp"

namespace graft {

std::vector<int> trained_examples(const ModelConfig& model, const Dataset& dataset, const Split& split) {
  if (Inference::is_full_batch(model, dataset.level)) return {0};
  std::vector<int> examples = split.train;
  std::erase_if(examples, [&](int example) { return !dataset.is_labelled(example); });
  return examples;
}

std::vector<int> typical_batch(std::vector<int> examples, const Dataset& dataset, int batch_size) {
  std::vector<int> batch(std::min<size_t>(examples.size(), batch_size));
  if (dataset.level != Level::node)
    std::ranges::stable_sort(examples, {}, [&](int graph) { return dataset.graphs[graph].nodes; });
  for (size_t i = 0; i < batch.size(); ++i)
    batch[i] = examples[(2 * i + 1) * examples.size() / (2 * batch.size())];
  Random(0, Purpose::batch_order).shuffle(batch);  // in case only its first part fits
  return batch;
}

int64_t epochs_of(const TrainingJob& job, const Dataset& dataset, const Split& split) {
  const int64_t examples = std::ssize(trained_examples(job.model, dataset, split));
  const int64_t batches = (examples + job.schedule.batch_size - 1) / job.schedule.batch_size;
  return (job.schedule.total_steps(examples) + batches - 1) / batches;
}

ModelConfig fitted_model(ModelConfig model, const Dataset& dataset) {
  model.schema = dataset.graphs.schema();
  model.outputs = LabelSpace{dataset.task, dataset.targets}.outputs();
  return model;
}

double measure_latency(Backend& backend, const Dataset& dataset, const NodeEncodings& encodings,
                       const Split& split, const TrainingJob& job) {
  const int batch_size = job.schedule.batch_size;
  const std::vector<int> batch =
      typical_batch(trained_examples(job.model, dataset, split), dataset, batch_size);
  Runner runner(backend, fitted_model(job.model, dataset),
                {.graphs = &dataset.graphs, .encodings = &encodings, .threads = job.threads},
                {batch_size, true}, std::nullopt, job.step.precision);
  runner.set_weights(runner.parameters().initial_weights(job.step.seed));
  runner.outputs(batch);  // records the pass, and touches its memory
  std::array<double, 3> seconds{};
  for (double& taken : seconds) {
    const auto start = std::chrono::steady_clock::now();
    runner.outputs(batch);
    taken = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(seconds);
  return seconds[1];
}

}  // namespace graft
