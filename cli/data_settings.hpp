// The options that say what to read.
#pragma once

#include "cli/command.hpp"
#include "data/dataset.hpp"

namespace graft::cli {

struct DataSettings {
  void declare(Command& command);
  // Leaves here what the file settled.
  Dataset read(int threads);

  std::string path;
  std::vector<std::string> targets;
  std::string task;
  std::string smiles_column, preferred_smiles_column;
};

}  // namespace graft::cli
