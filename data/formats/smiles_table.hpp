#pragma once

#include <filesystem>

#include "data/read_options.hpp"

namespace graft {

// As read_molecules(), but it needs no labels for prediction, and refuses a trained model of other data.
Dataset read_smiles_table(const std::filesystem::path& path, const ReadOptions& options);

}  // namespace graft
