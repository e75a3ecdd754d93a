#include "data/prediction_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <set>
#include <utility>

#include "data/cell_text.hpp"
#include "data/csv.hpp"
#include "data/input_error.hpp"

namespace graft {
namespace {

constexpr size_t kProblemsKept = 100;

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

}  // namespace

void check_prediction_path(const std::filesystem::path& output,
                           std::span<const std::filesystem::path> inputs) {
  for (const std::filesystem::path& input : inputs) {
    if (std::error_code absent; std::filesystem::equivalent(input, output, absent))
      throw InputError(output.string() + ": the predictions would replace their input; choose another --out");
  }
  if (output.extension() == ".gz")
    throw InputError(output.string() + ": predictions are plain CSV; leave out the .gz");
}

void check_prediction_path(const std::filesystem::path& output, const Dataset& dataset) {
  namespace fs = std::filesystem;
  check_prediction_path(output, dataset.files);
  const bool has_folder =
      dataset.format == Format::ogb || dataset.format == Format::tu || dataset.format == Format::geom_gcn;
  if (!has_folder || !fs::is_regular_file(output) || fs::is_empty(output)) return;
  fs::path folder = fs::canonical(fs::absolute(dataset.files.at(0)).parent_path());
  if (const std::string name = folded(folder.filename().native()); name == "raw" || name == "mapping")
    folder = folder.parent_path();
  if (*fs::canonical(output).lexically_relative(folder).begin() == "..") return;
  std::string header;
  std::getline(std::ifstream(output), header);
  if (!header.ends_with(",error"))
    throw InputError(output.string() +
                     ": the predictions would replace a file in the data's folder; choose another --out");
}

std::vector<std::string> predicted_columns(Task task, const std::vector<Target>& targets) {
  std::vector<std::string> names;
  for (const Target& target : targets) {
    if (task != Task::multiclass) {
      names.push_back("pred_" + target.name);
      continue;
    }
    for (const std::string& name : target.classes) names.push_back("prob_" + name);
  }
  return names;
}

std::vector<std::string> embedding_columns(int width) {
  std::vector<std::string> names(width);
  for (int column = 0; column < width; ++column) names[column] = fmt::format("embedding_{}", column);
  return names;
}

PredictionFile::PredictionFile(const std::filesystem::path& path, std::vector<std::string> header, Task task,
                               std::vector<Target> targets, int embedding_width)
    : file_(path), task_(task), targets_(std::move(targets)) {
  std::vector<std::string> added = predicted_columns(task_, targets_);
  std::ranges::move(embedding_columns(embedding_width), std::back_inserter(added));
  values_per_row_ = added.size();
  if (task_ == Task::multiclass) added.insert(added.begin(), "pred_" + targets_.at(0).name);
  added.emplace_back("error");
  header = output_header(std::move(header), added, report_.notes);
  columns_ = header.size();
  file_.write(csv_line(header));
}

void PredictionFile::write(int64_t line, std::vector<std::string> cells, std::span<const double> values) {
  if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
    return write_problem(line, std::move(cells), "the model's output is not a finite number");
  if (task_ == Task::multiclass) {
    const std::vector<std::string>& classes = targets_[0].classes;
    cells.push_back(classes[std::ranges::max_element(values.first(classes.size())) - values.begin()]);
  }
  for (const double value : values) cells.push_back(fmt::format("{:.9g}", value));  // enough for any float
  cells.emplace_back();
  file_.write(csv_line(cells));
  ++report_.rows;
}

void PredictionFile::write_problem(int64_t line, std::vector<std::string> cells, std::string problem) {
  cells.resize(columns_);
  cells.back() = problem;
  file_.write(csv_line(cells));
  ++report_.rows;
  ++report_.failed;
  if (report_.skipped.size() < kProblemsKept && line > 0)
    report_.skipped.push_back({line, std::move(problem)});
}

PredictionReport PredictionFile::commit() {
  file_.commit();
  return std::move(report_);
}

}  // namespace graft
