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
  NodeEncodings encodings;
  add_encodings(checkpoint.config, graphs, checkpoint.level, batch_size, options, encodings);
  return encodings;
}

void append_row(const auto& matrix, size_t width, size_t row, auto& to) {
  std::copy_n(matrix.data() + row * width, width, std::back_inserter(to));
}

}  // namespace

Inference::Results Inference::run_whole(std::span<const int> examples) {
  Results results;
  results.outputs = runner_.outputs(examples, embedding_width_ > 0 ? &results.embeddings : nullptr);
  return results;
}

Inference::Results Inference::run(std::span<const int> examples) {
  if (!full_batch_) return run_whole(examples);
  if (every_node_.outputs.empty()) every_node_ = run_whole(std::array{0});
  Results results;
  for (const int node : examples) {
    append_row(every_node_.outputs, width_, node, results.outputs);
    append_row(every_node_.embeddings, embedding_width_, node, results.embeddings);
  }
  return results;
}

void add_encodings(const ModelConfig& model, const GraphSet& graphs, Level level, int batch_size,
                   const EncodingOptions& options, NodeEncodings& encodings) {
  batch_limits(model, graphs, {batch_size, true});
  const EncodingChoice choice = encodings_of(model.architecture);
  if (level != Level::node) return add_encodings(graphs, choice, options.threads, encodings, options.note);
  add_whole_graph_encodings(graphs, choice, options.threads, options.cache, encodings, options.note);
}

TrainedModel::TrainedModel(Backend& backend, const Checkpoint& checkpoint, const GraphSet& graphs,
                           int batch_size, const EncodingOptions& options, bool embeds)
    : labels_(checkpoint.labels),
      examples_(checkpoint.level == Level::node ? static_cast<int>(graphs.nodes()) : graphs.size()),
      encodings_(encodings_for(checkpoint, graphs, batch_size, options)),
      runner_(backend, checkpoint.config,
              {.graphs = &graphs, .encodings = &encodings_, .threads = options.threads}, {batch_size, true},
              std::nullopt, Precision::fp32, usual_loss(labels_.task)),
      inference_(runner_, checkpoint.config, checkpoint.level, embeds) {
  runner_.set_weights(checkpoint.weights);
}

std::vector<double> TrainedModel::predict(std::span<const int> examples) {
  const auto [outputs, embeddings] = inference_.run(examples);
  std::vector<double> values = labels_.decode(outputs);
  if (embeddings.empty()) return values;
  const size_t width = labels_.outputs(), rows = values.size() / width;
  std::vector<double> joined;
  joined.reserve(values.size() + embeddings.size());
  for (size_t row = 0; row < rows; ++row) {
    append_row(values, width, row, joined);
    append_row(embeddings, embeddings.size() / rows, row, joined);
  }
  return joined;
}

std::vector<double> TrainedModel::predict_all() {
  std::vector<int> all(examples_);
  std::iota(all.begin(), all.end(), 0);
  return predict(all);
}

}  // namespace graft
