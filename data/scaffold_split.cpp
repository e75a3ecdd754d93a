#include "data/scaffold_split.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "data/cell_text.hpp"
#include "data/input_error.hpp"
#include "data/molecules.hpp"
#include "data/parallel_for.hpp"

namespace graft {
namespace {

// OGB takes a scaffold from the SMILES as written. Using a molecule's first spelling for all of its rows
// does the same and keeps them together.
std::vector<std::string> find_scaffolds(const Dataset& dataset, int threads) {
  std::unordered_map<std::string_view, int> first_graph;
  const int count = dataset.graphs.size();
  for (int graph = 0; graph < count; ++graph) first_graph.emplace(dataset.smiles[graph], graph);
  std::vector<std::string> scaffolds(count);
  parallel_for(count, threads, [&](int graph) {
    const std::string& smiles = dataset.written_smiles.at(first_graph.at(dataset.smiles[graph]));
    // Those beside OGB's graphs have not been parsed yet.
    const std::string problem = dataset.lines.empty() ? parse_molecule(smiles).problem : "";
    if (!problem.empty()) throw InputError(fmt::format("graph {} has no scaffold: {}", graph, problem));
    scaffolds[graph] = scaffold_of(smiles);
  });
  return scaffolds;
}

// Largest first and, among equals, the one that starts later: OGB's order.
std::vector<std::vector<int>> group_by(const std::vector<std::string>& scaffolds) {
  std::map<std::string_view, std::vector<int>> members;
  for (int graph = 0; graph < std::ssize(scaffolds); ++graph) members[scaffolds[graph]].push_back(graph);
  std::vector<std::vector<int>> groups;
  groups.reserve(members.size());
  for (auto& entry : members) groups.push_back(std::move(entry.second));
  std::ranges::sort(groups, std::greater(),
                    [](const auto& group) { return std::pair(group.size(), group[0]); });
  return groups;
}

}  // namespace

Split scaffold_split(const Dataset& dataset, const HeldOut& ratios, int threads) {
  if (dataset.smiles.empty()) throw InputError("only molecules have scaffolds; use --split random");
  const size_t total = dataset.smiles.size();
  const auto groups = group_by(find_scaffolds(dataset, threads));
  const auto within = [&](size_t count, double share) {
    return static_cast<double>(count) <= share * static_cast<double>(total) + kShareRounding;
  };
  const double train_share = 1 - ratios.valid - ratios.test;
  Split split;
  for (const std::vector<int>& group : groups) {
    const size_t with_train = split.train.size() + group.size(), with_valid = with_train + split.valid.size();
    auto& held_out = within(with_valid, 1 - ratios.test) ? split.valid : split.test;
    auto& part = within(with_train, train_share) ? split.train : held_out;
    part.insert(part.end(), group.begin(), group.end());
  }
  const std::string sizes = fmt::format("{} training, {} validation and {} test molecules",
                                        split.train.size(), split.valid.size(), split.test.size());
  if (split.train.empty() || split.valid.empty() || split.test.empty()) {
    throw InputError(fmt::format("with {}, a scaffold split gives {}; use --split random",
                                 counted(std::ssize(groups), "scaffold"), sizes));
  }
  if (within(split.train.size() + 1, train_share * 7 / 8)) {
    split.notes.push_back(fmt::format("large scaffold groups make the split uneven: {}", sizes));
  }
  return split;
}

}  // namespace graft
