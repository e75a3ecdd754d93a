// Datasets from a caller's arrays, cleaned and coded as a file's would be. Throws InputError, naming the
// place.
#pragma once

#include "data/read_options.hpp"
#include "graft/dataset.hpp"

namespace graft::engine {

// Here the options' targets name the columns of labels.
graft::Dataset dataset_of(const std::vector<Graph>& graphs, const ReadOptions& options);
graft::Dataset dataset_of(const std::vector<Molecule>& molecules, const ReadOptions& options, bool skips);

}  // namespace graft::engine
