// The CSV that predict writes, a row at a time. It appears whole or not at all.
#pragma once

#include <filesystem>
#include <span>

#include "data/atomic_file.hpp"
#include "data/dataset.hpp"

namespace graft {

struct PredictionReport {
  int64_t rows = 0;                 // written, with or without a prediction
  int64_t failed = 0;               // those without
  std::vector<RowProblem> skipped;  // the first hundred of them
  std::vector<std::string> notes;
};

// Throws InputError where the output is one of the inputs, or is named as if it were compressed.
void check_prediction_path(const std::filesystem::path& output,
                           std::span<const std::filesystem::path> inputs);

// Also where it is another file in the dataset's folder, such as its labels, and no earlier prediction.
void check_prediction_path(const std::filesystem::path& output, const Dataset& dataset);

// A probability or value for each target, or for multiclass a probability for each class.
std::vector<std::string> predicted_columns(Task task, const std::vector<Target>& targets);
std::vector<std::string> embedding_columns(int width);

class PredictionFile {
 public:
  // `header` names the input's own columns.
  PredictionFile(const std::filesystem::path& path, std::vector<std::string> header, Task task,
                 std::vector<Target> targets, int embedding_width);

  // A row has the predicted_columns(), and then its embedding.
  size_t values_per_row() const { return values_per_row_; }
  // `line` is 0 where the input is no table.
  void write(int64_t line, std::vector<std::string> cells, std::span<const double> values);
  void write_problem(int64_t line, std::vector<std::string> cells, std::string problem);
  PredictionReport commit();

 private:
  AtomicFile file_;
  Task task_;
  std::vector<Target> targets_;
  size_t columns_ = 0, values_per_row_ = 0;
  PredictionReport report_;
};

}  // namespace graft
