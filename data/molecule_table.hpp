// A table of SMILES and labels, plain or gzipped, as a Dataset. docs/data.md gives the rules.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "data/dataset.hpp"

namespace graft {

// Whatever is left empty is worked out from the file, with a note, or refused where it is unclear.
struct ReadOptions {
  std::vector<std::string> targets;
  std::optional<Task> task;
  std::string smiles_column;
  int threads = 1;                      // the result does not depend on it
  std::string preferred_smiles_column;  // a hint: the file need not have it
};

// Throws InputError, naming the file, where nothing could be learned from it.
Dataset read_molecules(const std::filesystem::path& path, const ReadOptions& options);

}  // namespace graft
