// Streams a table of SMILES through a model into a CSV with one row for each of the input's.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "data/dataset.hpp"

namespace graft {

struct PredictionRequest {
  std::filesystem::path input, output;
  std::string smiles_column;          // the user's choice, if any
  std::string trained_smiles_column;  // a hint: the input need not have it
  Task task = Task::binary;
  std::vector<Target> targets;
  int threads = 1;
};

struct PredictionReport {
  int64_t rows = 0;                 // written, with or without a prediction
  std::vector<RowProblem> skipped;  // those without
  std::vector<std::string> notes;
};

// Returns [graphs, outputs]: a probability or value per target, or for multiclass one per class.
using Predictor = std::function<std::vector<double>(const GraphSet&)>;

// Calls `predict` on a few thousand graphs at a time, never on none. The output appears whole or not at all.
PredictionReport write_predictions(const PredictionRequest& request, const Predictor& predict);

}  // namespace graft
