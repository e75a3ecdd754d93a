#include "engine/parameters.hpp"

#include <cmath>
#include <functional>
#include <numeric>

#include "data/random.hpp"

namespace graft {
namespace {

double draw(const Start& start, Random& random) {
  switch (start.kind) {
    case Start::Kind::uniform:
      return start.scale * (2 * random.uniform() - 1);
    case Start::Kind::normal:
      return start.scale * random.normal();
    default:
      return start.scale;
  }
}

}  // namespace

Start Start::linear(int inputs) { return {Kind::uniform, 1 / std::sqrt(inputs)}; }

Start Start::glorot(int inputs, int outputs) { return {Kind::uniform, std::sqrt(6.0 / (inputs + outputs))}; }

Start Start::normal_glorot(int inputs, int outputs) {
  return {Kind::normal, std::sqrt(2.0 / (inputs + outputs))};
}

Parameter ParameterLayout::add(std::string name, std::vector<int64_t> shape, Start start) {
  const int64_t offset = size(),
                count = std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
  tensors_.push_back({std::move(name), std::move(shape), offset, count, start, false, stage_});
  return {offset};
}

Parameter ParameterLayout::add_transposed(std::string name, int64_t rows, int64_t columns, Start start) {
  const Parameter parameter = add(std::move(name), {rows, columns}, start);
  tensors_.back().transposed = true;
  return parameter;
}

void ParameterLayout::mark_layerwise(Parameter first) {
  for (auto tensor = tensors_.rbegin(); tensor != tensors_.rend() && tensor->offset >= first.offset; ++tensor)
    tensor->layerwise = true;
}

std::vector<float> ParameterLayout::initial_weights(uint64_t seed) const {
  Random random(seed, Purpose::weights);
  std::vector<float> weights;
  weights.reserve(size());
  for (const Tensor& tensor : tensors_) {
    for (int64_t i = 0; i < tensor.size; ++i)
      weights.push_back(static_cast<float>(draw(tensor.start, random)));
  }
  return weights;
}

}  // namespace graft
