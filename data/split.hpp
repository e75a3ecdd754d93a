// 80/10/10 splits of a dataset's graphs.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "data/dataset.hpp"

namespace graft {

enum class SplitKind { random, scaffold };

// Throws InputError where a part would be empty. A scaffold split does not depend on the seed, and
// finds every molecule's scaffold anew, which is what `threads` is for.
Split make_split(const Dataset& dataset, SplitKind kind, uint64_t seed, int threads = 1);

}  // namespace graft
