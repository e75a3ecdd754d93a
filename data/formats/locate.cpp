// Which published format a path is in, by the names of its files.
#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>

#include "data/cell_text.hpp"
#include "data/formats/folder.hpp"
#include "data/formats/readers.hpp"
#include "data/input_error.hpp"

namespace graft {
namespace {

namespace fs = std::filesystem;

bool is_one_of(std::string_view key, std::initializer_list<std::string_view> keys) {
  return std::ranges::count(keys, key) > 0;
}

bool is_folder(const fs::path& path) {
  std::error_code unknown;
  return fs::is_directory(path, unknown);
}

bool has_ogb_files(const Folder& folder) {
  return folder.has("num_node_list") || folder.has("num_edge_list");
}

bool is_ogb_root(const Folder& folder) {
  return has_ogb_files(folder) || has_ogb_files(folder.subfolder("raw")) ||
         (folder.has("split") && folder.subfolder("mapping").has("mol"));
}

bool has_geom_gcn_files(const Folder& folder) { return folder.has("out1_node_feature_label"); }

// The one file of a kind, or nothing. Several are refused, since the path does not say which is meant.
std::optional<fs::path> only_file(const Folder& folder, std::string_view suffix) {
  const std::vector<fs::path> found = folder.ending_in(suffix);
  if (found.size() <= 1) return found.empty() ? std::nullopt : std::optional(found[0]);
  std::vector<std::string> names;
  names.reserve(found.size());
  for (const fs::path& file : found) names.push_back(file.filename());
  throw InputError(fmt::format("{}: it holds several datasets; give the path of one of {}",
                               folder.path().string(), listed(names)));
}

std::optional<Location> locate_files_in(const Folder& folder) {
  if (has_geom_gcn_files(folder)) return Location{Format::geom_gcn, folder.path()};
  if (const auto file = only_file(folder, "graph_indicator")) return Location{Format::tu, *file};
  if (folder.has("adj_full.npz")) return std::nullopt;
  if (const auto file = only_file(folder, ".npz")) return Location{Format::npz, *file};
  return std::nullopt;
}

// The root of which `folder` is raw/, mapping/, processed/, split/ or a folder under split/.
std::optional<Location> ogb_root_above(const fs::path& folder) {
  const fs::path above = folder_above(folder);
  const bool under_split = name_key(above) == "split";
  const std::string key = name_key(fs::absolute(folder).lexically_normal());
  if (!under_split && !is_one_of(key, {"raw", "mapping", "processed", "split"})) return std::nullopt;
  const Folder root(under_split ? folder_above(above) : above);
  return is_ogb_root(root) ? std::optional(Location{Format::ogb, root.path()}) : std::nullopt;
}

// PyTorch Geometric keeps what it downloads in raw/.
std::optional<Location> locate_folder(const fs::path& path) {
  if (auto location = ogb_root_above(path)) return location;
  const Folder folder(path);
  if (is_ogb_root(folder)) return Location{Format::ogb, path};
  if (auto location = locate_files_in(folder)) return location;
  return locate_files_in(folder.subfolder("raw"));
}

// A file's name alone is never enough, save for an npz: a table of SMILES may be called anything.
std::optional<Location> locate_file(const fs::path& path) {
  const std::string key = name_key(path);
  const fs::path above = folder_above(path);
  const bool geom_gcn_split = key.ends_with(".npz") && key.find("_split_") != std::string::npos;
  if ((key.starts_with("out1_") || geom_gcn_split) && has_geom_gcn_files(Folder(above)))
    return Location{Format::geom_gcn, above};
  const bool named_as_text = is_one_of(folded(path.extension().native()), {".csv", ".tsv", ".txt"});
  if (key.ends_with(".npz") && !named_as_text && !is_one_of(key, {"adj_full.npz", "adj_train.npz"}))
    return Location{Format::npz, path};
  if (is_one_of(key, {"edge", "edge_feat", "node_feat", "node_label", "graph_label", "num_node_list",
                      "num_edge_list", "graft.json"}) &&
      is_ogb_root(Folder(above))) {
    return locate_folder(above);
  }
  if (is_one_of(key, {"train", "valid", "test"}) && name_key(folder_above(above)) == "split")
    return ogb_root_above(above);
  for (const std::string_view part :
       {"_a", "_graph_indicator", "_graph_labels", "_graph_attributes", "_node_labels", "_node_attributes",
        "_edge_labels", "_edge_attributes"}) {
    if (!key.ends_with(part)) continue;
    const std::string indicator = key.substr(0, key.size() - part.size()) + "_graph_indicator";
    const Folder folder(above);
    const auto found = std::ranges::find(folder.entries(), indicator, name_key);
    if (found != folder.entries().end()) return Location{Format::tu, *found};
  }
  return std::nullopt;
}

// The name of a format that needs Python, if the file is of one.
std::string_view python_format(const fs::path& file) {
  const std::string key = name_key(file), ending = fs::path(key).extension();
  if (key.starts_with("ind.") &&
      is_one_of(ending, {".x", ".y", ".tx", ".ty", ".allx", ".ally", ".graph", ".index"}))
    return "Planetoid's pickles";
  if (is_one_of(key, {"adj_full.npz", "adj_train.npz", "feats.npy", "class_map.json", "role.json"}))
    return "GraphSAINT's files";
  return is_one_of(ending, {".pt", ".pth", ".pkl", ".pickle"}) ? "Python pickles" : "";
}

}  // namespace

std::optional<Location> locate(const fs::path& path) {
  if (is_folder(path)) return locate_folder(path);
  std::error_code unknown;
  return fs::is_regular_file(path, unknown) ? locate_file(path) : std::nullopt;
}

void refuse_foreign(const fs::path& path) {
  std::vector<fs::path> files{path};
  if (is_folder(path)) {
    const Folder folder(path), raw = folder.subfolder("raw");
    files = folder.entries();
    files.insert(files.end(), raw.entries().begin(), raw.entries().end());
  }
  for (const fs::path& file : files) {
    if (python_format(file).empty()) continue;
    throw InputError(
        fmt::format("{}: {} are not read; convert the dataset with scripts/export_pyg.py, and give the "
                    "folder that it writes",
                    path.string(), python_format(file)));
  }
  for (const fs::path& file : files) {
    const std::string ending = fs::path(name_key(file)).extension();
    if (!is_one_of(ending, {".zip", ".tar", ".tgz", ".7z"})) continue;
    throw InputError(fmt::format("{}: this is an archive; {} it, and give the folder or file that comes out",
                                 file.string(), ending == ".zip" ? "unzip" : "unpack"));
  }
}

}  // namespace graft
