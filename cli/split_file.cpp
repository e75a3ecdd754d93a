#include "cli/split_file.hpp"

#include <fstream>
#include <sstream>
#include <unordered_set>

#include "data/csv.hpp"

namespace graft::cli {

std::string split_text(const Dataset& dataset, const Split& split) {
  std::vector<const char*> parts(dataset.examples(), "unused");
  for (const int example : split.train) parts[example] = "train";
  for (const int example : split.valid) parts[example] = "valid";
  for (const int example : split.test) parts[example] = "test";
  const bool molecules = dataset.is_of_smiles();
  std::string text = molecules                      ? "line,part,smiles\n"
                     : dataset.level == Level::node ? "node,part\n"
                                                    : "graph,part\n";
  for (int example = 0; example < dataset.examples(); ++example) {
    std::vector<std::string> cells{
        molecules ? std::to_string(dataset.lines[example]) : dataset.id_of(example), parts[example]};
    if (molecules) cells.push_back(dataset.smiles[example]);
    text += csv_line(cells);
  }
  return text;
}

int64_t held_out_but_trained_by(const std::filesystem::path& folder, const Dataset& dataset,
                                const Split& split) {
  std::ifstream theirs(folder / kSplitFile);
  std::istringstream ours(split_text(dataset, split));
  std::string their_header, header;
  if (!std::getline(theirs, their_header) || !std::getline(ours, header) || header != their_header) return 0;
  const bool molecules = header.ends_with("smiles");
  // The part follows a line number in a row of molecules, and otherwise ends the row.
  const auto part_and_key = [&](const std::string& row) {
    const size_t cut = std::min(row.rfind(','), row.size() - 1), start = row.find(',') + 1;
    return molecules ? std::pair(row.substr(start, cut - start), row.substr(cut))
                     : std::pair(row.substr(cut + 1), row.substr(0, cut));
  };
  std::unordered_set<std::string> trained;
  int64_t rows = 0, seen = 0;
  for (std::string row; std::getline(theirs, row);) {
    if (row.empty()) continue;
    ++rows;
    if (auto [part, key] = part_and_key(row); part == "train") trained.insert(key);
  }
  for (std::string row; std::getline(ours, row);) {
    if (row.empty()) continue;
    const auto [part, key] = part_and_key(row);
    seen += (part == "valid" || part == "test") && trained.contains(key);
  }
  return molecules || rows == dataset.examples() ? seen : 0;
}

}  // namespace graft::cli
