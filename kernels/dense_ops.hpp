// Operations on the rows of matrices. kernels/backend.hpp has the rules that all operations follow.
#pragma once

#include "kernels/operands.hpp"

namespace graft {

inline constexpr float kNormEpsilon = 1e-5F;
inline constexpr float kMishSaturation = 30;  // from here mish(z) is z in fp32, and exp(2z) is still finite

enum class Activation { none, relu, gelu, mish };  // gelu in its tanh form

// y = norm(residual + dropout(activation(z + bias))), each part optional.
struct Epilogue {
  Input bias;  // [width]
  Activation activation = Activation::none;
  Dropout dropout;
  Input residual;   // [rows, width]
  Input norm_gain;  // [width]; asks for layer norm, with `norm_shift`
  Input norm_shift;
  float* saved_activation = nullptr;  // [rows, width], with an activation
  float* saved_norm = nullptr;        // [rows, width], with a norm
  float* saved_deviation = nullptr;   // [rows], with a norm

  // Then the gradient of z is the gradient of y.
  GRAFT_HOST_DEVICE bool only_bias() const {
    return activation == Activation::none && dropout.rate == 0 && !norm_gain;
  }
};

struct EpilogueGradients {
  const float* output = nullptr;  // given: of y
  float* sum = nullptr;           // of z, [rows, width]; not touched where only_bias()
  float* residual = nullptr;      // written with both a norm and a residual; without a norm it is `output`
  float* bias = nullptr;
  float* norm_gain = nullptr;
  float* norm_shift = nullptr;
};

// An epilogue's dropout, drawn once for the many passes that share it, in a form of the backend's own.
struct DropoutDraws {
  Rows rows;
  int width = 0;
  Dropout dropout;

  static int64_t bytes(int64_t row_capacity, int width) { return row_capacity * ((width + 3) / 4 + 1) + 8; }
};

// output = epilogue(input).
struct Finish {
  Rows rows;
  int replicas = 1;
  int width = 0;
  Input input;  // not read by backward
  Epilogue epilogue;
  Output output;  // may be `input`
};

// output = epilogue(input * weight^T + output), the last term only with `accumulate`.
struct Linear {
  Rows rows;
  int replicas = 1;
  int in_width = 0;
  int out_width = 0;
  Input input;
  Input weight;  // [out_width, in_width]
  bool accumulate = false;
  Epilogue epilogue;
  Output output;
  Precision precision = Precision::fp32;
};

struct LinearGradients {
  EpilogueGradients epilogue;
  float* weight = nullptr;
  float* input = nullptr;  // optional
  bool accumulate_input = false;
};

// output[row] = the sum over columns of table[codes[row, column]]; zeros where there is no column.
struct Embedding {
  Rows rows;
  int replicas = 1;
  int width = 0;
  Codes codes;
  Input table;
  Output output;
};

// Rows of a sparse matrix that stays in place. Row r has the entries from spans[2r] up to spans[2r + 1].
struct SparseRows {
  const int32_t* spans = nullptr;
  const int32_t* columns = nullptr;  // ascending within a row
  const float* values = nullptr;
  int width = 0;
};

// output[row] += the sum over the row's entries of dropout(value) * table[column].
struct SparseProjection {
  Rows rows;
  int replicas = 1;
  int width = 0;
  SparseRows input;
  Input table;  // [input.width, width]
  Output output;
  Dropout dropout;  // a row's entries draw as its first columns would
};

// output = first_weight * first + second_weight * second.
struct Blend {
  Rows rows;
  int replicas = 1;
  int width = 0;
  float first_weight = 1;
  Input first;
  float second_weight = 1;
  Input second;   // optional
  Output output;  // may be either input
};

// A running elementwise maximum. Candidate 0 starts it; a later one must be greater to win.
struct Maximum {
  Rows rows;
  int replicas = 1;
  int width = 0;
  int index = 0;  // of this candidate, under 256
  Input candidate;
  Output best;
  uint8_t* saved_winners = nullptr;  // [rows, width], one for all candidates
};

struct MaximumGradients {
  const float* best = nullptr;  // given: of the final maximum
  float* candidate = nullptr;
  bool accumulate = false;
};

// Keeps each row's `keep` values of largest magnitude, the earlier among equals, and zeroes the rest.
// NaN counts as the largest.
struct TopK {
  Rows rows;
  int replicas = 1;
  int width = 0;
  int keep = 0;  // from 1 to `width`
  Input input;
  Output output;
  uint8_t* saved_kept = nullptr;  // [rows, width]
};

}  // namespace graft
