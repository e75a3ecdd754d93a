#pragma once

#include <filesystem>

#include "data/read_options.hpp"

namespace graft {

// As read_molecules(), but it needs no labels for prediction, and refuses a trained model of other data.
Dataset read_smiles_table(const std::filesystem::path& path, const ReadOptions& options);

// Throws InputError unless the model was trained on molecules with these features.
void check_takes_molecules(const TrainedFeatures& trained, MoleculeFeatures features);

}  // namespace graft
