// Linear and Finish, which share the epilogue.
#include <doctest/doctest.h>

#include <numbers>

#include "tests/kernels/rig/rig.hpp"

namespace graft::test {
namespace {

struct Parts {
  bool bias = false;
  Activation activation = Activation::none;
  float dropout = 0;
  bool residual = false;
  bool norm = false;
};

// The epilogues of the model.
constexpr Parts kBias{.bias = true};
constexpr Parts kGelu{.bias = true, .activation = Activation::gelu};
constexpr Parts kConvolution{.bias = true, .activation = Activation::relu, .dropout = 0.3F, .residual = true};
constexpr Parts kBlockEnd{.bias = true, .dropout = 0.1F, .residual = true, .norm = true};
constexpr Parts kEverything{true, Activation::gelu, 0.25F, true, true};

std::vector<Parts> every_epilogue() {
  std::vector<Parts> all;
  for (const Activation activation :
       {Activation::none, Activation::relu, Activation::gelu, Activation::mish}) {
    for (int bits = 0; bits < 16; ++bits) {
      all.push_back({(bits & 1) != 0, activation, bits & 2 ? 0.5F : 0, (bits & 4) != 0, (bits & 8) != 0});
    }
  }
  return all;
}

Real activate(Activation activation, Real x) {
  if (activation == Activation::none) return x;
  if (activation == Activation::relu) return relu(x);
  if (activation == Activation::mish)
    return x * (1 - 2 / (1 + (1 + exp(x)) * (1 + exp(x))));  // tanh(log y) is 1 - 2 / (1 + y^2)
  return 0.5 * x * (1 + tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
}

class EpilogueOperands {
 public:
  EpilogueOperands(Rig& rig, const Parts& parts, Array& output)
      : rig_(rig),
        parts_(parts),
        output_(output),
        sum_(rig.array("z", Access::ignores, output.extent(), output.width())),
        bias_(rig.parameter("bias", 1, output.width()).only_if(parts.bias)),
        residual_(rig.input("residual", output.extent(), output.width()).only_if(parts.residual)),
        gain_(rig.parameter("norm_gain", 1, output.width()).only_if(parts.norm)),
        shift_(rig.parameter("norm_shift", 1, output.width()).only_if(parts.norm)) {}

  Epilogue forward() {
    const Extent& rows = output_.extent();
    return {.bias = bias_,
            .activation = parts_.activation,
            .dropout = {parts_.dropout, parts_.dropout > 0 ? rig_.random_site() : RandomSite{}},
            .residual = residual_,
            .norm_gain = gain_,
            .norm_shift = shift_,
            .saved_activation = rig_.saved(rows, output_.width(), parts_.activation != Activation::none),
            .saved_norm = rig_.saved(rows, output_.width(), parts_.norm),
            .saved_deviation = rig_.saved(rows, 1, parts_.norm)};
  }

  EpilogueGradients backward(const Epilogue& epilogue) {
    return {.output = rig_.given_gradient(output_),
            .sum = epilogue.only_bias() ? sum_.data() : rig_.gradient(sum_),
            .residual = parts_.norm ? rig_.gradient(residual_) : nullptr,
            .bias = rig_.parameter_gradient(bias_),
            .norm_gain = rig_.parameter_gradient(gain_),
            .norm_shift = rig_.parameter_gradient(shift_)};
  }

  void oracle(const std::function<Real(int row, int column)>& z) {
    for (int row = 0; row < output_.extent().count; ++row) {
      for (int column = 0; column < output_.width(); ++column) {
        Real y = sum_(row, column) = z(row, column);
        if (bias_) y += bias_(0, column);
        y = activate(parts_.activation, y) * rig_.dropout_factor(parts_.dropout, row, column);
        output_(row, column) = residual_ ? y + residual_(row, column) : y;
      }
      if (parts_.norm) normalise(output_.row(row));
    }
  }

 private:
  void normalise(std::span<Real> row) {
    const double width = output_.width();
    Real mean;
    for (const Real& value : row) mean += value / width;
    for (Real& value : row) value = value - mean;
    const Real deviation = sqrt(dot(row, row) / width + kNormEpsilon);
    for (int column = 0; column < output_.width(); ++column) {
      row[column] = row[column] / deviation * gain_(0, column) + shift_(0, column);
    }
  }

  Rig& rig_;
  Parts parts_;
  Array &output_, &sum_, &bias_, &residual_, &gain_, &shift_;
};

enum class InputGradient { overwritten, accumulated, absent };

struct LinearCase {
  int rows, in_width, out_width;
  Parts parts;
  bool accumulate = false;
  InputGradient input_gradient = InputGradient::overwritten;
  Precision precision = Precision::fp32;
};

// Each factor is off by up to 2^-11, or 5e-4, and a gradient passes through two products.
constexpr double kHalfTolerance = 2e-3;

LinearCase in_halves(LinearCase c) {
  c.precision = Precision::fp16;
  return c;
}

void linear(Rig& rig, const LinearCase& c) {
  if (c.precision == Precision::fp16) rig.set_tolerance(kHalfTolerance);
  const Extent& rows = rig.rows(c.rows);
  Array& input = rig.input("input", rows, c.in_width);
  Array& weight = rig.parameter("weight", c.out_width, c.in_width).scaled(1 / std::sqrt(c.in_width));
  Array& output = rig.output("output", rows, c.out_width, c.accumulate);
  EpilogueOperands epilogue(rig, c.parts, output);
  const Linear op{.rows = rows.rows,
                  .replicas = rig.replicas(),
                  .in_width = c.in_width,
                  .out_width = c.out_width,
                  .input = input,
                  .weight = weight,
                  .accumulate = c.accumulate,
                  .epilogue = epilogue.forward(),
                  .output = output,
                  .precision = c.precision};
  const bool accumulated = c.input_gradient == InputGradient::accumulated;
  const LinearGradients gradients{
      .epilogue = epilogue.backward(op.epilogue),
      .weight = rig.parameter_gradient(weight),
      .input = c.input_gradient == InputGradient::absent ? nullptr : rig.gradient(input, accumulated),
      .accumulate_input = accumulated};
  const auto z = [&](int row, int column) {
    return dot(input.row(row), weight.row(column)) + (c.accumulate ? output(row, column) : 0);
  };
  rig.run({.workload = {.table_size = c.in_width * c.out_width, .precision = c.precision},
           .forward = [&] { rig.backend().linear(op); },
           .backward = [&] { rig.backend().linear_backward(op, gradients); },
           .oracle = [&] { epilogue.oracle(z); }});
}

struct FinishCase {
  int rows, width;
  Parts parts;
  bool in_place = false;
  double deviation = 1, mean = 0;  // of the input
  double tolerance = Tolerance{}.relative;
};

void finish(Rig& rig, const FinishCase& c) {
  rig.set_tolerance(c.tolerance);
  const Extent& rows = rig.rows(c.rows);
  Array& output = rig.output("output", rows, c.width, c.in_place);
  Array& input = (c.in_place ? output : rig.input("input", rows, c.width)).scaled(c.deviation, c.mean);
  EpilogueOperands epilogue(rig, c.parts, output);
  const Finish op{rows.rows, rig.replicas(), c.width, input, epilogue.forward(), output};
  const EpilogueGradients gradients = epilogue.backward(op.epilogue);
  rig.run({.forward = [&] { rig.backend().finish(op); },
           .backward = [&] { rig.backend().finish_backward(op, gradients); },
           .oracle = [&] { epilogue.oracle(std::ref(input)); }});
}

TEST_SUITE_BEGIN("kernels");

TEST_CASE("linear: sizes") {
  check(linear, {1, 1, 1, kBias});
  check(linear, {7, 3, 12, {}});
  check(linear, {33, 64, 60, kBias});
  check(linear, {70, 20, 64, kBlockEnd});
  check(linear, {37, 64, 64, kConvolution});
  check(linear, {35, 80, 80, kGelu});
  check(linear, {19, 80, 240, kBias});
  check(linear, {9, 48, 32, kGelu});
  check(linear, {9, 32, 48, kConvolution});
  check(linear, {32, 64, 1, kBias});
  check(linear, {1, 80, 3, kEverything});
  check(linear, {13, 1, 130, kBlockEnd});
  check(linear, {21, 130, 20, kEverything});
  check(linear, {300, 12, 20, kEverything});
  check(linear, {66, 80, 80, kBlockEnd});
  check(linear, {34, 256, 128, kEverything}, {kTraining});
  check(linear, {3, 256, 256, kGelu}, {kTraining});
  check(linear, {5, 512, 130, kGelu});
  check(linear, {5, 60, 512, kBlockEnd});
  check(linear, {3, 512, 512, kBlockEnd}, {kTraining});
}

TEST_CASE("linear: sums of over 512 terms, in each of the three products") {
  check(linear, {3, 530, 7, kBias});
  check(linear, {3, 7, 530, kBias});
  check(linear, {2600, 3, 5, kBias}, {kTraining});
  check(linear, {519, 2, 258, kBias}, {kTraining});
}

TEST_CASE("linear: accumulation") {
  check(linear, {9, 8, 64, {}, true, InputGradient::absent});
  check(linear, {35, 20, 20, kConvolution, true, InputGradient::accumulated});
  check(linear, {11, 3, 7, kBias, false, InputGradient::accumulated});
  check(linear, {6, 130, 140, {}, true, InputGradient::accumulated});
  check(linear, {6, 260, 12, {}, true, InputGradient::accumulated});
  check(linear, {6, 140, 130, kEverything, true, InputGradient::absent});
}

TEST_CASE("linear: every epilogue") {
  for (const Parts& parts : every_epilogue()) check(linear, {5, 7, 12, parts}, {kTraining});
}

TEST_CASE("linear: operand layouts") {
  check(linear, {5, 16, 16, kEverything, true}, all_variants());
  check(linear, {3, 132, 136, kBias}, all_variants());
  check(linear, {3, 260, 8, kBias}, all_variants());
}

// Without relu, whose gradient would turn on the rounding.
TEST_CASE("linear: fp16") {
  check(linear, in_halves({33, 64, 60, kBias}));
  check(linear, in_halves({70, 20, 64, kBlockEnd}));
  check(linear, in_halves({35, 80, 80, kEverything, true, InputGradient::accumulated}));
  check(linear, in_halves({19, 80, 240, kBias}), {kTraining});
  check(linear, in_halves({9, 136, 8, kGelu, true, InputGradient::absent}));
  check(linear, in_halves({300, 12, 20, kEverything}), {kTraining});
  check(linear, in_halves({5, 512, 48, kBlockEnd}));
}

TEST_CASE("finish: sizes") {
  check(finish, {1, 1, kConvolution});
  check(finish, {.rows = 3, .width = 1, .parts = kBlockEnd, .tolerance = 1e-3});
  check(finish, {9, 3, kGelu});
  check(finish, {300, 12, kEverything});
  check(finish, {33, 60, kConvolution, true});
  check(finish, {70, 64, {.norm = true}, true});
  check(finish, {17, 80, kBlockEnd});
  check(finish, {11, 130, kEverything, true});
  check(finish, {5, 512, kEverything});
  check(finish, {7000, 17, kBlockEnd}, {kTraining});
}

TEST_CASE("finish: every epilogue") {
  for (const Parts& parts : every_epilogue()) check(finish, {5, 20, parts}, {kTraining});
}

TEST_CASE("finish: extreme inputs") {
  check(finish, {.rows = 9, .width = 20, .parts = kGelu, .deviation = 40});
  check(finish, {.rows = 9, .width = 20, .parts = {.norm = true}, .deviation = 1e-3});
  check(finish, {.rows = 9, .width = 80, .parts = {.norm = true}, .mean = 300, .tolerance = 2e-4});
  check(finish, {9, 64, {.dropout = 0.99F}});
}

TEST_CASE("finish: operand layouts") { check(finish, {5, 16, kEverything}, all_variants()); }

TEST_SUITE_END();

}  // namespace
}  // namespace graft::test
