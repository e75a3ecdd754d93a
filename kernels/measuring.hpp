// What a backend offers only so that it can be measured: its peak arithmetic, and other ways to do its work.
#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "kernels/graph_ops.hpp"

namespace graft {

inline constexpr int kMostArithmeticRounds = 1 << 18;

// Independent multiply-adds in registers, on the whole device.
struct Arithmetic {
  Precision precision = Precision::fp32;
  int rounds = 1;
  float* result = nullptr;  // how many one thread did
};

// Square, in CSR.
struct WeightedCsr {
  int rows = 0;
  int entries = 0;
  const int32_t* row_offsets = nullptr;
  const int32_t* columns = nullptr;
  const float* values = nullptr;
};

// output = matrix * input + output, the last term only with `accumulate`.
struct SparseProduct {
  WeightedCsr matrix;
  int width = 0;
  const float* input = nullptr;
  float* output = nullptr;
  bool accumulate = false;
};

// It owns its plan.
struct NamedWork {
  std::string name;
  std::function<void()> work;
};

// Attention as separate batched products and a softmax, over graphs padded to the largest. It stores the bias
// and the probabilities, and leaves the bias's gradient unreduced. One replica, and no dropout.
class PaddedAttention {
 public:
  virtual ~PaddedAttention() = default;

  virtual void pad() = 0;  // reads q, k, v and the output's gradient, and builds the bias
  virtual void forward() = 0;
  virtual void backward() = 0;
  virtual void unpad() = 0;  // writes the output, and the gradient of q, k and v
};

class BaselineMissing : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The vendor's libraries, on the backend's stream. What these return can be recorded, and must not outlive
// the backend. They throw std::bad_alloc, and BaselineMissing where a library cannot be loaded.
class Baselines {
 public:
  virtual ~Baselines() = default;

  // Each of the library's algorithms that takes this product, planned and run once beforehand.
  virtual std::vector<NamedWork> sparse_products(const SparseProduct& product) = 0;
  virtual std::unique_ptr<PaddedAttention> padded_attention(const Attention& op,
                                                            const AttentionGradients& gradients) = 0;
};

}  // namespace graft
