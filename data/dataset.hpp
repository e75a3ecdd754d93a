// Labelled graphs, with an account of whatever their file held that could not be used as it was.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "data/graph_set.hpp"

namespace graft {

enum class Task { binary, multiclass, regression };

constexpr std::string_view to_string(Task task) {
  if (task == Task::binary) return "binary";
  return task == Task::multiclass ? "multiclass" : "regression";
}

struct Target {
  std::string name;
  std::vector<std::string> classes;  // as the file spells them; for binary, negative then positive
};

struct RowProblem {
  int64_t line = 0;  // from 1, counting every line of the file
  std::string reason;
};

struct Dataset {
  GraphSet graphs;
  Task task = Task::binary;
  std::vector<Target> targets;  // multiclass has exactly one
  std::vector<double> labels;   // [graphs, targets]: a value or a class number; NaN is missing
  std::vector<int64_t> lines;   // each graph's line in the file

  std::string smiles_column;
  std::vector<std::string> smiles;          // canonical, per graph
  std::vector<std::string> written_smiles;  // as in the file

  std::vector<RowProblem> skipped;  // rows that gave no graph
  std::vector<std::string> notes;   // all else that was assumed, set aside or worth a warning
};

}  // namespace graft
