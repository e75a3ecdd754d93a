#pragma once

#include "data/split.hpp"

namespace graft {

// OGB's procedure; the parts are not sorted. Throws InputError where one would be empty.
Split scaffold_split(const Dataset& dataset, const HeldOut& ratios, int threads);

}  // namespace graft
