#include "engine/neighbourhood.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "data/input_error.hpp"
#include "kernels/philox.hpp"

namespace graft {
namespace {

constexpr unsigned kSlotsPerNode = 64;
constexpr uint32_t kGoldenRatio = 0x9E3779B1;
constexpr int kScanPerSearch = 32;  // entries of a row that cost as much as one binary search in it
constexpr int kRowsAhead = 2;

}  // namespace

int most_nodes(const Sampling& sampling, const GraphView& graph) {
  int fanout = 0;
  for (int node = 0; node < graph.nodes && fanout < sampling.fanout; ++node)
    fanout = std::clamp(graph.undirected.degree(node), fanout, sampling.fanout);
  int64_t nodes = 1, hop = 1;
  for (int depth = 0; depth < sampling.depth && nodes < graph.nodes; ++depth) nodes += hop *= fanout;
  nodes = std::min<int64_t>(nodes, graph.nodes);
  if (nodes > kMaxAttendedNodes) {
    throw InputError(
        fmt::format("a neighbourhood of depth {} and fanout {} could have {} nodes, and the limit is {}; "
                    "lower one of them",
                    sampling.depth, sampling.fanout, nodes, kMaxAttendedNodes));
  }
  return static_cast<int>(nodes);
}

NeighbourhoodSampler::NeighbourhoodSampler(const GraphView& graph, const Sampling& sampling)
    : graph_(graph),
      sampling_(sampling),
      table_(std::bit_ceil(kSlotsPerNode * most_nodes(sampling, graph))),
      shift_(32 - std::countr_zero(table_.size())) {}

uint32_t NeighbourhoodSampler::slot_of(int32_t node, const std::vector<int32_t>& nodes) const {
  uint32_t slot = static_cast<uint32_t>(node) * kGoldenRatio >> shift_;
  while (table_[slot] != 0 && nodes[table_[slot] - 1] != node) slot = (slot + 1) & (table_.size() - 1);
  return slot;
}

// Adds the node if it is new. False if this chooser has chosen it before.
bool NeighbourhoodSampler::choose(int32_t node, int chooser, std::vector<int32_t>& nodes) {
  const uint32_t slot = slot_of(node, nodes);
  if (table_[slot] != 0) return std::exchange(last_chooser_[table_[slot] - 1], chooser) != chooser;
  nodes.push_back(node);
  last_chooser_.push_back(chooser);
  used_slots_.push_back(slot);
  table_[slot] = static_cast<uint16_t>(nodes.size());
  __builtin_prefetch(&graph_.incoming.row_offsets[node]);
  return true;
}

// Floyd's method: every subset is as likely, at one draw a member however large the degree.
void NeighbourhoodSampler::choose_neighbours(int chooser, const SampleKey& key, std::vector<int32_t>& nodes) {
  const std::span<const int32_t> row = graph_.undirected.row(nodes[chooser]);
  const auto degree = static_cast<int>(row.size());
  if (degree <= sampling_.fanout) {
    for (const int32_t node : row) choose(node, chooser, nodes);
    return;
  }
  PhiloxBlock draws{};
  for (int draw = 0; draw < sampling_.fanout; ++draw) {
    const auto block = static_cast<uint32_t>(chooser * kMaxAttendedNodes + draw / 4);
    if (draw % 4 == 0)
      draws = philox(key.seed, {{static_cast<uint32_t>(nodes[0]), block, key.site, key.step}});
    const uint64_t last = degree - sampling_.fanout + draw;
    if (!choose(row[draws.word[draw % 4] * (last + 1) >> 32], chooser, nodes))
      choose(row[last], chooser, nodes);
  }
}

void NeighbourhoodSampler::find_edges(const std::vector<int32_t>& nodes) {
  const AdjacencyView& incoming = graph_.incoming;
  const auto count = static_cast<int>(nodes.size());
  const bool numbered = !graph_.edge_codes.empty();
  found_.row_offsets.assign(1, 0);
  found_.neighbours.clear();
  found_edges_.clear();
  const auto keep = [&](int source, const int32_t* entry) {
    found_.neighbours.push_back(source);
    if (numbered) found_edges_.push_back(static_cast<int32_t>(entry - incoming.neighbours.data()));
  };
  for (int target = 0; target < count; ++target) {
    if (target + kRowsAhead < count) __builtin_prefetch(incoming.row(nodes[target + kRowsAhead]).data());
    const std::span<const int32_t> row = incoming.row(nodes[target]);
    if (std::ssize(row) > kScanPerSearch * count) {
      for (int source = 0; source < count; ++source) {
        const auto entry = std::ranges::lower_bound(row, nodes[source]);
        if (entry != row.end() && *entry == nodes[source]) keep(source, &*entry);
      }
    } else {
      for (const int32_t& entry : row) {
        if (const int source = place_of(entry, nodes); source != kAbsent) keep(source, &entry);
      }
    }
    found_.row_offsets.push_back(static_cast<int32_t>(found_.neighbours.size()));
  }
}

void NeighbourhoodSampler::sample(int root, const SampleKey& key, Neighbourhood& result) {
  for (const uint32_t slot : used_slots_) table_[slot] = 0;
  used_slots_.clear();
  last_chooser_.clear();
  std::vector<int32_t>& nodes = result.nodes;
  nodes.clear();
  choose(root, kAbsent, nodes);
  for (int depth = 0, chooser = 0; depth < sampling_.depth; ++depth) {
    for (const auto end = std::ssize(nodes); chooser < end; ++chooser) choose_neighbours(chooser, key, nodes);
  }

  find_edges(nodes);
  transpose(found_.view(), result.outgoing, found_edges_.empty() ? nullptr : &places_in_found_);
  transpose(result.outgoing.view(), result.incoming, &places_in_outgoing_);
  result.outgoing_edges.resize(places_in_outgoing_.size());
  for (int edge = 0; edge < std::ssize(places_in_outgoing_); ++edge)
    result.outgoing_edges[places_in_outgoing_[edge]] = edge;
  result.edges.resize(found_edges_.size());
  for (size_t edge = 0; edge < found_edges_.size(); ++edge)
    result.edges[edge] = found_edges_[places_in_found_[places_in_outgoing_[edge]]];
  if (!graph_.is_symmetric()) unite(result.incoming.view(), result.outgoing.view(), result.undirected);
}

}  // namespace graft
