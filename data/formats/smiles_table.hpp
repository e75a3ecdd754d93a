#pragma once

#include <filesystem>

#include "data/read_options.hpp"

namespace graft {

// As read_molecules(), but for a trained model it needs no labels, and refuses a model of other data.
Dataset read_smiles_table(const std::filesystem::path& path, const ReadOptions& options);

}  // namespace graft
