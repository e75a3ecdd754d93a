// What a split's parts hold, looked at before anything is trained on them.
#pragma once

#include "data/split.hpp"

namespace graft {

// Notes the classes that a part lacks, and the molecules that are in two parts. Throws InputError where a
// part is empty, or no target has two classes in training. For a random or scaffold split of SMILES, the last
// is only noted, as scripts rely on its being trained.
void check_parts(const Dataset& dataset, SplitKind kind, Split& split);

}  // namespace graft
