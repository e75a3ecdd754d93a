// Labelled graphs, with an account of whatever their file held that could not be used as it was.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/cells.hpp"
#include "data/feature_space.hpp"

namespace graft {

enum class Task { binary, multiclass, regression };
inline constexpr std::array kTaskNames{"binary", "multiclass", "regression"};
constexpr std::string_view to_string(Task task) { return kTaskNames[static_cast<int>(task)]; }

// What has a label, and what a split shares out: its examples.
enum class Level {
  graph,            // graphs, and graphs
  nodes_of_graphs,  // nodes, and whole graphs
  node,             // nodes of the one graph, and those nodes
};

enum class Format { smiles, ogb, tu, npz, geom_gcn, node_table, edge_list, builtin };

struct Target {
  std::string name;
  std::vector<std::string> classes;  // as the file spells them; for binary, negative then positive
};

struct RowProblem {
  int64_t line = 0;  // from 1, counting every line of the file
  std::string reason;
};

// Example numbers, ascending. No example is in two parts, and some may be in none.
struct Split {
  std::vector<int> train, valid, test;
  std::vector<std::string> notes;  // such as repeated molecules that cross parts
};

// A node table once more, for the prediction file. Its rows without a problem are the nodes, in order.
struct InputRows {
  struct Entry {
    int64_t line = 0;
    std::vector<std::string> cells;  // as many as the header has
    std::string problem;
  };
  std::vector<std::string> header;
  std::function<std::optional<Entry>()> next;
};

struct Dataset {
  GraphSet graphs;
  FeatureSpace features;
  Format format = Format::smiles;
  std::vector<std::filesystem::path> files;  // all that were read

  Level level = Level::graph;
  Task task = Task::binary;
  std::vector<Target> targets;    // multiclass has exactly one; data without labels has none
  std::vector<double> labels;     // [label_rows(), targets]: a value or a class number; NaN is missing
  bool balances_classes = false;  // by custom, as PATTERN and CLUSTER do in their loss and their score
  std::vector<Split> given_splits;

  std::vector<int64_t> lines;  // of a table: each example's line
  Cells ids;                   // each example's name, if the file has any
  int first_id = 0;            // otherwise the file numbers graphs and nodes from here
  std::function<InputRows()> input_rows;

  std::string smiles_column;
  std::vector<std::string> smiles;          // canonical, per graph
  std::vector<std::string> written_smiles;  // as in the file

  std::vector<RowProblem> skipped;  // rows that gave no example
  std::vector<std::string> notes;   // all else that was assumed, set aside or worth a warning

  int examples() const { return level == Level::node ? static_cast<int>(graphs.nodes()) : graphs.size(); }
  int64_t label_rows() const { return level == Level::graph ? graphs.size() : graphs.nodes(); }
  std::span<const double> labels_of(int example) const {
    if (level != Level::nodes_of_graphs)
      return std::span(labels).subspan(example * targets.size(), targets.size());
    const GraphView graph = graphs[example];
    return std::span(labels).subspan(graph.first_node * targets.size(), graph.nodes * targets.size());
  }
  bool is_labelled(int example) const {
    return std::ranges::any_of(labels_of(example), [](double label) { return !std::isnan(label); });
  }
  // Without labels, a file need not say whether its graphs or its nodes are to be scored. The model does.
  void set_level(Level scored) {
    if ((level == Level::node) != (scored == Level::node)) {
      ids = {};
      input_rows = nullptr;
    }
    level = scored;
  }
  bool is_of_smiles() const { return !smiles.empty() && !lines.empty(); }  // and so known by its lines
  std::string id_of(int example) const {
    return ids.size() > 0 ? std::string(ids[example]) : std::to_string(int64_t{first_id} + example);
  }
};

}  // namespace graft
