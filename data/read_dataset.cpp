#include "data/read_dataset.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "data/block_models.hpp"
#include "data/cell_text.hpp"
#include "data/formats/raw_graphs.hpp"
#include "data/formats/readers.hpp"
#include "data/formats/smiles_table.hpp"
#include "data/input_error.hpp"
#include "data/number_text.hpp"
#include "data/tables/graph_tables.hpp"

namespace graft {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kBuiltinPrefix = "builtin:";

std::string_view description_of(Format format) {
  switch (format) {
    case Format::smiles:
      return "a table of SMILES";
    case Format::ogb:
      return "an OGB folder (raw/num-node-list.csv and others)";
    case Format::tu:
      return "a TU folder (NAME_graph_indicator.txt and others)";
    case Format::npz:
      return "an npz file";
    case Format::geom_gcn:
      return "a Geom-GCN folder (out1_node_feature_label.txt and others)";
    case Format::node_table:
      return "a node table with its edge list";
    case Format::edge_list:
      return "an edge list";
    case Format::builtin:
      break;
  }
  return "a built-in dataset (builtin:NAME)";
}

bool is_builtin(const fs::path& path) { return path.native().starts_with(kBuiltinPrefix); }

// What the reader of one of the published formats takes.
fs::path root_of(const fs::path& path, Format format) {
  const std::optional<Location> location = locate(path);
  if (location && location->format == format) return location->root;
  if (std::error_code unknown; format == Format::npz && !fs::is_directory(path, unknown)) return path;
  throw InputError(fmt::format("{}: this is not {}; check the path, or leave out --format", path.string(),
                               description_of(format)));
}

void check_options(const fs::path& path, Format format, const ReadOptions& options) {
  const auto refuse_if = [&](bool given, std::string_view option) {
    if (!given) return;
    throw InputError(fmt::format("{}: {} means nothing to {}; leave it out", path.string(), option,
                                 description_of(format)));
  };
  if (format != Format::smiles && options.molecule_features != MoleculeFeatures::ogb) {
    throw InputError(fmt::format(
        "{}: GROVER and CoMPT make their features from a table of SMILES, and this is {}{}", path.string(),
        description_of(format), format == Format::ogb ? "; if it has mapping/mol.csv.gz, give that" : ""));
  }
  refuse_if(format != Format::smiles && format != Format::ogb && !options.smiles_column.empty(),
            "--smiles-column");
  refuse_if((format == Format::smiles || format == Format::builtin) && options.directed == true,
            "--direction");
  if (options.trained && options.labelled && options.directed &&
      *options.directed != options.trained->space.directed) {
    throw InputError(fmt::format("{}: the model was trained on {} edges; leave out --direction",
                                 path.string(), *options.directed ? "undirected" : "directed"));
  }
  if (format == Format::node_table) return;
  refuse_if(!options.edges.empty(), "--edges");
  refuse_if(!options.id_column.empty(), "--id-column");
  refuse_if(!options.ignored.empty(), "--ignore");
  refuse_if(format != Format::smiles && !options.split_column.empty(), "--split-column");
}

Dataset read_builtin(std::string_view name, const ReadOptions& options) {
  Dataset dataset = builtin_dataset(name, options.threads);
  if (options.trained) {
    const std::vector<std::string>& values = dataset.features.node_categories.at(0).values;
    const auto codes_otherwise = [&](const Category& known) { return known.values != values; };
    if (options.trained->schema != dataset.graphs.schema() ||
        std::ranges::any_of(options.trained->space.node_categories, codes_otherwise))
      refuse_for_model(*options.trained,
                       fmt::format("one node feature with the values 0 to {}", values.back()));
    dataset.features = options.trained->space;
  }
  if (!options.reads_labels()) return dataset;
  if (options.task.value_or(dataset.task) != dataset.task)
    throw InputError(fmt::format("its task is {}; leave out --task", to_string(dataset.task)));
  for (const std::string& target : options.targets) {
    if (folded(target) != folded(dataset.targets[0].name))
      throw InputError(
          fmt::format("no target {}; the target is {}", in_quotes(target), dataset.targets[0].name));
  }
  return dataset;
}

// Beside two or more classes of nodes, these are how files say that a label is missing.
void drop_unlabelled_markers(Dataset& dataset) {
  if (dataset.level == Level::graph || dataset.task != Task::multiclass || dataset.targets.empty()) return;
  std::vector<std::string>& classes = dataset.targets[0].classes;
  const auto marker = std::ranges::find_if(
      classes, [](const std::string& name) { return name == "?" || whole_number(name) == -1; });
  if (classes.size() < 3 || marker != classes.begin()) return;
  for (double& label : dataset.labels) label = label == 0 ? NAN : label - 1;
  dataset.notes.push_back(fmt::format(
      "the label {} is taken for a missing one, which leaves {} without", *marker,
      counted(std::ranges::count_if(dataset.labels, [](double label) { return std::isnan(label); }),
              "node")));
  classes.erase(marker);
}

Dataset read_as(Format format, const fs::path& path, const ReadOptions& options) {
  switch (format) {
    case Format::smiles:
      return read_smiles_table(path, options);
    case Format::ogb:
      return read_ogb(root_of(path, format), options);
    case Format::tu:
      return read_tu(root_of(path, format), options);
    case Format::npz:
      return read_npz(root_of(path, format), options);
    case Format::geom_gcn:
      return read_geom_gcn(root_of(path, format), options);
    case Format::node_table:
      return read_node_table(path, options);
    case Format::edge_list:
      return read_bare_edges(path, options);
    case Format::builtin:
      break;
  }
  const std::string name = path.native().substr(is_builtin(path) ? kBuiltinPrefix.size() : 0);
  return naming_file(path, [&] { return read_builtin(name, options); });
}

}  // namespace

Format format_of(const fs::path& path, const ReadOptions& options) {
  if (options.format) return *options.format;
  std::error_code unknown;
  if (!fs::exists(path, unknown)) {
    if (is_builtin(path)) return Format::builtin;
    return Format::smiles;  // whose reader says why the path cannot be opened
  }
  if (!options.edges.empty()) return Format::node_table;
  if (const std::optional<Location> location = locate(path)) return location->format;
  const bool is_folder = fs::is_directory(path, unknown);
  if (fs::is_regular_file(path, unknown)) refuse_foreign(path);
  if (const std::optional<Format> format = table_format(path, options)) return *format;
  if (!is_folder) return Format::smiles;
  refuse_foreign(path);
  throw InputError(fmt::format(
      "{}: this is not {}, {} or {}, and holds neither {} nor {}; give the file or folder of one dataset",
      path.string(), description_of(Format::ogb), description_of(Format::tu),
      description_of(Format::geom_gcn), description_of(Format::npz), description_of(Format::node_table)));
}

Dataset read_dataset(const fs::path& path, const ReadOptions& options) {
  const Format format = format_of(path, options);
  if (std::error_code cause; format != Format::builtin && !fs::exists(fs::status(path, cause)))
    throw InputError(fmt::format("{}: {}", path.string(), cause.message()));
  check_options(path, format, options);
  Dataset dataset = read_as(format, path, options);
  dataset.format = format;
  if (!options.reads_labels()) return dataset;
  if (dataset.targets.empty() && !options.targets.empty()) {
    throw InputError(fmt::format("{}: it has no labels, and so no target {}", path.string(),
                                 in_quotes(options.targets[0])));
  }
  drop_unlabelled_markers(dataset);
  if (!options.split_file.empty()) apply_split_file(options.split_file, dataset);
  return dataset;
}

}  // namespace graft
