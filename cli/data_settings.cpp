#include "cli/data_settings.hpp"

#include "data/read_dataset.hpp"
#include "engine/names.hpp"

namespace graft::cli {

void DataSettings::declare_graphs(Command& command) {
  command.text("DATA", path,
               "A CSV of SMILES; an OGB, TU or Geom-GCN folder; an .npz; a node table; or builtin:pattern, "
               "builtin:cluster");
  command.choice("--format", format, names_of(Format{}), "Default: recognised from the path");
  command.text("--smiles-column", smiles_column, "Default: found by its name or its contents");
  command.text("--edges", edges, "An edge list; DATA is then its table of nodes");
  command.text("--id-column", id_column, "Of a node table (default: found by its name, or the first)");
}

void DataSettings::declare(Command& command) {
  declare_graphs(command);
  command.texts("--target", targets,
                "A label column; repeat it for several (default: those that are clearly labels)");
  command.choice("--task", task, names_of(Task{}), "Default: what the labels look like");
  command.texts("--ignore", ignored, "A node table's column that is no feature; repeat it for several");
  command.choice("--direction", direction, {"directed", "undirected"},
                 "Of the edges (default: the format's custom)");
  command.text("--split-column", split_column, "A column that says train, valid or test");
  command.text("--split-file", split_file, "A table of row numbers from 0, in columns train, valid and test");
}

ReadOptions DataSettings::options(int threads) const {
  if (path.empty()) throw InputError("name a DATA file (--help lists the options)");
  return {.targets = targets,
          .task = task.empty() ? std::nullopt : std::optional(from_name<Task>(task)),
          .smiles_column = smiles_column,
          .threads = threads,
          .preferred_smiles_column = preferred_smiles_column,
          .format = format.empty() ? std::nullopt : std::optional(from_name<Format>(format)),
          .directed = direction.empty() ? std::nullopt : std::optional(direction == "directed"),
          .edges = edges,
          .id_column = id_column,
          .ignored = ignored,
          .split_column = split_column,
          .split_file = split_file,
          .trained = trained,
          .labelled = trained.has_value(),
          .molecule_features = molecule_features};
}

Dataset DataSettings::read(int threads) {
  Dataset dataset = read_dataset(path, options(threads));
  task = name_of(dataset.task);
  smiles_column = dataset.smiles_column;
  targets.clear();
  for (const Target& target : dataset.targets) targets.push_back(target.name);
  return dataset;
}

void DataSettings::make_paths_absolute() {
  for (std::string* file : {&path, &edges, &split_file}) {
    if (!file->empty() && std::filesystem::exists(*file))
      *file = std::filesystem::absolute(*file).lexically_normal();
  }
}

}  // namespace graft::cli
