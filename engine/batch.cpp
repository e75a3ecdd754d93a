#include "engine/batch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "data/input_error.hpp"
#include "engine/random_sites.hpp"
#include "kernels/philox.hpp"

namespace graft {
namespace {

constexpr int64_t kMaxBatchItems = 1 << 24;

// A bit for each eigenvector, and then one for each column of the singular pairs, U's and V's alike.
uint64_t flipped_signs(const Batch::SignDraw& draw, int graph) {
  const uint64_t bits = philox(draw.seed, {{static_cast<uint32_t>(graph), 0, kSignSite, draw.step}}).word[0] %
                        (1U << (kLaplacianColumns + kSingularPairs));
  return bits | (bits >> kLaplacianColumns) << (kLaplacianColumns + kSingularPairs);
}

}  // namespace

BatchLimits batch_limits(const GraphSet& graphs, int batch_size) {
  const int count = std::min(batch_size, graphs.size());
  const auto sum_of_largest = [&](int largest, const auto& measure) {
    std::vector<int64_t> sizes(graphs.size());
    for (int graph = 0; graph < graphs.size(); ++graph)
      sizes[graph] = static_cast<int64_t>(measure(graphs[graph]));
    std::ranges::nth_element(sizes, sizes.begin() + largest, std::greater());
    return std::accumulate(sizes.begin(), sizes.begin() + largest, int64_t{0});
  };
  const int64_t nodes = sum_of_largest(count, std::mem_fn(&GraphView::nodes));
  const int64_t entries =
      sum_of_largest(count, [](const GraphView& graph) { return graph.undirected.neighbours.size(); });
  if (std::max(nodes, entries) > kMaxBatchItems) {
    throw InputError(
        fmt::format("a batch of {} graphs could hold {} nodes and {} edges, and the limit is {} of each; "
                    "use a smaller batch",
                    count, nodes, entries, kMaxBatchItems));
  }
  return {
      .graphs = count,
      .nodes = node_capacity(static_cast<int>(nodes)),
      .edges = static_cast<int>(sum_of_largest(count, std::mem_fn(&GraphView::edges))),
      .undirected_entries = static_cast<int>(entries),
      .largest_graph = static_cast<int>(sum_of_largest(std::min(count, 1), std::mem_fn(&GraphView::nodes))),
      .pairs =
          sum_of_largest(count, [](const GraphView& graph) { return int64_t{graph.nodes} * graph.nodes; })};
}

int node_capacity(int nodes) {
  const int step = std::max(16, static_cast<int>(std::bit_floor(static_cast<unsigned>(nodes))) / 8);
  return (nodes + step - 1) / step * step;
}

// With the tail. Arrays of edges have none, and give 0.
int Batch::defined_rows(Field field, Item row) const {
  const bool offsets = field == Field::node_offsets || field == Field::incoming_offsets ||
                       field == Field::outgoing_offsets || field == Field::undirected_offsets;
  return PerItem<int>{{limits_.graphs, capacity_}}[row] + (offsets ? 1 : 0);
}

Batch::Batch(const ModelConfig& config, const Examples& examples, int batch_size, MemoryPlan& memory)
    : limits_(batch_limits(*examples.graphs, batch_size)),
      dataset_(config, examples, memory),
      slots_(limits_.graphs + 1),
      device_slots_(memory.add<BatchSlot>(limits_.graphs + 1)),
      pair_offsets_(memory.add<int64_t>(limits_.graphs + 1)) {
  const PerItem<int64_t> most{
      {limits_.graphs + 1, limits_.nodes + 1, limits_.edges, limits_.undirected_entries}};
  for (int field = 0; field < kFields; ++field) {
    const GatheredArray array = dataset_.shape(Field{field});
    packed_[field] = memory.add<uint32_t>(most[array.row] * array.columns);
  }
  if (!config.has_attention_term("none")) distance_ = memory.add<uint8_t>(limits_.pairs);
  if (config.has_attention_term("pem")) proximity_ = memory.add<float>(kProximityPowers * limits_.pairs);
}

void Batch::select(Backend& backend, std::span<const int> graphs, std::optional<SignDraw> signs) {
  if (graphs.empty() || std::ssize(graphs) > limits_.graphs)
    throw std::length_error("a batch is empty or too large");
  BatchSlot totals;
  auto slot = slots_.begin();
  for (const int graph : graphs) {
    const PerItem<int64_t>&start = dataset_.start(graph), &end = dataset_.start(graph + 1);
    *slot++ = {start, totals.packed, totals.first_pair, signs ? flipped_signs(*signs, graph) : 0};
    for (int item = 0; item < kItems; ++item) totals.packed.of[item] += end.of[item] - start.of[item];
    const int64_t nodes = end[Item::node] - start[Item::node];
    totals.first_pair += nodes * nodes;
    if (totals.packed[Item::node] > limits_.nodes || totals.packed[Item::edge] > limits_.edges ||
        totals.packed[Item::link] > limits_.undirected_entries || totals.first_pair > limits_.pairs) {
      throw std::length_error("a batch repeats a graph, and passes its limits");
    }
  }
  std::fill(slot, slots_.end(), totals);
  capacity_ = node_capacity(totals.packed[Item::node]);
  backend.upload(device_slots_.data(), slots_.data(), upload_bytes());
}

BatchView Batch::view() const {
  const PerItem<int32_t>& totals = device_slots_.data()[limits_.graphs].packed;  // only for its address
  const Rows nodes{capacity_, &totals[Item::node]}, graphs{limits_.graphs, &totals[Item::graph]};
  const auto codes = [&](Field field, int table_rows) {
    return Codes{packed(field), dataset_.shape(field).columns, table_rows};
  };
  return {.graphs = {.nodes = nodes,
                     .graphs = graphs,
                     .edge_capacity = limits_.edges,
                     .largest_graph = limits_.largest_graph,
                     .node_offsets = packed(Field::node_offsets),
                     .pair_offsets = pair_offsets_.data(),
                     .node_graph = packed(Field::node_graph),
                     .incoming = {packed(Field::incoming_offsets), packed(Field::incoming)},
                     .outgoing = {packed(Field::outgoing_offsets), packed(Field::outgoing)},
                     .undirected = {packed(Field::undirected_offsets), packed(Field::undirected)},
                     .outgoing_edges = packed(Field::outgoing_edges),
                     .edge_codes = codes(Field::edge_codes, dataset_.edge_table_rows())},
          .pairs = {distance_.data(), proximity_.data()},
          .node_codes = codes(Field::node_codes, dataset_.node_table_rows()),
          .dense = {packed<float>(Field::dense)},
          .laplacian = {packed<float>(Field::laplacian)},
          .svd = {packed<float>(Field::svd)},
          .random_walk = {packed<float>(Field::random_walk)},
          .label_rows = dataset_.shape(Field::labels).row == Item::node ? nodes : graphs,
          .labels = packed<float>(Field::labels)};
}

void Batch::assemble(Backend& backend) const {
  static_assert(kFields <= kMaxGatheredArrays);
  Gather gather{limits_.graphs, limits_.largest_graph, device_slots_.data(), pair_offsets_.data()};
  for (int field = 0; field < kFields; ++field) {
    GatheredArray array = dataset_.shape(Field{field});
    array.stored = dataset_.stored(Field{field});
    array.packed = packed_[field].data();
    array.rows = defined_rows(Field{field}, array.row);
    if (array.columns > 0) gather.arrays[gather.array_count++] = array;
  }
  backend.gather(gather);
  const BatchView batch = view();
  if (batch.pairs.distance != nullptr) backend.shortest_paths(batch.graphs, batch.pairs.distance);
  if (batch.pairs.proximity != nullptr) backend.proximity(batch.graphs, batch.pairs.proximity);
}

}  // namespace graft
