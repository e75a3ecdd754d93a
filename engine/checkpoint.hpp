// A trained model with all that prediction needs. docs/files.md describes the file.
#pragma once

#include <filesystem>

#include "engine/labels.hpp"
#include "engine/model_config.hpp"
#include "kernels/backend.hpp"

namespace graft {

struct Checkpoint {
  ModelConfig config;
  LabelSpace labels;
  std::string smiles_column;  // of the training data
  std::vector<float> weights;
};

// The bytes depend on the checkpoint alone.
void save_checkpoint(const std::filesystem::path& path, const Checkpoint& checkpoint);
// Throws InputError for a file that is damaged, is not graft's, or is from a later format.
Checkpoint load_checkpoint(const std::filesystem::path& path);

// [graphs, outputs]: probabilities, or values in the original units.
std::vector<double> predict(Backend& backend, const Checkpoint& checkpoint, const GraphSet& graphs,
                            int batch_size, int threads);

}  // namespace graft
