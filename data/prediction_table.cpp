#include "data/prediction_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <stdexcept>
#include <utility>

#include "data/atomic_file.hpp"
#include "data/cell_text.hpp"
#include "data/input_error.hpp"
#include "data/molecule_rows.hpp"

namespace graft {
namespace {

size_t outputs_of(const PredictionRequest& request) {
  return request.task == Task::multiclass ? request.targets.at(0).classes.size() : request.targets.size();
}

std::vector<std::string> added_columns(const PredictionRequest& request) {
  std::vector<std::string> names;
  for (const Target& target : request.targets) {
    names.push_back("pred_" + target.name);
    if (request.task != Task::multiclass) continue;
    for (const std::string& name : target.classes) names.push_back("prob_" + name);
  }
  names.emplace_back("error");
  return names;
}

// Scripts find the added columns by name, so it is the input's that give way.
std::vector<std::string> output_header(std::vector<std::string> header, const std::vector<std::string>& added,
                                       std::vector<std::string>& notes) {
  std::set<std::string> reserved;
  for (const std::string& name : added) reserved.insert(folded(name));
  std::set<std::string> taken = reserved;
  for (const std::string& name : header) taken.insert(folded(name));
  for (std::string& name : header) {
    if (!reserved.contains(folded(name))) continue;
    std::string renamed = "input_" + name;
    for (int copy = 2; !taken.insert(folded(renamed)).second; ++copy)
      renamed = fmt::format("input{}_{}", copy, name);
    notes.push_back(
        fmt::format("the input's column {} is written as {}", in_quotes(name), in_quotes(renamed)));
    name = renamed;
  }
  header.insert(header.end(), added.begin(), added.end());
  return header;
}

std::vector<double> predict_chunk(const std::vector<MoleculeRow>& chunk, size_t outputs,
                                  const Predictor& predict) {
  GraphSet graphs(molecule_schema());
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

void append_values(std::span<const double> values, const PredictionRequest& request,
                   std::vector<std::string>& cells) {
  if (request.task == Task::multiclass) {
    cells.push_back(request.targets[0].classes[std::ranges::max_element(values) - values.begin()]);
  }
  for (const double value : values) cells.push_back(fmt::format("{:.9g}", value));  // enough for any float
}

}  // namespace

PredictionReport write_predictions(const PredictionRequest& request, const Predictor& predict) {
  std::error_code absent;
  if (std::filesystem::equivalent(request.input, request.output, absent)) {
    throw InputError(fmt::format("{}: the predictions would replace their input; choose another --out",
                                 request.output.string()));
  }
  if (request.output.extension() == ".gz") {
    throw InputError(request.output.string() + ": predictions are plain CSV; leave out the .gz");
  }
  MoleculeRows rows = naming_file(request.input, [&] {
    return MoleculeRows(request.input, {request.smiles_column, request.trained_smiles_column},
                        request.threads);
  });
  const auto next_chunk = [&] { return naming_file(request.input, [&] { return rows.next_chunk(); }); };

  PredictionReport report;
  AtomicFile output(request.output);
  const std::vector<std::string> header =
      output_header(rows.layout().header, added_columns(request), report.notes);
  output.write(csv_line(header));
  const size_t outputs = outputs_of(request);
  for (auto chunk = next_chunk(); !chunk.empty(); chunk = next_chunk()) {
    const std::vector<double> values = predict_chunk(chunk, outputs, predict);
    size_t graph = 0;
    for (auto& [row, molecule] : chunk) {
      if (molecule.problem.empty()) {
        const auto own = std::span(values).subspan(graph++ * outputs, outputs);
        if (std::ranges::all_of(own, [](double value) { return std::isfinite(value); })) {
          append_values(own, request, row.cells);
        } else {
          molecule.problem = "the model's output is not a finite number";
        }
      }
      row.cells.resize(header.size());
      row.cells.back() = molecule.problem;
      output.write(csv_line(row.cells));
      if (!molecule.problem.empty()) report.skipped.push_back({row.line, std::move(molecule.problem)});
    }
    report.rows += std::ssize(chunk);
  }
  output.commit();
  std::ranges::move(rows.notes(), std::back_inserter(report.notes));
  return report;
}

}  // namespace graft
