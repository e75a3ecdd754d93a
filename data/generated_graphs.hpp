// Seeded molecule-like graphs with labels that can be learned, for checks that need no file.
#pragma once

#include <cstdint>
#include <span>

#include "data/dataset.hpp"

namespace graft {

// A graph of each size: an undirected tree with a few rings closed and random features. Graphs 2, 7, 12...
// have a hub, and graphs 3, 8, 13... a second component. A label is a function of its graph's features and
// degrees; classes are equally common. With several targets, about one label in eight is missing.
// For multiclass, `targets` is the number of classes.
Dataset generate_graphs(std::span<const int> sizes, const FeatureSchema& schema, Task task, int targets,
                        uint64_t seed);

}  // namespace graft
