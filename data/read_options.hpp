#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "data/dataset.hpp"
#include "data/molecule_features.hpp"

namespace graft {

// Whatever is left empty is worked out from the data, with a note, or refused where it is unclear.
struct ReadOptions {
  std::vector<std::string> targets;
  std::optional<Task> task;
  std::string smiles_column;
  int threads = 1;                      // the result does not depend on it
  std::string preferred_smiles_column;  // a hint: the file need not have it

  std::optional<Format> format;
  std::optional<bool> directed;
  std::filesystem::path edges;       // with it, the path is a node table
  std::string id_column;             // of a node table
  std::vector<std::string> ignored;  // columns of a node table that are no features
  std::string split_column;          // of a table: it names each row's part, and gives the split
  std::filesystem::path split_file;  // columns of row numbers, which give the split

  // Features are coded as they were for this model. Alone it is for prediction, and skips labels and splits.
  std::optional<TrainedFeatures> trained;
  bool labelled = false;  // with `trained`: labels and splits are read too, for fine-tuning
  MoleculeFeatures molecule_features = MoleculeFeatures::ogb;  // only SMILES can have others

  bool reads_labels() const { return !trained || labelled; }
};

}  // namespace graft
