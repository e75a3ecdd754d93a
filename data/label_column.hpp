// One column of a table as labels: its numbers or words, and the task that they suggest.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/dataset.hpp"

namespace graft {

inline constexpr int kMaxClasses = 100;

// Where most cells, or most distinct ones, are numbers, the column is numeric and the other cells are
// unusable. Otherwise each distinct word, by folded(), is a class.
class LabelColumn {
 public:
  LabelColumn(std::string name, const Cells& cells, std::span<const int64_t> lines, char separator);

  const std::string& name() const { return name_; }
  bool is_numeric() const { return numeric_; }
  int64_t labelled() const { return labelled_; }
  int distinct() const { return static_cast<int>(classes_.size()); }  // counted up to kMaxClasses + 1
  bool counts_rows() const;                                           // 1, 2, 3...
  bool is_yes_or_no() const;     // 0 and 1, -1 and 1, or such words as active and inactive
  std::string examples() const;  // of its values, for a message

  // None for free text. Of nodes, any repeated whole numbers suggest classes.
  std::optional<Task> suggested_task(Level level = Level::graph) const;

  struct Labels {
    Target target;
    std::vector<double> values;  // NaN is missing
  };
  // Throws InputError where the column cannot serve the task. Notes what was assumed or set aside.
  Labels read_as(Task task, std::vector<std::string>& notes) const;

 private:
  struct Class {
    double value = 0;
    std::string spelling;
  };

  void read_words(const Cells& cells);
  void record(size_t row, double value, std::string_view spelling);
  bool has_only(double first, double second) const;
  static std::vector<std::string> spellings(const std::vector<Class>& classes);
  std::vector<Class> ordered_classes(Task task) const;

  std::string name_;
  bool numeric_ = false;
  std::vector<double> values_;  // for words, a number in order of appearance
  std::vector<Class> classes_;
  int64_t labelled_ = 0;
  std::vector<std::string> notes_;
  std::string ambiguity_;  // matters only if the column is read
};

}  // namespace graft
