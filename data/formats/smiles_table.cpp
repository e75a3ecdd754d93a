#include "data/formats/smiles_table.hpp"

#include <utility>

#include "data/formats/raw_graphs.hpp"
#include "data/input_error.hpp"
#include "data/molecule_rows.hpp"
#include "data/molecule_table.hpp"

namespace graft {
namespace {

Dataset read_unlabelled(const std::filesystem::path& path, const ReadOptions& options) {
  MoleculeRows rows(path, {options.smiles_column, options.preferred_smiles_column}, options.molecule_features,
                    options.threads);
  Dataset dataset{.graphs = GraphSet(molecule_schema(options.molecule_features))};
  for (auto chunk = rows.next_chunk(); !chunk.empty(); chunk = rows.next_chunk()) {
    for (auto& [row, molecule] : chunk) {
      if (molecule.problem.empty()) {
        add_molecule(std::move(molecule), row.line, row.cells[rows.layout().smiles_column], dataset);
      } else if (row.filled_cells() > 0) {
        dataset.skipped.push_back({row.line, std::move(molecule.problem)});
      }
    }
  }
  if (dataset.graphs.size() == 0) throw InputError("no row has a molecule that can be used");
  dataset.notes = rows.notes();
  return dataset;
}

}  // namespace

void check_takes_molecules(const TrainedFeatures& trained, MoleculeFeatures features) {
  if (trained.schema != molecule_schema(features) || !trained.space.node_categories.empty())
    refuse_for_model(trained, "molecules");
}

Dataset read_smiles_table(const std::filesystem::path& path, const ReadOptions& options) {
  if (options.trained)
    naming_file(path, [&] { check_takes_molecules(*options.trained, options.molecule_features); });
  Dataset dataset = options.reads_labels()
                        ? read_molecules(path, options)
                        : naming_file(path, [&] { return read_unlabelled(path, options); });
  if (options.trained) dataset.features = options.trained->space;
  dataset.files = {path};
  return dataset;
}

}  // namespace graft
