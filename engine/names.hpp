// How options and files spell the engine's enumerations.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "data/input_error.hpp"
#include "data/split.hpp"
#include "engine/metrics.hpp"
#include "engine/model_config.hpp"
#include "engine/schedule.hpp"

namespace graft {

// In the order of the enumerators.
inline std::vector<std::string> names_of(Task) { return {kTaskNames.begin(), kTaskNames.end()}; }
inline std::vector<std::string> names_of(SplitKind) {
  return {"random", "scaffold", "given", "kfold", "stratified"};
}
inline std::vector<std::string> names_of(Format) {
  return {"smiles", "ogb", "tu", "npz", "geom-gcn", "node-table", "edge-list", "builtin"};
}
inline std::vector<std::string> names_of(Level) { return {"graph", "nodes_of_graphs", "node"}; }
inline std::vector<std::string> names_of(Metric) { return {kMetricNames.begin(), kMetricNames.end()}; }
inline std::vector<std::string> names_of(Readout) { return {"mean", "sum", "node", "root"}; }
inline std::vector<std::string> names_of(LossKind) { return {"binary", "multiclass", "mse", "mae", "rmse"}; }
inline std::vector<std::string> names_of(Backbone) { return {"transformer", "grover", "compt"}; }
inline std::vector<std::string> names_of(Norm) { return {"layer", "scale"}; }
inline std::vector<std::string> names_of(DistanceKernel) { return {"exp", "softmax"}; }
inline std::vector<std::string> names_of(Decay) { return {"linear", "exponential", "inverse-root"}; }
inline std::vector<std::string> names_of(Method) {
  return {"adamw", "zo", "szo", "jitter", "sgd", "sam", "looksam", "aesam", "rst", "graphsam"};
}
inline std::vector<std::string> names_of(Update) { return {"adamw", "sgd"}; }
inline std::vector<std::string> names_of(Estimator) { return {"rge", "cge"}; }
inline std::vector<std::string> names_of(Goal) { return {"roc_auc", "accuracy"}; }
inline std::vector<std::string> names_of(Precision) { return {"fp32", "fp16"}; }

template <typename Enum>
std::string name_of(Enum value) {
  return names_of(value)[static_cast<size_t>(value)];
}

template <typename Enum>
Enum from_name(const std::string& name) {
  const std::vector<std::string> names = names_of(Enum{});
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) throw InputError("\"" + name + "\" is not a known choice");
  return static_cast<Enum>(found - names.begin());
}

}  // namespace graft
