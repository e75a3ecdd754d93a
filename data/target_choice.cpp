#include "data/target_choice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "data/cell_text.hpp"
#include "data/input_error.hpp"

namespace graft {
namespace {

std::string names_of(const std::vector<LabelColumn>& columns) {
  std::vector<std::string> names(columns.size());
  std::ranges::transform(columns, names.begin(), &LabelColumn::name);
  return listed(names);
}

bool is_identifier(const LabelColumn& column) {
  constexpr std::array<std::string_view, 11> kNames{"#",  "cid", "idx", "index",  "molregno", "name",
                                                    "no", "no.", "num", "number", "row"};
  const std::string name = folded(column.name());
  const bool named_so = name == "id" || name.ends_with(" id") || column.name().ends_with("ID") ||
                        name.starts_with("unnamed:") || std::ranges::count(kNames, name) > 0;
  return (named_so && !column.is_yes_or_no()) || column.counts_rows();
}

bool could_serve(const LabelColumn& column, std::optional<Task> task) {
  if (column.labelled() == 0 || is_identifier(column)) return false;
  const std::optional<Task> suggested = column.suggested_task();
  if (!task) return suggested.has_value();
  if (task == Task::regression) return column.is_numeric();
  return task == Task::binary ? suggested == task : suggested && column.distinct() <= kMaxClasses;
}

}  // namespace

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

Task infer_task(const std::vector<LabelColumn>& targets, std::vector<std::string>& notes) {
  for (const LabelColumn& target : targets) {
    if (!target.suggested_task() && target.distinct() > 2) {
      throw InputError(
          fmt::format("column {} holds neither mostly numbers nor a few repeated classes, but {}",
                      in_quotes(target.name()), target.examples()));
    }
  }
  const auto task_of = [&](const LabelColumn& target) {
    const Task task = target.suggested_task().value_or(Task::binary);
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

}  // namespace graft
