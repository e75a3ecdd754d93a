#include "data/split.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "data/cell_text.hpp"
#include "data/input_error.hpp"
#include "data/molecules.hpp"
#include "data/parallel_for.hpp"
#include "data/random.hpp"

namespace graft {
namespace {

Split random_split(int graphs, uint64_t seed) {
  std::vector<int> order(graphs);
  std::iota(order.begin(), order.end(), 0);
  Random(seed, Purpose::split).shuffle(order);
  const int held_out = std::max(1, (graphs + 4) / 10);
  const auto test = order.end() - held_out, valid = test - held_out;
  return {.train = {order.begin(), valid}, .valid = {valid, test}, .test = {test, order.end()}};
}

// OGB takes a scaffold from the SMILES as written. Using a molecule's first spelling for all of its rows
// does the same and keeps them together.
std::vector<std::string> find_scaffolds(const Dataset& dataset, int threads) {
  std::unordered_map<std::string_view, int> first_graph;
  const int count = dataset.graphs.size();
  for (int graph = 0; graph < count; ++graph) first_graph.emplace(dataset.smiles[graph], graph);
  std::vector<std::string> scaffolds(count);
  parallel_for(count, threads, [&](int graph) {
    scaffolds[graph] = scaffold_of(dataset.written_smiles.at(first_graph.at(dataset.smiles[graph])));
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

Split scaffold_split(const Dataset& dataset, int threads) {
  if (dataset.smiles.empty()) throw InputError("only molecules have scaffolds; use --split random");
  const size_t total = dataset.smiles.size();
  const auto groups = group_by(find_scaffolds(dataset, threads));
  Split split;
  for (const std::vector<int>& group : groups) {
    const size_t with_train = split.train.size() + group.size(), with_valid = with_train + split.valid.size();
    auto& held_out = 10 * with_valid <= 9 * total ? split.valid : split.test;
    auto& part = 10 * with_train <= 8 * total ? split.train : held_out;
    part.insert(part.end(), group.begin(), group.end());
  }
  const std::string sizes = fmt::format("{} training, {} validation and {} test molecules",
                                        split.train.size(), split.valid.size(), split.test.size());
  if (split.train.empty() || split.valid.empty() || split.test.empty()) {
    throw InputError(fmt::format("with {}, a scaffold split gives {}; use --split random",
                                 counted(std::ssize(groups), "scaffold"), sizes));
  }
  if (10 * split.train.size() < 7 * total) {
    split.notes.push_back(fmt::format("large scaffold groups make the split uneven: {}", sizes));
  }
  return split;
}

void note_crossing_repeats(const Dataset& dataset, Split& split) {
  if (dataset.smiles.empty()) return;
  std::unordered_map<std::string_view, const std::vector<int>*> first_part;
  std::vector<int64_t> lines;
  for (const std::vector<int>* part : {&split.train, &split.valid, &split.test}) {
    for (const int graph : *part) {
      const auto entry = first_part.emplace(dataset.smiles[graph], part).first;
      if (entry->second != part) lines.push_back(dataset.lines[graph]);
    }
  }
  if (lines.empty()) return;
  std::ranges::sort(lines);
  split.notes.push_back("held-out molecules that are also in another part of the split: " + rows_at(lines));
}

}  // namespace

Split make_split(const Dataset& dataset, SplitKind kind, uint64_t seed, int threads) {
  const int graphs = dataset.graphs.size();
  if (graphs < 3) {
    throw InputError(
        fmt::format("training, validation and test need a graph each, and the data has {}", graphs));
  }
  Split split = kind == SplitKind::random ? random_split(graphs, seed) : scaffold_split(dataset, threads);
  for (std::vector<int>* part : {&split.train, &split.valid, &split.test}) std::ranges::sort(*part);
  note_crossing_repeats(dataset, split);
  return split;
}

}  // namespace graft
