// Layers on the rows of a matrix: an epilogue by itself, and a linear layer with one.
#pragma once

#include <optional>
#include <string>

#include "engine/layers/jitter_site.hpp"
#include "engine/layers/whitening.hpp"

namespace graft {

struct EpilogueSpec {
  std::string bias;  // the parameter's name, or empty for none
  Start bias_start;
  Activation activation = Activation::none;
  double dropout = 0;
  std::string norm;  // the norm's name, or empty for none
};

class EpilogueLayer {
 public:
  EpilogueLayer(Planner& planner, int rows, int width, const EpilogueSpec& spec);

  // In place.
  void forward(const Pass& pass, Output values, Input residual = {}) {
    forward_to(pass, values, values, residual);
  }
  void forward_to(const Pass& pass, Input input, Output output, Input residual = {});
  // Returns the gradient of the values that forward took; it lasts until another layer's backward.
  const float* backward(const Pass& pass, const float* given) const;

  // For a layer that fuses the epilogue into an operation of its own.
  Epilogue operands(const Pass& pass, Input residual) const;
  EpilogueGradients gradients(const Pass& pass, const float* given, float* residual) const;

 private:
  int width_;
  Activation activation_;
  DropoutSite dropout_;
  Parameter bias_, gain_, shift_;
  Buffer<float> saved_activation_, saved_norm_, saved_deviation_, sum_gradient_;
  Finish op_;
};

struct DenseSpec {
  std::string name;
  int inputs = 0;
  int outputs = 0;
  Buffer<float> result;
  bool adds_to_result = false;  // before the epilogue
  bool bias = true;
  Activation activation = Activation::none;
  double dropout = 0;
  std::string norm;
  std::optional<Start> start;  // of the weight, in place of the usual one
  std::string zero_bias;       // the name of a bias that starts at zero, in place of the usual one
  int rows = 0;                // the most there can be; 0 means a row per node
  bool jitters = true;         // otherwise its owner gives it its gradient in a layerwise pass
  Parameter weight;            // optional: the latest parameter, which it then shares and does not name
};

// Where a dense layer's backward puts gradients. Each is optional.
struct DenseGradients {
  float* input = nullptr;
  bool accumulate_input = false;
  float* residual = nullptr;  // with a norm; without one, the residual's gradient is the given one
};

class Dense {
 public:
  Dense(Planner& planner, const DenseSpec& spec);

  Output forward(const Pass& pass, Input input, Input residual = {}) {
    return forward(pass, pass.nodes(), input, residual);
  }
  Output forward(const Pass& pass, Rows rows, Input input, Input residual = {});
  // Returns the gradient of the product; it lasts until the backward of another epilogue.
  const float* backward(const Pass& pass, const float* given, const DenseGradients& gradients = {}) const;

  Input input() const { return op_.input; }  // of the last forward
  Output result() const { return result_.replicas(); }

 private:
  Parameter weight_;
  EpilogueLayer epilogue_;
  Buffer<float> result_, unused_gradient_;
  std::optional<JitterSite> site_;
  std::optional<Whitening> whitening_;
  Linear op_;
};

}  // namespace graft
