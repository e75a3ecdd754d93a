#include "data/label_column.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "data/cell_text.hpp"
#include "data/input_error.hpp"
#include "data/line_tally.hpp"
#include "data/tables/number_census.hpp"

namespace graft {
namespace {

constexpr int kMostSuggestedNumberClasses = 10;

// -1 for a word that means no, 1 for one that means yes, otherwise 0.
int polarity(std::string_view spelling) {
  constexpr std::array<std::string_view, 10> kYes{"true",     "t",   "yes", "y",     "active",
                                                  "positive", "pos", "+",   "toxic", "high"};
  constexpr std::array<std::string_view, 9> kNo{"false",    "f",   "no", "n",  "inactive",
                                                "negative", "neg", "-",  "low"};
  const std::string word = folded(spelling);
  return static_cast<int>(std::ranges::count(kYes, word) - std::ranges::count(kNo, word));
}

// As "insoluble" does "soluble", or "BBB-" does "BBB+".
bool negates(std::string_view negative, std::string_view positive) {
  const std::string no = folded(negative), yes = folded(positive);
  if (polarity(no) < 0 && polarity(yes) > 0) return true;
  if (yes.ends_with('+') && no == yes.substr(0, yes.size() - 1) + '-') return true;
  constexpr std::array<std::string_view, 8> kPrefixes{"in", "im", "un", "non", "non-", "non ", "not ", "no "};
  return no.ends_with(yes) && std::ranges::count(kPrefixes, no.substr(0, no.size() - yes.size())) > 0;
}

}  // namespace

LabelColumn::LabelColumn(std::string name, const Cells& cells, std::span<const int64_t> lines, char separator)
    : name_(std::move(name)), values_(cells.size(), NAN) {
  NumberCensus census;
  for (size_t row = 0; row < cells.size(); ++row) {
    if (!is_missing(cells[row])) census.add(cells[row], lines[row]);
  }
  numeric_ = census.is_numeric();
  if (!numeric_) {
    read_words(cells);
    return;
  }

  const NumberStyle style = census.style(separator);
  ambiguity_ = style.ambiguity;
  notes_ = style.notes;
  LineTally unusable_lines;
  std::string example;
  for (size_t row = 0; row < cells.size(); ++row) {
    if (const std::optional<double> value = style.value_of(read_number(cells[row]))) {
      record(row, *value, cells[row]);
    } else if (!is_missing(cells[row])) {
      if (unusable_lines.empty()) example = in_quotes(cells[row]);
      unusable_lines.add(lines[row]);
    }
  }
  if (unusable_lines.empty()) return;
  notes_.push_back(fmt::format("cells such as {} are not numbers like the rest, and count as missing in {}",
                               example, unusable_lines.rows()));
}

void LabelColumn::read_words(const Cells& cells) {
  std::map<std::string, int> numbers;
  for (size_t row = 0; row < cells.size(); ++row) {
    if (is_missing(cells[row])) continue;
    const int next = static_cast<int>(numbers.size());
    record(row, next > kMaxClasses ? next : numbers.emplace(folded(cells[row]), next).first->second,
           cells[row]);
  }
}

void LabelColumn::record(size_t row, double value, std::string_view spelling) {
  values_[row] = value;
  ++labelled_;
  if (distinct() <= kMaxClasses && std::ranges::find(classes_, value, &Class::value) == classes_.end()) {
    classes_.push_back({value, std::string(spelling)});
  }
}

bool LabelColumn::has_only(double first, double second) const {
  return std::ranges::all_of(classes_,
                             [&](const Class& one) { return one.value == first || one.value == second; });
}

bool LabelColumn::counts_rows() const {
  const auto breaks_count = [](double value, double next) { return next != value + 1; };
  return numeric_ && values_.size() > 3 && (values_[0] == 0 || values_[0] == 1) &&
         std::ranges::adjacent_find(values_, breaks_count) == values_.end();
}

bool LabelColumn::is_yes_or_no() const {
  if (numeric_) return has_only(0, 1) || has_only(-1, 1);
  if (distinct() != 2) return distinct() == 1 && polarity(classes_[0].spelling) != 0;
  return negates(classes_[0].spelling, classes_[1].spelling) ||
         negates(classes_[1].spelling, classes_[0].spelling);
}

std::optional<Task> LabelColumn::suggested_task(Level level) const {
  if (is_yes_or_no()) return Task::binary;
  const Task by_count = distinct() == 2 ? Task::binary : Task::multiclass;
  const bool repeats = distinct() >= 2 && distinct() <= kMaxClasses && 2 * distinct() <= labelled_;
  if (!numeric_) return repeats ? std::optional(by_count) : std::nullopt;
  const auto [lowest, highest] = std::ranges::minmax(classes_, {}, &Class::value);
  const bool whole =
      std::ranges::all_of(classes_, [](const Class& one) { return one.value == std::floor(one.value); });
  const bool numbered =
      whole && std::abs(lowest.value) <= 1 && highest.value - lowest.value + 1 == distinct();
  const bool classes = level == Level::graph ? numbered && distinct() <= kMostSuggestedNumberClasses : whole;
  return repeats && classes ? by_count : Task::regression;
}

std::vector<std::string> LabelColumn::spellings(const std::vector<Class>& classes) {
  std::vector<std::string> names(classes.size());
  std::ranges::transform(classes, names.begin(), &Class::spelling);
  return names;
}

std::string LabelColumn::examples() const {
  constexpr int kShown = 5;
  const std::vector<std::string> names = spellings(classes_);
  return listed(std::span(names).first(std::min(kShown, distinct()))) + (distinct() > kShown ? "..." : "");
}

std::vector<LabelColumn::Class> LabelColumn::ordered_classes(Task task) const {
  std::vector<Class> classes = classes_;
  std::ranges::sort(classes, {}, [&](const Class& one) {
    return std::pair(numeric_ ? one.value : 0, folded(one.spelling));
  });
  if (task != Task::binary) return classes;
  const Class first = classes[0];
  if (classes.size() == 1) {
    const bool negative = numeric_ ? first.value <= 0 : polarity(first.spelling) < 0;
    const std::string absent = numeric_ ? std::to_string(int{negative}) : "not " + first.spelling;
    classes.insert(negative ? classes.end() : classes.begin(), {NAN, absent});
  } else if (negates(classes[1].spelling, first.spelling) ||
             polarity(first.spelling) > polarity(classes[1].spelling)) {
    std::swap(classes[0], classes[1]);
  }
  return classes;
}

LabelColumn::Labels LabelColumn::read_as(Task task, std::vector<std::string>& notes) const {
  const auto about = [&](std::string_view what) {
    return fmt::format("column {}: {}", in_quotes(name_), what);
  };
  if (!ambiguity_.empty()) throw InputError(about(ambiguity_));
  for (const std::string& note : notes_) notes.push_back(about(note));
  Labels labels{.target = {.name = name_}, .values = values_};
  if (task == Task::regression) {
    if (!numeric_) {
      throw InputError(about("regression needs numbers, and most cells are not: " + examples()));
    }
    if (distinct() == 1) notes.push_back(about("it is constant, at " + classes_[0].spelling));
    return labels;
  }

  const int most = task == Task::binary ? 2 : kMaxClasses;
  if (distinct() > most) {
    throw InputError(about(
        fmt::format("a {} task takes at most {} classes, and it has {}", to_string(task), most, examples())));
  }
  const std::vector<Class> classes = ordered_classes(task);
  labels.target.classes = spellings(classes);
  for (const std::string& name : labels.target.classes) {
    if (!is_utf8(name))
      throw InputError(about(in_quotes(name) + " is not UTF-8; save the file as CSV in UTF-8"));
  }
  for (double& value : labels.values) {
    if (std::isnan(value)) continue;
    value = static_cast<double>(std::ranges::find(classes, value, &Class::value) - classes.begin());
  }
  if (distinct() == 1) {
    notes.push_back(
        about(fmt::format("every label is {}, so it has no score", in_quotes(classes_[0].spelling))));
  } else if (task == Task::binary && !(numeric_ && has_only(0, 1))) {
    notes.push_back(about(fmt::format("the positive class is {}", in_quotes(classes[1].spelling))));
  }
  return labels;
}

}  // namespace graft
