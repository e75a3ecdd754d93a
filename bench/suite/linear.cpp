// A linear layer with its bias, over a batch's nodes.
#include <cmath>

#include "bench/suite/formula.hpp"
#include "bench/suite/placed_sample.hpp"

namespace graft::bench {
namespace {

void run(Backend& backend, const Sample& sample, int in_width, int out_width, Precision precision,
         const Measure& measure) {
  const int64_t weights = int64_t{in_width} * out_width;
  const PlacedSample placed(
      backend, sample, parse_architecture("attn=none"),
      {.width = std::max(in_width, out_width), .table_size = weights, .precision = precision});
  Arrays arrays(backend);
  Operand &input = placed.matrix(arrays, in_width), &output = placed.matrix(arrays, out_width);
  Operand& weight = arrays.parameter(weights, 1 / std::sqrt(static_cast<float>(in_width)));
  Operand& bias = arrays.parameter(out_width, weight.bound);
  const Linear op{.rows = placed.view().graphs.nodes,
                  .in_width = in_width,
                  .out_width = out_width,
                  .input = {input.values},
                  .weight = {weight.values},
                  .epilogue = {.bias = {bias.values}},
                  .output = {output.values},
                  .precision = precision};
  const LinearGradients gradients{
      {.output = output.gradient, .bias = bias.gradient}, weight.gradient, input.gradient};
  const auto evaluate = [&](int row, std::span<double> sums) {
    for (int column = 0; column < out_width; ++column) {
      sums[column] = bias[column];
      for (int64_t k = 0; k < in_width; ++k)
        sums[column] += input[int64_t{row} * in_width + k] * weight[int64_t{column} * in_width + k];
    }
  };
  const double row_flops = 2 * static_cast<double>(weights), flops = row_flops * placed.nodes();
  const Formula formula{
      arrays,  {&input, &weight, &bias}, output, out_width, rows_to_check(placed.nodes(), row_flops, 0),
      evaluate};
  const auto bytes = [&](int64_t floats) { return 4 * static_cast<double>(floats); };
  measure({"forward",
           kOurs,
           {bytes(input.size + weights + output.size), flops},
           [&] { backend.linear(op); },
           std::bind_front(&Formula::output_error, &formula),
           precision});
  measure({"backward",
           kOurs,
           {bytes(2 * input.size + 3 * weights + output.size), 2 * flops},
           [&] { backend.linear_backward(op, gradients); },
           std::bind_front(&Formula::gradient_error, &formula),
           precision});
}

}  // namespace

Case linear_case(const Sample& sample, int in_width, int out_width, Precision precision) {
  return {"linear",
          &sample,
          {{"in_width", in_width}, {"out_width", out_width}},
          {"forward", "backward"},
          [=, &sample](Backend& backend, const Measure& measure) {
            run(backend, sample, in_width, out_width, precision, measure);
          }};
}

}  // namespace graft::bench
