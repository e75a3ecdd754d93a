#include "data/tables/table_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "data/cell_text.hpp"
#include "data/input_error.hpp"
#include "data/limits.hpp"
#include "data/molecules.hpp"
#include "data/number_text.hpp"
#include "data/table_layout.hpp"
#include "data/tables/edge_lines.hpp"
#include "data/tables/graph_tables.hpp"

namespace graft {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

// Folded, and without .gz.
fs::path plain_name(const fs::path& path) {
  const fs::path name = folded(path.filename().string());
  return name.extension() == ".gz" ? name.stem() : name;
}

// Such as nodes.csv, Nodes_2024.tsv or cora_nodes.txt.
bool is_text_named(const fs::path& path, const std::string& word) {
  constexpr std::array<std::string_view, 6> kExtensions{"", ".csv", ".tsv", ".txt", ".tab", ".dat"};
  const fs::path name = plain_name(path);
  const std::string stem = name.stem();
  if (name.string().starts_with('.')) return false;
  if (name.extension() == "." + word) return true;
  return std::ranges::count(kExtensions, name.extension().string()) > 0 &&
         (stem.starts_with(word) || stem.ends_with(word));
}

bool is_named_for_nodes(const fs::path& path) { return is_linqs_table(path) || is_text_named(path, "nodes"); }

bool is_named_for_edges(const fs::path& path) {
  const fs::path name = plain_name(path);
  if (name.extension() == ".cites" || name.extension() == ".el") return !name.string().starts_with('.');
  return is_text_named(path, "edges") || is_text_named(path, "edgelist") || is_text_named(path, "edge list");
}

Paths files_in(const fs::path& folder, bool (*wanted)(const fs::path&)) {
  Paths files;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder.empty() ? "." : folder, unreadable)) {
    if (!entry.is_directory(unreadable) && wanted(entry.path()))
      files.push_back(folder / entry.path().filename());
  }
  std::ranges::sort(files);
  return files;
}

// Among several edge lists, the one whose name differs only in saying so.
Paths siblings_of(const fs::path& table) {
  Paths files = files_in(table.parent_path(), is_named_for_edges);
  std::erase(files, table);
  std::string stem = plain_name(table).stem();
  if (const size_t at = stem.find("nodes"); at != std::string::npos) stem.replace(at, 5, "edges");
  const auto differs = [&](const fs::path& file) { return plain_name(file).stem() != stem; };
  if (!std::ranges::all_of(files, differs)) std::erase_if(files, differs);
  return files;
}

fs::path only_one(const Paths& files, std::string_view what, std::string_view way_out) {
  if (files.size() == 1) return files[0];
  std::vector<std::string> names;
  for (const fs::path& file : files) names.push_back(file.filename());
  if (names.empty()) throw InputError(fmt::format("no {} was found; {}", what, way_out));
  throw InputError(fmt::format("the {} could be any of {}; {}", what, listed(names), way_out));
}

// Also where it is unclear which column holds them: the reader of molecules has the message for that.
bool holds_molecules(const fs::path& path, const ReadOptions& options) {
  LineReader reader(path);
  const std::vector<Line> lines = read_first_lines(reader);
  if (!rdkit_version()) {
    return std::ranges::any_of(
        lines, [](const Line& line) { return folded(line.text).find("smiles") != std::string::npos; });
  }
  try {
    find_layout(lines, {.preferred = options.preferred_smiles_column});
    return true;
  } catch (const InputError&) {
    constexpr size_t kLongestCode = 2;  // ids such as B or CO are valid SMILES
    const Reading reading = best_reading(lines, true, [](Reading&) {});
    const auto has_molecule = [](const Row& row) {
      return std::ranges::any_of(row.cells, [](const std::string& cell) {
        return cell.size() > kLongestCode && !plain_number(cell) && looks_like_smiles(cell);
      });
    };
    return 2 * std::ranges::count_if(reading.rows, has_molecule) >= std::ssize(reading.rows);
  }
}

bool holds_edges(const fs::path& path) {
  const EdgeLines lines(path, {});
  const EdgeForm& form = lines.form();
  if (form.edges == 0) return false;
  if (form.named_columns > 0 || is_named_for_edges(path)) return true;
  if (!form.numbered) return false;
  const auto cells_of = [&](size_t index) {
    EdgeCells splitter(form.separator);
    const auto cells = splitter.split(lines.first_lines()[index].text, 0);
    return cells ? std::vector<std::string>(cells->begin(), cells->end()) : std::vector<std::string>();
  };
  // Under a header that names no ends, more than two columns are more likely a table of something else.
  const std::vector<std::string> first = cells_of(form.headings);
  const bool has_header = form.headings > 0 && cells_of(form.headings - 1).size() == first.size();
  return first.size() <= (has_header ? form.target + 1 : kMostUnnamedEdgeColumns) &&
         std::ranges::all_of(first, [](const std::string& cell) { return read_number(cell).is_number(); });
}

}  // namespace

bool is_linqs_table(const fs::path& path) {
  return plain_name(path).extension() == ".content" && !path.filename().string().starts_with('.');
}

TableFiles find_table_files(const fs::path& path, const ReadOptions& options) {
  TableFiles files{path, options.edges};
  if (std::error_code unknown; fs::is_directory(path, unknown)) {
    files.nodes = only_one(files_in(path, is_named_for_nodes), "node table",
                           "give its path, and the edge list's with --edges");
  }
  if (files.edges.empty())
    files.edges = only_one(siblings_of(files.nodes), "edge list", "name it with --edges");
  return files;
}

std::optional<Format> table_format(const fs::path& path, const ReadOptions& options) {
  if (!options.edges.empty()) return Format::node_table;
  std::error_code unknown;
  if (fs::is_directory(path, unknown))
    return files_in(path, is_named_for_nodes).empty() ? std::nullopt : std::optional(Format::node_table);
  if (!fs::is_regular_file(path, unknown) || !options.smiles_column.empty()) return std::nullopt;
  return naming_file(path, [&]() -> std::optional<Format> {
    const bool nodes = is_named_for_nodes(path) || !options.id_column.empty();
    if ((!nodes && !holds_edges(path)) || holds_molecules(path, options)) return std::nullopt;
    return nodes ? Format::node_table : Format::edge_list;
  });
}

}  // namespace graft
