#include "data/split_checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "data/cell_text.hpp"
#include "data/input_error.hpp"

namespace graft {
namespace {

void note_crossing_repeats(const Dataset& dataset, Split& split) {
  if (!dataset.is_of_smiles()) return;
  std::unordered_map<std::string_view, const std::vector<int>*> first_part;
  std::vector<int64_t> lines;
  for (const std::vector<int>* part : {&split.train, &split.valid, &split.test}) {
    for (const int graph : *part) {
      const auto entry = first_part.emplace(dataset.smiles[graph], part).first;
      if (entry->second != part) lines.push_back(dataset.lines[graph]);
    }
  }
  if (lines.empty()) return;
  std::ranges::sort(lines);
  split.notes.push_back("held-out molecules that are also in another part of the split: " + rows_at(lines));
}

std::vector<int64_t> count_classes(const Dataset& dataset, std::span<const int> part, size_t target) {
  std::vector<int64_t> counts(dataset.targets[target].classes.size());
  for (const int example : part) {
    const std::span<const double> labels = dataset.labels_of(example);
    for (size_t at = target; at < labels.size(); at += dataset.targets.size()) {
      if (!std::isnan(labels[at])) ++counts[static_cast<size_t>(labels[at])];
    }
  }
  return counts;
}

// Returns whether any target has two classes in the part.
bool note_absent_classes(const Dataset& dataset, std::span<const int> part, const char* name, Split& split) {
  std::vector<std::string> absent;
  bool varies = false;
  for (size_t column = 0; column < dataset.targets.size(); ++column) {
    const auto& [target, classes] = dataset.targets[column];
    const std::vector<int64_t> counts = count_classes(dataset, part, column);
    varies = varies || std::ssize(counts) - std::ranges::count(counts, 0) >= 2;
    for (size_t number = 0; number < classes.size(); ++number) {
      if (counts[number] == 0)
        absent.push_back(dataset.targets.size() == 1 ? classes[number] : classes[number] + " of " + target);
    }
  }
  if (!absent.empty()) {
    split.notes.push_back(fmt::format("the {} part has no label of the class{} {}", name,
                                      absent.size() == 1 ? "" : "es", listed(absent)));
  }
  return varies;
}

}  // namespace

void check_parts(const Dataset& dataset, SplitKind kind, Split& split) {
  if (split.train.empty() || split.valid.empty() || split.test.empty()) {
    throw InputError(
        fmt::format("the split has {} for training, {} for validation and {} for the test, and "
                    "each needs at least one; use other --ratios, or another --split",
                    split.train.size(), split.valid.size(), split.test.size()));
  }
  note_crossing_repeats(dataset, split);
  if (std::ranges::none_of(split.test, [&](int example) { return dataset.is_labelled(example); }))
    split.notes.emplace_back("the test part has no label, so there will be no test score");
  if (dataset.task == Task::regression) return;
  const bool lenient =
      dataset.format == Format::smiles && (kind == SplitKind::random || kind == SplitKind::scaffold);
  if (!note_absent_classes(dataset, split.train, "training", split) && !lenient)
    throw InputError(split.notes.back() + ", and training needs two; try --split stratified");
  note_absent_classes(dataset, split.valid, "validation", split);
  note_absent_classes(dataset, split.test, "test", split);
}

}  // namespace graft
