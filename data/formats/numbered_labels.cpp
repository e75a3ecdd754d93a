#include "data/formats/numbered_labels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "data/cell_text.hpp"
#include "data/input_error.hpp"
#include "data/limits.hpp"

namespace graft {
namespace {

struct Column {
  std::string name;
  size_t position = 0;
  std::vector<double> distinct;  // ascending; it stops just past the limit on classes
  bool whole = true;

  bool is_zero_or_one() const {
    return std::ranges::all_of(distinct, [](double value) { return value == 0 || value == 1; });
  }
};

Column survey(const NumberedLabels& labels, size_t position) {
  Column column{labels.names[position], position};
  std::set<double> distinct;
  for (size_t at = position; at < labels.values.size(); at += labels.names.size()) {
    const double value = labels.values[at] + 0.0;  // -0 is 0
    if (std::isnan(value)) continue;
    column.whole = column.whole && value == std::floor(value);
    if (distinct.size() <= kMaxNumberedClasses) distinct.insert(value);
  }
  column.distinct.assign(distinct.begin(), distinct.end());
  return column;
}

size_t position_of(const std::string& name, const std::vector<std::string>& names) {
  auto found = std::ranges::find(names, name);
  if (found == names.end()) found = std::ranges::find(names, folded(name), folded);
  if (found != names.end()) return found - names.begin();
  throw InputError(fmt::format("no target {}; the targets are {}", in_quotes(name), listed(names)));
}

std::vector<Column> choose_columns(const NumberedLabels& labels, const std::vector<std::string>& targets,
                                   std::vector<std::string>& notes) {
  std::vector<Column> columns;
  for (const std::string& name : targets) {
    const size_t position = position_of(name, labels.names);
    if (std::ranges::count(columns, position, &Column::position) > 0)
      throw InputError(fmt::format("{} is given as a target twice", in_quotes(name)));
    columns.push_back(survey(labels, position));
  }
  for (size_t position = 0; targets.empty() && position < labels.names.size(); ++position)
    columns.push_back(survey(labels, position));

  std::vector<std::string> unlabelled;
  for (const Column& column : columns) {
    if (column.distinct.empty()) unlabelled.push_back(column.name);
  }
  if (!unlabelled.empty())
    notes.push_back("neither learned nor scored, for want of any label: " + listed(unlabelled));
  std::erase_if(columns, [](const Column& column) { return column.distinct.empty(); });
  return columns;
}

Task infer_task(const std::vector<Column>& columns, Level level, std::vector<std::string>& notes) {
  const bool yes_or_no = std::ranges::all_of(columns, &Column::is_zero_or_one);
  if (yes_or_no && (level == Level::graph || columns.size() > 1)) return Task::binary;
  if (columns.size() > 1 || !columns[0].whole) return Task::regression;
  if (level == Level::graph && columns[0].distinct.size() > 2)
    notes.emplace_back("whole numbers are taken for classes; if they are amounts, use --task regression");
  return Task::multiclass;
}

// The values that stand for class 0, class 1 and so on.
std::vector<double> class_values(const Column& column, Task task) {
  if (task == Task::binary && column.is_zero_or_one()) return {0, 1};
  if (task == Task::binary && column.distinct.size() != 2) {
    throw InputError(fmt::format("a binary task needs two classes, but {} has {}; use another --task",
                                 in_quotes(column.name), column.distinct.size() == 1 ? "one" : "more"));
  }
  if (!column.whole) {
    throw InputError(
        fmt::format("{} has fractions, which are no classes; use --task regression", in_quotes(column.name)));
  }
  if (column.distinct.size() > kMaxNumberedClasses) {
    throw InputError(
        fmt::format("{} has more than the limit of {} classes; for amounts, use --task regression",
                    in_quotes(column.name), kMaxNumberedClasses));
  }
  return column.distinct;
}

void check_task(const std::vector<Column>& columns, Task task, std::vector<std::string>& notes) {
  if (task == Task::multiclass && columns.size() > 1) {
    throw InputError(
        fmt::format("a multiclass task takes one target, not {}; choose it with --target", columns.size()));
  }
  const auto varies = [](const Column& column) { return column.distinct.size() > 1; };
  if (task != Task::regression && std::ranges::none_of(columns, varies)) {
    throw InputError(fmt::format("every label in {} is {}, and classification needs two classes",
                                 in_quotes(columns[0].name), columns[0].distinct[0]));
  }
  for (const Column& column : columns) {
    if (!varies(column))
      notes.push_back(fmt::format("every label in {} is {}", in_quotes(column.name), column.distinct[0]));
  }
}

Target target_of(const Column& column, const std::vector<double>& classes, const NumberedLabels& labels) {
  Target target{column.name};
  for (const double value : classes) {
    const bool named = value >= 0 && value < static_cast<double>(labels.class_names.size());
    target.classes.push_back(named ? labels.class_names[static_cast<size_t>(value)]
                                   : fmt::format("{:.0f}", value));
  }
  return target;
}

}  // namespace

void set_labels(const NumberedLabels& labels, const ReadOptions& options, Dataset& dataset) {
  const std::vector<Column> columns = choose_columns(labels, options.targets, dataset.notes);
  if (columns.empty()) return;
  const std::optional<Task> stated = options.task ? options.task : labels.task;
  dataset.task = stated ? *stated : infer_task(columns, dataset.level, dataset.notes);
  check_task(columns, dataset.task, dataset.notes);

  const size_t rows = labels.values.size() / labels.names.size();
  dataset.labels.resize(rows * columns.size());
  int64_t missing = 0;
  for (size_t at = 0; at < columns.size(); ++at) {
    std::vector<double> classes;
    if (dataset.task != Task::regression) classes = class_values(columns[at], dataset.task);
    for (size_t row = 0; row < rows; ++row) {
      double value = labels.values[row * labels.names.size() + columns[at].position];
      if (std::isnan(value)) {
        ++missing;
      } else if (!classes.empty()) {
        value = static_cast<double>(std::ranges::lower_bound(classes, value) - classes.begin());
      }
      dataset.labels[row * columns.size() + at] = value;
    }
    const Target& target = dataset.targets.emplace_back(target_of(columns[at], classes, labels));
    if (dataset.task == Task::binary && target.classes[1] != "1")
      dataset.notes.push_back(
          fmt::format("the positive class of {} is {}", in_quotes(target.name), target.classes[1]));
  }
  if (missing > 0)
    dataset.notes.push_back(counted(missing, "missing label") + " will be neither learned nor scored");
}

}  // namespace graft
