// Under Precision::fp16, each product of a linear layer rounds its factors, and a factor past the range of
// a half becomes infinite. The real cuBLAS may choose not to round, so this holds only in the emulator.
#include <doctest/doctest.h>

#include <cmath>

#include "tests/support/device_buffer.hpp"
#include "tests/support/target.hpp"

namespace graft::test {
namespace {

// With every element of the input, the weight and the output's gradient at `value`, each of the three
// products gives its square times a power of two. Returns those squares.
std::vector<float> squares(int in_width, Precision precision, float value) {
  constexpr int kRows = 2, kOutWidth = 4;
  const auto backend = make_target_backend();
  backend->reserve({.nodes = kRows, .width = in_width, .precision = precision});
  const DeviceBuffer<int32_t> count(*backend, std::vector{kRows});
  const std::vector<float> zeros(static_cast<size_t>(kOutWidth) * in_width);
  const DeviceBuffer<float> factors(*backend, std::vector(zeros.size(), value)), output(*backend, zeros),
      weight_gradient(*backend, zeros), input_gradient(*backend, zeros);
  const Linear op{.rows = {kRows, count.data()},
                  .in_width = in_width,
                  .out_width = kOutWidth,
                  .input = {factors.data()},
                  .weight = {factors.data()},
                  .output = {output.data()},
                  .precision = precision};
  backend->linear(op);
  backend->linear_backward(op, {{factors.data()}, weight_gradient.data(), input_gradient.data()});
  return {output.download()[0] / static_cast<float>(in_width), weight_gradient.download()[0] / kRows,
          input_gradient.download()[0] / kOutWidth};
}

TEST_CASE("fp16 rounds and overflows in all three products, fused or not, and fp32 does neither") {
  for (const int in_width : {16, 512}) {
    CAPTURE(in_width);
    CHECK(squares(in_width, Precision::fp16, 1 + 0x1p-12F) == std::vector(3, 1.0F));
    for (const float square : squares(in_width, Precision::fp32, 1 + 0x1p-12F)) CHECK(square > 1.0004F);
    CHECK(squares(in_width, Precision::fp16, 0x1p16F) == std::vector(3, INFINITY));
    CHECK(squares(in_width, Precision::fp32, 0x1p16F) == std::vector(3, 0x1p32F));
  }
}

}  // namespace
}  // namespace graft::test
