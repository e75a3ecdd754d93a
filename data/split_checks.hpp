// What a split's parts hold, looked at before anything is trained on them.
#pragma once

#include "data/dataset.hpp"

namespace graft {

// Notes the classes that a part lacks, and the molecules that are in two parts. Throws InputError where a
// part is empty, or no target has two classes in training.
void check_parts(const Dataset& dataset, Split& split);

}  // namespace graft
