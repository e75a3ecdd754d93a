// A table of SMILES and labels, plain or gzipped, as a Dataset. docs/data.md gives the rules.
#pragma once

#include <filesystem>

#include "data/molecules.hpp"
#include "data/read_options.hpp"

namespace graft {

// Throws InputError, naming the file, where nothing could be learned from it.
Dataset read_molecules(const std::filesystem::path& path, const ReadOptions& options);

// As its next example.
void add_molecule(Molecule molecule, int64_t line, const std::string& written, Dataset& dataset);

}  // namespace graft
