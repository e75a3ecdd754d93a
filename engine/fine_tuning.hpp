// What a run takes from the checkpoint that it starts from.
#pragma once

#include "engine/checkpoint.hpp"
#include "engine/parameters.hpp"

namespace graft {

// Whether the checkpoint predicts the same thing: the task, and each target's name and classes.
bool predicts_the_same(const Checkpoint& start, const Dataset& dataset);

// The checkpoint's weights, and a new last layer unless `keeps_last_layer`. Throws InputError where the
// layout is another model's.
std::vector<float> starting_weights(const Checkpoint& start, const ParameterLayout& layout,
                                    bool keeps_last_layer, uint64_t seed);

}  // namespace graft
