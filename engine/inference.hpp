// A model's outputs for a dataset's examples, whatever their level.
#pragma once

#include <filesystem>
#include <functional>

#include "engine/checkpoint.hpp"
#include "engine/runner.hpp"

namespace graft {

// The runner's weights must stay as they are while this lives.
class Inference {
 public:
  Inference(Runner& runner, const ModelConfig& config, Level level, bool embeds = false)
      : runner_(runner),
        width_(config.outputs),
        embedding_width_(embeds ? config.embedding_width() : 0),
        full_batch_(is_full_batch(config, level)) {}

  // Then examples are nodes, but the runner's one example is their graph.
  static bool is_full_batch(const ModelConfig& config, Level level) {
    return level == Level::node && config.readout == Readout::node;
  }

  // Each has the examples' label rows.
  struct Results {
    std::vector<float> outputs, embeddings;
  };
  Results run(std::span<const int> examples);

 private:
  Results run_whole(std::span<const int> examples);

  Runner& runner_;
  size_t width_, embedding_width_;
  bool full_batch_;
  Results every_node_;
};

struct EncodingOptions {
  int threads = 1;
  std::filesystem::path cache;  // for those of one large graph; empty for none
  std::function<void(std::string_view)> note = [](std::string_view) {};
};

// Adds those that the model needs, in the way that suits the level. A graph that is too large for it is
// refused first, by InputError.
void add_encodings(const ModelConfig& model, const GraphSet& graphs, Level level, int batch_size,
                   const EncodingOptions& options, NodeEncodings& encodings);

inline constexpr int kPredictionBatchSize = 64;

// A checkpoint placed on a backend with the graphs that it is to score. The references must outlive it.
class TrainedModel {
 public:
  TrainedModel(Backend& backend, const Checkpoint& checkpoint, const GraphSet& graphs, int batch_size,
               const EncodingOptions& options, bool embeds = false);

  // For each label row, its probabilities or its values in the original units; then any embedding.
  std::vector<double> predict(std::span<const int> examples);
  std::vector<double> predict_all();

 private:
  const LabelSpace& labels_;
  int examples_;
  NodeEncodings encodings_;
  Runner runner_;
  Inference inference_;
};

}  // namespace graft
