// The options that say what to read.
#pragma once

#include "cli/command.hpp"
#include "data/read_options.hpp"

namespace graft::cli {

struct DataSettings {
  // DATA, and where its graphs and features are.
  void declare_graphs(Command& command);
  // Those, and its labels and its own split.
  void declare(Command& command);

  ReadOptions options(int threads) const;
  // Leaves here what the data settled.
  Dataset read(int threads);
  // So that a config works from any folder.
  void make_paths_absolute();

  std::string path, format, edges;
  std::string smiles_column, preferred_smiles_column, id_column;
  std::vector<std::string> targets, ignored;
  std::string task, direction, split_column, split_file;
  std::optional<TrainedFeatures> trained;  // to fine-tune on
  MoleculeFeatures molecule_features = MoleculeFeatures::ogb;
};

}  // namespace graft::cli
