// Passes data through a model into a CSV, with one row for each of the input's.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "data/molecule_features.hpp"
#include "data/prediction_file.hpp"

namespace graft {

struct PredictionRequest {
  std::filesystem::path input, output;
  std::string smiles_column;          // the user's choice, if any
  std::string trained_smiles_column;  // a hint: the input need not have it
  Task task = Task::binary;
  std::vector<Target> targets;
  int threads = 1;
  MoleculeFeatures features = MoleculeFeatures::ogb;
  int embedding_width = 0;
};

// Returns a row for each graph, as a PredictionFile takes it.
using Predictor = std::function<std::vector<double>(const GraphSet&)>;

// Streams a table of SMILES. Calls `predict` on a few thousand graphs at a time, never on none.
PredictionReport write_predictions(const PredictionRequest& request, const Predictor& predict);

// Returns [label rows, outputs] for some of a dataset's examples.
using ExamplePredictor = std::function<std::vector<double>(std::span<const int>)>;

// For data that was read whole: a row for each graph or node, or for each row of a node table.
// check_prediction_path() comes first.
PredictionReport write_predictions(const PredictionRequest& request, const Dataset& dataset,
                                   const ExamplePredictor& predict);

}  // namespace graft
