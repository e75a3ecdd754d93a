// A run's split.csv.
#pragma once

#include <filesystem>

#include "data/dataset.hpp"

namespace graft::cli {

inline constexpr const char* kSplitFile = "split.csv";

std::string split_text(const Dataset& dataset, const Split& split);

// The validation and test examples that are in the training part of a folder's split.csv: molecules by their
// SMILES, and others by their id if there are as many. 0 where it has no such file.
int64_t held_out_but_trained_by(const std::filesystem::path& folder, const Dataset& dataset,
                                const Split& split);

}  // namespace graft::cli
