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
  Inference(Runner& runner, const ModelConfig& config, Level level)
      : runner_(runner), width_(config.outputs), full_batch_(is_full_batch(config, level)) {}

  // Then examples are nodes, but the runner's one example is their graph.
  static bool is_full_batch(const ModelConfig& config, Level level) {
    return level == Level::node && config.readout == Readout::node;
  }

  // [label rows, outputs]
  std::vector<float> outputs(std::span<const int> examples);

 private:
  Runner& runner_;
  size_t width_;
  bool full_batch_;
  std::vector<float> every_node_;
};

struct EncodingOptions {
  int threads = 1;
  std::filesystem::path cache;  // for those of one large graph; empty for none
  std::function<void(std::string_view)> note = [](std::string_view) {};
};

// Adds those that the architecture needs, in the way that suits the level.
void add_encodings(const GraphSet& graphs, Level level, const Architecture& architecture,
                   const EncodingOptions& options, NodeEncodings& encodings);

// A checkpoint placed on a backend with the graphs that it is to score. The references must outlive it.
class TrainedModel {
 public:
  TrainedModel(Backend& backend, const Checkpoint& checkpoint, const GraphSet& graphs, int batch_size,
               const EncodingOptions& options);

  // [label rows, outputs]: probabilities, or values in the original units.
  std::vector<double> predict(std::span<const int> examples) {
    return labels_.decode(inference_.outputs(examples));
  }
  std::vector<double> predict_all();

 private:
  const LabelSpace& labels_;
  int examples_;
  NodeEncodings encodings_;
  Runner runner_;
  Inference inference_;
};

}  // namespace graft
