// What a job takes, found without training it.
#pragma once

#include "engine/trainer.hpp"

namespace graft {

// The runner's examples that have a training label.
std::vector<int> trained_examples(const ModelConfig& model, const Dataset& dataset, const Split& split);
// Examples at even quantiles of their size.
std::vector<int> typical_batch(std::vector<int> examples, const Dataset& dataset, int batch_size);

// The last is partial where the job's steps end within it.
int64_t epochs_of(const TrainingJob& job, const Dataset& dataset, const Split& split);

// The model as a trainer builds it for this data.
ModelConfig fitted_model(ModelConfig model, const Dataset& dataset);

// The median seconds of a forward pass over a typical training batch, from its example numbers to its outputs
// on the host. Throws DoesNotFit.
double measure_latency(Backend& backend, const Dataset& dataset, const NodeEncodings& encodings,
                       const Split& split, const TrainingJob& job);

}  // namespace graft
