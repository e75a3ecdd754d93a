#include "engine/inference.hpp"

#include <fmt/core.h>

#include <numeric>

#include "data/input_error.hpp"

namespace graft {
namespace {

NodeEncodings encodings_for(const Checkpoint& checkpoint, const GraphSet& graphs, int batch_size,
                            const EncodingOptions& options) {
  if (checkpoint.level == Level::node && graphs.size() != 1)
    throw InputError(
        fmt::format("the model scores the nodes of one graph, and the data has {}", graphs.size()));
  batch_limits(checkpoint.config, graphs, {batch_size, true});  // refuses a graph before it is encoded
  NodeEncodings encodings;
  add_encodings(graphs, checkpoint.level, checkpoint.config.architecture, options, encodings);
  return encodings;
}

}  // namespace

std::vector<float> Inference::outputs(std::span<const int> examples) {
  if (!full_batch_) return runner_.outputs(examples);
  if (every_node_.empty()) every_node_ = runner_.outputs(std::array{0});
  std::vector<float> rows;
  for (const int node : examples) std::copy_n(&every_node_[node * width_], width_, std::back_inserter(rows));
  return rows;
}

void add_encodings(const GraphSet& graphs, Level level, const Architecture& architecture,
                   const EncodingOptions& options, NodeEncodings& encodings) {
  const EncodingChoice choice = encodings_of(architecture);
  if (level != Level::node) return add_encodings(graphs, choice, options.threads, encodings, options.note);
  add_whole_graph_encodings(graphs, choice, options.threads, options.cache, encodings, options.note);
}

TrainedModel::TrainedModel(Backend& backend, const Checkpoint& checkpoint, const GraphSet& graphs,
                           int batch_size, const EncodingOptions& options)
    : labels_(checkpoint.labels),
      examples_(checkpoint.level == Level::node ? static_cast<int>(graphs.nodes()) : graphs.size()),
      encodings_(encodings_for(checkpoint, graphs, batch_size, options)),
      runner_(backend, checkpoint.config,
              {.graphs = &graphs, .encodings = &encodings_, .threads = options.threads}, {batch_size, true},
              std::nullopt, Precision::fp32, usual_loss(labels_.task)),
      inference_(runner_, checkpoint.config, checkpoint.level) {
  runner_.set_weights(checkpoint.weights);
}

std::vector<double> TrainedModel::predict_all() {
  std::vector<int> all(examples_);
  std::iota(all.begin(), all.end(), 0);
  return predict(all);
}

}  // namespace graft
