#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <utility>
#include <variant>

#include "graft/error.hpp"
#include "graft/options.hpp"

namespace graft::engine {

class Model;

// All of a dataset's graphs have the same columns. A label is a value or a class number, and NaN is missing.
// The labels of a lone graph's nodes are shared out node by node, and those of several graphs' graph by
// graph.
struct Graph {
  int nodes = 0;
  std::vector<std::pair<int, int>> edges;  // undirected, unless "direction" is "directed"
  std::vector<float> features;             // [nodes, columns]
  std::vector<int> categories;             // [nodes, columns]
  std::vector<int> edge_categories;        // [edges, columns]
  std::vector<double> labels;              // [targets]
  std::vector<double> node_labels;         // [nodes, targets], in place of `labels`
};

struct Molecule {
  std::string smiles;
  std::vector<double> labels;  // [targets]
};

// A path is any DATA that the command line takes.
using Source = std::variant<std::filesystem::path, std::vector<Graph>, std::vector<Molecule>>;

// Example numbers.
struct Split {
  std::vector<int> train, valid, test;
};

// Examples, numbered from 0: the graphs or, where one graph's nodes have the labels, its nodes.
// Copies share the data, which never changes, so threads may read it at once.
class Dataset {
 public:
  // To train on. It takes the options of `graft inspect`; for GROVER or CoMPT, give "model" here too.
  explicit Dataset(const Source& source, const Options& options = {});
  // With features coded as the model's own training data was. Labels are read only with a "target", a
  // "task" or {"labels", true}.
  Dataset(const Source& source, const Model& model, const Options& options = {});

  // A move copies, so none is ever empty.
  Dataset(const Dataset&) = default;
  Dataset& operator=(const Dataset&) = default;

  // The same data, to be split this way and not at random. Each part needs an example.
  [[nodiscard]] Dataset with_split(const Split& split) const;

  int size() const;
  // Its line in a table of SMILES, its name or number in other files, or its place in memory.
  std::string id(int example) const;

  struct Skipped {
    int64_t line = 0;  // or its place in memory
    std::string reason;
  };
  // A file's rows that gave no example. A molecule in memory is refused instead, unless {"skip", true}.
  std::vector<Skipped> skipped() const;
  // All else that was assumed or set aside, for a person to read.
  const std::vector<std::string>& notes() const;

 private:
  friend struct Access;
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace graft::engine
