// Named views of one flat parameter buffer, end to end. Gradients use the same layout.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace graft {

// How a tensor's values start.
struct Start {
  enum class Kind { constant, uniform, normal };
  Kind kind = Kind::constant;
  double scale = 0;  // the value, the bound or the deviation

  static Start constant(double value) { return {Kind::constant, value}; }
  static Start embedding() { return {Kind::normal, 0.02}; }
  static Start linear(int inputs);
  static Start glorot(int inputs, int outputs);
  static Start normal_glorot(int inputs, int outputs);
};

struct Parameter {
  int64_t offset = -1;

  explicit operator bool() const { return offset >= 0; }
};

class ParameterLayout {
 public:
  struct Tensor {
    std::string name;
    std::vector<int64_t> shape;
    int64_t offset = 0;
    int64_t size = 0;
    Start start;
    bool transposed = false;  // the buffer holds this matrix column by column
    int stage = 0;            // of the model: the first that reads it
    bool layerwise = false;   // its gradient follows in closed form from that of its layer's result
  };

  Parameter add(std::string name, std::vector<int64_t> shape, Start start);
  Parameter add_transposed(std::string name, int64_t rows, int64_t columns, Start start);
  // For the tensors that are added from now on.
  void set_stage(int stage) { stage_ = stage; }
  // For this tensor and all that have been added since.
  void mark_layerwise(Parameter first);

  const std::vector<Tensor>& tensors() const { return tensors_; }
  int64_t size() const { return tensors_.empty() ? 0 : tensors_.back().offset + tensors_.back().size; }
  std::vector<float> initial_weights(uint64_t seed) const;

 private:
  std::vector<Tensor> tensors_;
  int stage_ = 0;
};

}  // namespace graft
