#include "data/formats/ogb_extras.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "data/cell_text.hpp"
#include "data/csv.hpp"
#include "data/formats/given_split.hpp"
#include "data/formats/number_file.hpp"
#include "data/formats/smiles_table.hpp"
#include "data/input_error.hpp"

namespace graft {
namespace {

namespace fs = std::filesystem;

Split read_split(const Folder& folder, int64_t count, std::span<const int64_t> rows, Dataset& dataset) {
  std::array<std::string_view, GivenSplit::kParts> keys{"train", "valid", "test"};
  for (const std::string_view other : {"val", "validation"}) {
    if (!folder.has(keys[1]) && folder.has(other)) keys[1] = other;
  }
  GivenSplit split(count);
  for (int part = 0; part < GivenSplit::kParts; ++part) {
    for (NumberFile file(folder.take(keys[part], dataset), dataset.notes); file.next();) {
      file.require_width(1);
      const int64_t number = file.whole(0);
      if (number < 0 || number >= count)
        file.refuse_line(fmt::format("has {}, but the examples are numbered 0 to {}", number, count - 1));
      if (!split.add(part, number))
        file.refuse_line(fmt::format("has {}, which is also in another part of the split", number));
    }
  }
  return split.finish(rows);
}

struct Mapping {
  std::vector<std::string> label_names, smiles;
};

// The header is the first line that names a column of SMILES.
Mapping read_mapping(const fs::path& path, int64_t graphs) {
  Mapping mapping;
  std::optional<CsvParser> parser;
  size_t smiles_column = 0;
  for (LineReader lines(path); const std::optional<Line> line = lines.next();) {
    if (parser) {
      std::optional<Row> row = parser->feed(*line);
      if (!row || row->filled_cells() == 0) continue;
      row->cells.resize(smiles_column + 1);
      mapping.smiles.push_back(std::move(row->cells.back()));
      if (std::ssize(mapping.smiles) > graphs) break;
      continue;
    }
    for (const char separator : {',', ';', '\t'}) {
      const std::vector<std::string> names = CsvParser(separator).feed(*line).value_or(Row{}).cells;
      smiles_column = std::ranges::find(names, "smiles", folded) - names.begin();
      if (smiles_column == names.size()) continue;
      for (const std::string& name : names) {
        if (!name.empty() && is_utf8(name) && folded(name) != "smiles" && folded(name) != "mol id")
          mapping.label_names.push_back(name);
      }
      parser.emplace(separator);
      break;
    }
  }
  return mapping;
}

}  // namespace

void read_ogb_splits(const Folder& root, int64_t count, std::span<const int64_t> rows, Dataset& dataset) {
  const Folder splits = root.subfolder("split");
  std::vector<Folder> folders;
  if (splits.has("train")) folders.push_back(splits);
  for (const fs::path& entry : splits.entries()) {
    if (std::error_code unknown; fs::is_directory(entry, unknown)) folders.emplace_back(entry);
  }
  for (const Folder& folder : folders) {
    if (folder.has("train") || folder.has("test")) {
      dataset.given_splits.push_back(read_split(folder, count, rows, dataset));
    } else {
      dataset.notes.push_back(
          fmt::format("split/{} is not used, as it has no text files train, valid and test",
                      folder.path().filename().string()));
    }
  }
}

std::vector<std::string> read_ogb_mapping(const Folder& root, int64_t graphs, Dataset& dataset) {
  const Folder folder = root.subfolder("mapping");
  if (!folder.has("mol")) return {};
  const fs::path path = folder.take("mol", dataset);
  Mapping mapping = naming_file(path, [&] { return read_mapping(path, graphs); });
  if (std::ssize(mapping.smiles) != graphs) {
    dataset.notes.push_back(fmt::format("mapping/{} is not used, as it does not give a SMILES for each of {}",
                                        path.filename().string(), counted(graphs, "graph")));
    return {};
  }
  dataset.written_smiles = mapping.smiles;
  dataset.smiles = std::move(mapping.smiles);
  return std::move(mapping.label_names);
}

Dataset read_ogb_molecules(const Folder& root, const ReadOptions& options) {
  Dataset choice;
  const fs::path path = root.subfolder("mapping").take("mol", choice);
  Dataset dataset = read_smiles_table(path, options);
  dataset.format = Format::ogb;
  dataset.notes.insert(dataset.notes.end(), choice.notes.begin(), choice.notes.end());
  dataset.notes.push_back("there is no raw/, so the graphs come from the SMILES in mapping/" +
                          path.filename().string());

  std::vector<int64_t> rows;
  size_t skipped = 0;
  for (const int64_t line : dataset.lines) {
    while (skipped < dataset.skipped.size() && dataset.skipped[skipped].line < line) ++skipped;
    rows.push_back(static_cast<int64_t>(rows.size() + skipped));
    dataset.ids.add(std::to_string(rows.back()));
  }
  if (options.reads_labels())
    read_ogb_splits(root, std::ssize(rows) + std::ssize(dataset.skipped), rows, dataset);
  return dataset;
}

}  // namespace graft
