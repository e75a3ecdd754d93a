// A trained model with all that prediction needs. docs/files.md describes the file.
#pragma once

#include <filesystem>

#include "engine/labels.hpp"
#include "engine/model_config.hpp"

namespace graft {

struct Checkpoint {
  ModelConfig config;
  LabelSpace labels;
  std::string smiles_column;  // of the training data
  std::vector<float> weights;
  Level level = Level::graph;
  FeatureSpace features;
};

// The bytes depend on the checkpoint alone, and are in the earliest format that can hold it.
void save_checkpoint(const std::filesystem::path& path, const Checkpoint& checkpoint);
// A run's folder stands for its checkpoint.
std::filesystem::path checkpoint_path(const std::filesystem::path& model);
// Throws InputError for a file that is damaged, is not graft's, or is from a later format.
Checkpoint load_checkpoint(const std::filesystem::path& path);

}  // namespace graft
