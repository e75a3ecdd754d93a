// PATTERN and CLUSTER, the stochastic block models of Dwivedi et al., "Benchmarking Graph Neural Networks".
// Their authors set no seed, so these graphs follow the published distribution and are not the published
// files.
#pragma once

#include <string_view>

#include "data/dataset.hpp"

namespace graft {

inline constexpr int kMinBuiltinGraphs = 14;
inline constexpr int kMaxBuiltinGraphs = 50'000;

// `name` is pattern or cluster, in any letter case. A suffix, as in cluster:600, sets the number of graphs
// and keeps the proportions of the parts. The result is the same on every platform and for any `threads`.
// Throws InputError for another name, or a number out of range.
Dataset builtin_dataset(std::string_view name, int threads);

}  // namespace graft
