#include "options/data_settings.hpp"

#include "data/read_dataset.hpp"
#include "engine/checkpoint.hpp"
#include "engine/names.hpp"

namespace graft {

void DataSettings::declare_path(Command& command) {
  command.text("DATA", path,
               "A CSV of SMILES; an OGB, TU or Geom-GCN folder; an .npz; a node table; or builtin:pattern, "
               "builtin:cluster");
}

void DataSettings::declare_graphs(Command& command) {
  command.choice("--format", format, names_of(Format{}), "Default: recognised from the path");
  command.text("--smiles-column", smiles_column, "Default: found by its name or its contents");
  command.text("--edges", edges, "An edge list; DATA is then its table of nodes (default: none)");
  command.text("--id-column", id_column, "Of a node table (default: found by its name, or the first)");
}

void DataSettings::declare(Command& command) {
  declare_path(command);
  declare_graphs(command);
  declare_labels(command);
  declare_columns(command);
}

void DataSettings::declare_labels(Command& command) {
  command.texts("--target", targets,
                "A label column; repeat it for several (default: those that are clearly labels)");
  command.choice("--task", task, names_of(Task{}), "Default: what the labels look like");
  command.choice("--direction", direction, {"directed", "undirected"},
                 "Of the edges (default: the format's custom)");
}

void DataSettings::declare_columns(Command& command) {
  command.texts("--ignore", ignored,
                "A node table's column that is no feature; repeat it for several (default: none)");
  command.text("--split-column", split_column, "A column that says train, valid or test (default: none)");
  command.text("--split-file", split_file,
               "A table of row numbers from 0, in columns train, valid and test (default: none)");
}

void DataSettings::read_as_for(const Checkpoint& model) {
  trained = {model.config.schema, model.features};
  molecule_features = features_of(model.config.backbone);
  if (preferred_smiles_column.empty()) preferred_smiles_column = model.smiles_column;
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

}  // namespace graft
