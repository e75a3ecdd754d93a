#include "data/target_choice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "data/cell_text.hpp"
#include "data/input_error.hpp"
#include "data/line_tally.hpp"

namespace graft {
namespace {

std::string names_of(const std::vector<LabelColumn>& columns) {
  std::vector<std::string> names(columns.size());
  std::ranges::transform(columns, names.begin(), &LabelColumn::name);
  return listed(names);
}

bool is_identifier(const LabelColumn& column) {
  return (is_identifier_name(column.name()) && !column.is_yes_or_no()) || column.counts_rows();
}

bool could_serve(const LabelColumn& column, std::optional<Task> task) {
  if (column.labelled() == 0 || is_identifier(column)) return false;
  const std::optional<Task> suggested = column.suggested_task();
  if (!task) return suggested.has_value();
  if (task == Task::regression) return column.is_numeric();
  return task == Task::binary ? suggested == task : suggested && column.distinct() <= kMaxClasses;
}

Task infer_task(const std::vector<LabelColumn>& targets, Level level, std::vector<std::string>& notes) {
  for (const LabelColumn& target : targets) {
    if (!target.suggested_task(level) && target.distinct() > 2) {
      throw InputError(
          fmt::format("column {} holds neither mostly numbers nor a few repeated classes, but {}",
                      in_quotes(target.name()), target.examples()));
    }
  }
  const auto task_of = [&](const LabelColumn& target) {
    const Task task = target.suggested_task(level).value_or(Task::binary);
    return task == Task::multiclass && target.is_numeric() && targets.size() > 1 ? Task::regression : task;
  };
  const LabelColumn& first = targets[0];
  const Task task = task_of(first);
  for (const LabelColumn& target : targets) {
    if (task_of(target) == task) continue;
    throw InputError(fmt::format(
        "column {} suggests a {} task, but {} a {} one; train them apart, or pass --task",
        in_quotes(first.name()), to_string(task), in_quotes(target.name()), to_string(task_of(target))));
  }
  if (task != Task::regression && first.is_numeric() && !first.is_yes_or_no()) {
    notes.push_back(
        fmt::format("the whole numbers in {} are read as {} classes; --task regression reads them as amounts",
                    in_quotes(first.name()), first.distinct()));
  }
  if (task == Task::multiclass && !first.is_numeric()) {
    notes.push_back(fmt::format("the words in {} are read as {} classes: {}", in_quotes(first.name()),
                                first.distinct(), first.examples()));
  }
  return task;
}

void note_unlabelled_rows(Dataset& dataset) {
  LineTally unlabelled;
  const size_t width = dataset.targets.size();
  for (size_t row = 0; row < dataset.lines.size(); ++row) {
    const auto labels = std::span(dataset.labels).subspan(row * width, width);
    if (std::ranges::all_of(labels, [](double label) { return std::isnan(label); }))
      unlabelled.add(dataset.lines[row]);
  }
  if (!unlabelled.empty()) dataset.notes.push_back("there is no label to learn from in " + unlabelled.rows());
}

}  // namespace

bool is_identifier_name(std::string_view spelling) {
  constexpr std::array<std::string_view, 11> kNames{"#",  "cid", "idx", "index",  "molregno", "name",
                                                    "no", "no.", "num", "number", "row"};
  const std::string name = folded(spelling);
  return name == "id" || name.ends_with(" id") || spelling.ends_with("ID") || name.starts_with("unnamed:") ||
         std::ranges::count(kNames, name) > 0;
}

std::vector<LabelColumn> choose_targets(std::vector<LabelColumn> columns,
                                        const std::vector<std::string>& molecule_columns,
                                        std::optional<Task> task, std::vector<std::string>& notes) {
  if (columns.empty()) throw InputError("there is no column of labels beside the molecules");
  // Beside yes-or-no columns, one of other words is taken for a description. One of other numbers could be
  // the target.
  const auto candidate = [&](const LabelColumn& column) {
    // N and F are molecules as well as answers.
    const bool molecules = std::ranges::count(molecule_columns, column.name()) > 0 && !column.is_yes_or_no();
    return !molecules && could_serve(column, task);
  };
  const auto yes_or_no = [&](const LabelColumn& column) {
    return candidate(column) && column.is_yes_or_no();
  };
  const bool binary = task.value_or(Task::binary) == Task::binary &&
                      std::ranges::any_of(columns, yes_or_no) &&
                      std::ranges::none_of(columns, [&](const LabelColumn& column) {
                        return candidate(column) && column.is_numeric() && !column.is_yes_or_no();
                      });
  std::vector<LabelColumn> chosen, others;
  for (LabelColumn& column : columns) {
    auto& group = (binary ? yes_or_no(column) : candidate(column)) ? chosen : others;
    group.push_back(std::move(column));
  }
  if (chosen.empty()) {
    throw InputError(fmt::format("no column looks like {} labels; name one with --target, out of {}",
                                 task ? to_string(*task) : "it holds", names_of(others)));
  }
  if (!binary && chosen.size() > 1) {
    throw InputError("several columns could be the target; choose with --target, out of " + names_of(chosen));
  }
  std::string note = "no --target was given, so learning " + names_of(chosen);
  if (!others.empty()) note += "; not " + names_of(others);
  notes.push_back(note);
  return chosen;
}

void drop_unlabelled(std::vector<LabelColumn>& columns, std::vector<std::string>& notes) {
  std::vector<std::string> names;
  for (const LabelColumn& column : columns) {
    if (column.labelled() == 0) names.push_back(column.name());
  }
  if (names.empty()) return;
  if (names.size() == columns.size()) throw InputError("there are no labels in " + listed(names));
  notes.push_back("neither learned nor scored, for want of any label: " + listed(names));
  std::erase_if(columns, [](const LabelColumn& column) { return column.labelled() == 0; });
}

void set_labels(const std::vector<LabelColumn>& targets, std::optional<Task> task, Dataset& dataset) {
  dataset.task = task ? *task : infer_task(targets, dataset.level, dataset.notes);
  if (dataset.task == Task::multiclass && targets.size() > 1) {
    throw InputError(fmt::format("a multiclass task takes one target, not {}", targets.size()));
  }
  dataset.labels.resize(dataset.lines.size() * targets.size());
  for (size_t column = 0; column < targets.size(); ++column) {
    auto [target, values] = targets[column].read_as(dataset.task, dataset.notes);
    for (size_t row = 0; row < values.size(); ++row)
      dataset.labels[row * targets.size() + column] = values[row];
    dataset.targets.push_back(std::move(target));
  }
  const auto varies = [](const LabelColumn& target) { return target.distinct() > 1; };
  if (dataset.task != Task::regression && std::ranges::none_of(targets, varies)) {
    throw InputError(fmt::format("every label in column {} is {}, and classification needs two classes",
                                 in_quotes(targets[0].name()), targets[0].examples()));
  }
  note_unlabelled_rows(dataset);
}

}  // namespace graft
