#pragma once

#include <span>

#include "graft/dataset.hpp"

namespace graft::engine {

// A row for each example in order or, where the nodes of several graphs have the labels, for each node.
struct Table {
  std::vector<std::string> columns;
  std::vector<double> values;  // [rows, columns]

  size_t rows() const { return columns.empty() ? 0 : values.size() / columns.size(); }
  std::span<const double> row(size_t index) const {
    return {&values[index * columns.size()], columns.size()};
  }
};

// Weights, with all that prediction needs. Copies share them, and they never change, so threads may use a
// model at once.
class Model {
 public:
  // A run's folder, or a checkpoint.
  static Model load(const std::filesystem::path& path);
  // As a checkpoint, which appears whole or not at all.
  void save(const std::filesystem::path& file) const;

  // A move copies, so none is ever empty.
  Model(const Model&) = default;
  Model& operator=(const Model&) = default;

  std::string architecture() const;  // the genes, or "grover" or "compt"
  int64_t parameters() const;

  // Both take "batch_size", "device", "threads" and "cache", and place the model on its device anew.
  // They throw Diverged if an output is not finite.

  // For each target a probability or a value in its own units; for multiclass, a probability for each class.
  Table predict(const Dataset& data, const Options& options = {}) const;
  // The vectors that the model's head reads.
  Table embed(const Dataset& data, const Options& options = {}) const;

 private:
  friend struct Access;
  struct State;
  explicit Model(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

}  // namespace graft::engine
