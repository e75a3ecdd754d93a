#include "engine/fine_tuning.hpp"

#include <algorithm>

#include "data/cell_text.hpp"
#include "data/input_error.hpp"
#include "engine/model.hpp"

namespace graft {

bool predicts_the_same(const Checkpoint& start, const Dataset& dataset) {
  return start.labels.task == dataset.task &&
         std::ranges::equal(start.labels.targets, dataset.targets,
                            [](const Target& old, const Target& given) {
                              return folded(old.name) == folded(given.name) && old.classes == given.classes;
                            });
}

std::vector<float> starting_weights(const Checkpoint& start, const ParameterLayout& layout,
                                    bool keeps_last_layer, uint64_t seed) {
  const ParameterLayout old_layout = parameters_of(start.config);
  const auto is_kept = [&](const ParameterLayout::Tensor& tensor) {
    return keeps_last_layer || !tensor.name.starts_with("head2.");
  };
  const auto fits = [&](const ParameterLayout::Tensor& old, const ParameterLayout::Tensor& tensor) {
    return old.name == tensor.name && (!is_kept(tensor) || old.shape == tensor.shape);
  };
  if (!std::ranges::equal(old_layout.tensors(), layout.tensors(), fits))
    throw InputError("the checkpoint to start from is of another model");
  std::vector<float> weights = layout.initial_weights(seed);
  for (auto old = old_layout.tensors().begin(); const auto& tensor : layout.tensors()) {
    if (is_kept(tensor)) std::copy_n(&start.weights[old->offset], tensor.size, &weights[tensor.offset]);
    ++old;
  }
  return weights;
}

}  // namespace graft
