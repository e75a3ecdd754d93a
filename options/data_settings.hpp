// The options that say what to read.
#pragma once

#include "data/read_options.hpp"
#include "options/command.hpp"

namespace graft {

struct Checkpoint;

struct DataSettings {
  void declare_path(Command& command);
  // Where its graphs and features are.
  void declare_graphs(Command& command);
  void declare_labels(Command& command);
  // Those that are no features, and the data's own split.
  void declare_columns(Command& command);
  // All four.
  void declare(Command& command);

  // Features are then coded as they were for this model.
  void read_as_for(const Checkpoint& model);

  ReadOptions options(int threads) const;
  // Leaves here what the data settled.
  Dataset read(int threads);

  std::string path, format, edges;
  std::string smiles_column, preferred_smiles_column, id_column;
  std::vector<std::string> targets, ignored;
  std::string task, direction, split_column, split_file;
  std::optional<TrainedFeatures> trained;
  MoleculeFeatures molecule_features = MoleculeFeatures::ogb;
};

}  // namespace graft
