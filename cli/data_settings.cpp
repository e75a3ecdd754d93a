#include "cli/data_settings.hpp"

#include "data/molecule_table.hpp"
#include "engine/names.hpp"

namespace graft::cli {

void DataSettings::declare(Command& command) {
  command.text("DATA", path, "A CSV of SMILES and labels, plain or gzipped");
  command.texts("--target", targets,
                "A label column; repeat it for several (default: those that are clearly labels)");
  command.choice("--task", task, names_of(Task{}), "Default: what the labels look like");
  command.text("--smiles-column", smiles_column, "Default: found by its name or its contents");
}

Dataset DataSettings::read(int threads) {
  if (path.empty()) throw InputError("name a DATA file (--help lists the options)");
  Dataset dataset =
      read_molecules(path, {targets, task.empty() ? std::nullopt : std::optional(from_name<Task>(task)),
                            smiles_column, threads, preferred_smiles_column});
  task = name_of(dataset.task);
  smiles_column = dataset.smiles_column;
  targets.clear();
  for (const Target& target : dataset.targets) targets.push_back(target.name);
  return dataset;
}

}  // namespace graft::cli
