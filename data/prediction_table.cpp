#include "data/prediction_table.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "data/input_error.hpp"
#include "data/molecule_rows.hpp"

namespace graft {
namespace {

constexpr int kChunkExamples = 4096;

std::vector<double> predict_chunk(const std::vector<MoleculeRow>& chunk, MoleculeFeatures features,
                                  size_t outputs, const Predictor& predict) {
  GraphSet graphs(molecule_schema(features));
  for (const MoleculeRow& entry : chunk) {
    if (entry.molecule.problem.empty()) graphs.add(entry.molecule.graph);
  }
  if (graphs.size() == 0) return {};
  std::vector<double> values = predict(graphs);
  if (values.size() != graphs.size() * outputs) {
    throw std::logic_error("the predictor's outputs do not match the graphs and targets");
  }
  return values;
}

// Gives a dataset's rows of values in order, and holds one chunk of them.
class ValueRows {
 public:
  ValueRows(int examples, size_t width, const ExamplePredictor& predict)
      : examples_(examples), width_(width), predict_(predict) {}

  std::span<const double> next() {
    if (used_ == values_.size()) {
      std::vector<int> chunk(std::min(kChunkExamples, examples_ - done_));
      if (chunk.empty()) throw InputError("the input changed while it was read");
      std::iota(chunk.begin(), chunk.end(), std::exchange(done_, done_ + std::ssize(chunk)));
      values_ = predict_(chunk);
      used_ = 0;
    }
    return std::span(values_).subspan(std::exchange(used_, used_ + width_), width_);
  }

 private:
  int examples_, done_ = 0;
  size_t width_, used_ = 0;
  const ExamplePredictor& predict_;
  std::vector<double> values_;
};

void write_table_rows(const InputRows& rows, ValueRows& values, PredictionFile& file) {
  while (std::optional<InputRows::Entry> row = rows.next()) {
    if (row->problem.empty()) {
      file.write(row->line, std::move(row->cells), values.next());
    } else {
      file.write_problem(row->line, std::move(row->cells), std::move(row->problem));
    }
  }
}

void write_numbered_rows(const Dataset& dataset, ValueRows& values, PredictionFile& file) {
  int skipped = 0;
  const auto write_skipped_before = [&](int example) {
    for (; skipped < std::ssize(dataset.skipped); ++skipped) {
      const auto& [line, reason] = dataset.skipped[skipped];
      if (example < dataset.examples() && dataset.lines[example] < line) return;
      file.write_problem(line, {std::to_string(example + skipped)}, reason);
    }
  };
  for (int example = 0; example < dataset.examples(); ++example) {
    write_skipped_before(example);
    const std::string id = dataset.id_of(example);
    if (dataset.level != Level::nodes_of_graphs) {
      file.write(0, {id}, values.next());
      continue;
    }
    for (int node = 0; node < dataset.graphs[example].nodes; ++node)
      file.write(0, {id, std::to_string(dataset.first_id + node)}, values.next());
  }
  write_skipped_before(dataset.examples());
}

std::vector<std::string> id_columns(Level level) {
  if (level == Level::nodes_of_graphs) return {"graph", "node"};
  return {level == Level::graph ? "graph" : "node"};
}

}  // namespace

PredictionReport write_predictions(const PredictionRequest& request, const Predictor& predict) {
  check_prediction_path(request.output, {&request.input, 1});
  MoleculeRows rows = naming_file(request.input, [&] {
    return MoleculeRows(request.input, {request.smiles_column, request.trained_smiles_column},
                        request.features, request.threads);
  });
  const auto next_chunk = [&] { return naming_file(request.input, [&] { return rows.next_chunk(); }); };

  PredictionFile file(request.output, rows.layout().header, request.task, request.targets,
                      request.embedding_width);
  const size_t outputs = file.values_per_row();
  for (auto chunk = next_chunk(); !chunk.empty(); chunk = next_chunk()) {
    const std::vector<double> values = predict_chunk(chunk, request.features, outputs, predict);
    size_t graph = 0;
    for (auto& [row, molecule] : chunk) {
      if (molecule.problem.empty()) {
        file.write(row.line, std::move(row.cells), std::span(values).subspan(graph++ * outputs, outputs));
      } else {
        file.write_problem(row.line, std::move(row.cells), std::move(molecule.problem));
      }
    }
  }
  PredictionReport report = file.commit();
  std::ranges::move(rows.notes(), std::back_inserter(report.notes));
  return report;
}

PredictionReport write_predictions(const PredictionRequest& request, const Dataset& dataset,
                                   const ExamplePredictor& predict) {
  const InputRows rows = dataset.input_rows ? dataset.input_rows() : InputRows{id_columns(dataset.level)};
  PredictionFile file(request.output, rows.header, request.task, request.targets, request.embedding_width);
  ValueRows values(dataset.examples(), file.values_per_row(), predict);
  rows.next ? write_table_rows(rows, values, file) : write_numbered_rows(dataset, values, file);
  return file.commit();
}

}  // namespace graft
