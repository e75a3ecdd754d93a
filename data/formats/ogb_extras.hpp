// What an OGB folder holds beside raw/: its splits, its molecules' names, and our exporter's settings.
// All throw InputError, naming the file.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/formats/folder.hpp"
#include "data/read_options.hpp"

namespace graft {

// From graft.json, where there is one.
struct OgbDefaults {
  bool directed = false;
  std::optional<Task> task;
  bool balances_classes = false;
};
OgbDefaults read_ogb_defaults(const Folder& root, Dataset& dataset);

// One for each folder under split/, whose numbers are below `count`. `rows` is as in GivenSplit::finish().
void read_ogb_splits(const Folder& root, int64_t count, std::span<const int64_t> rows, Dataset& dataset);

// Sets the SMILES from mapping/mol, if that has a row for each graph, and returns its label columns' names.
std::vector<std::string> read_ogb_mapping(const Folder& root, int64_t graphs, Dataset& dataset);

// For a folder without raw/: the graphs are those of the SMILES in mapping/mol.
Dataset read_ogb_molecules(const Folder& root, const ReadOptions& options);

}  // namespace graft
