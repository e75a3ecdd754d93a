#include "engine/batch.hpp"

#include <algorithm>

#include "engine/random_sites.hpp"
#include "kernels/philox.hpp"

namespace graft {
namespace {

// A bit for each eigenvector, and then one for each column of the singular pairs, U's and V's alike.
uint64_t flipped_signs(const Batch::Draw& draw, int graph) {
  const uint64_t bits = philox(draw.seed, {{static_cast<uint32_t>(graph), 0, kSignSite, draw.step}}).word[0] %
                        (1U << (kLaplacianColumns + kSingularPairs));
  return bits | (bits >> kLaplacianColumns) << (kLaplacianColumns + kSingularPairs);
}

}  // namespace

// With the tail. Arrays of edges have none, and give 0.
int Batch::defined_rows(Field field, Item row) const {
  const bool offsets = field == Field::node_offsets || field == Field::incoming_offsets ||
                       field == Field::outgoing_offsets || field == Field::undirected_offsets;
  return PerItem<int>{{limits_.graphs, capacity_}}[row] + (offsets ? 1 : 0);
}

Batch::Batch(const ModelConfig& config, const Examples& examples, BatchSize size, MemoryPlan& memory)
    : limits_(batch_limits(config, *examples.graphs, size)),
      dataset_(config, examples, memory),
      full_batch_(config.readout == Readout::node && examples.graphs->size() == 1),
      slots_(limits_.graphs + 1),
      device_slots_(memory.add<BatchSlot>(limits_.graphs + 1)),
      pair_offsets_(memory.add<int64_t>(limits_.graphs + 1)) {
  if (config.readout == Readout::root)
    sampled_.emplace((*examples.graphs)[0], config.sampling, limits_, examples.threads, memory);
  const PerItem<int64_t> most{
      {limits_.graphs + 1, limits_.nodes + 1, limits_.edges, limits_.undirected_entries}};
  for (int field = 0; field < kFields; ++field) {
    const GatheredArray array = dataset_.shape(Field{field});
    packed_[field] = memory.add<uint32_t>(most[array.row] * array.columns);
  }
  if (config.has_distances()) distance_ = memory.add<uint8_t>(limits_.pairs);
  if (config.has_attention_term("pem")) proximity_ = memory.add<float>(kProximityPowers * limits_.pairs);
}

void Batch::upload_dataset(Backend& backend) {
  dataset_.upload(backend);
  if (!full_batch_) return;
  select(backend, std::array{0}, std::nullopt);
  gather(backend);
  encode_pairs(backend);
}

int Batch::select(Backend& backend, std::span<const int> examples, std::optional<Draw> draw) {
  if (examples.empty()) throw std::length_error("a batch is empty");
  examples = examples.first(std::min<size_t>(examples.size(), limits_.graphs));
  const SampleKey key =
      draw ? SampleKey{draw->seed, kTrainingSampleSite, draw->step} : SampleKey{.site = kScoringSampleSite};
  BatchSlot totals;
  int count = 0, drawn = 0;
  for (const int example : examples) {
    if (sampled_ && count == drawn) drawn = sampled_->sample(examples, drawn, key);
    const auto start_of = [&](int later) {
      return sampled_ ? sampled_->start(count + later) : dataset_.start(example + later);
    };
    const PerItem<int64_t> start = start_of(0), end = start_of(1);
    BatchSlot grown = totals;
    for (int item = 0; item < kItems; ++item) grown.packed.of[item] += end.of[item] - start.of[item];
    const int64_t nodes = end[Item::node] - start[Item::node];
    grown.first_pair += nodes * nodes;
    if (!limits_.admits(grown)) break;
    slots_[count++] = {start, totals.packed, totals.first_pair, draw ? flipped_signs(*draw, example) : 0};
    totals = grown;
  }
  std::fill(slots_.begin() + count, slots_.end(), totals);
  capacity_ = node_capacity(totals.packed[Item::node]);
  if (sampled_) sampled_->upload(backend, count);
  backend.upload(device_slots_.data(), slots_.data(), std::span(slots_).size_bytes());
  return count;
}

BatchView Batch::view() const {
  const PerItem<int32_t>& totals = device_slots_.data()[limits_.graphs].packed;  // only for its address
  const Rows nodes{capacity_, &totals[Item::node]}, graphs{limits_.graphs, &totals[Item::graph]};
  const auto codes = [&](Field field, int table_rows) {
    return Codes{packed(field), dataset_.shape(field).columns, table_rows};
  };
  SparseRows sparse = dataset_.sparse_features();
  sparse.spans = packed(Field::dense);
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
          .sparse = sparse,
          .label_rows = dataset_.shape(Field::labels).row == Item::node ? nodes : graphs,
          .labels = packed<float>(Field::labels),
          .edges = {limits_.edge_rows(capacity_), &totals[Item::edge]}};
}

void Batch::assemble(Backend& backend) const {
  gather(backend);
  if (!full_batch_) encode_pairs(backend);
}

void Batch::gather(Backend& backend) const {
  static_assert(kFields <= kMaxGatheredArrays);
  Gather gather{limits_.graphs, limits_.largest_graph, device_slots_.data(), pair_offsets_.data()};
  for (int field = 0; field < kFields; ++field) {
    GatheredArray array = dataset_.shape(Field{field});
    array.stored = dataset_.stored(Field{field});
    array.packed = packed_[field].data();
    array.rows = defined_rows(Field{field}, array.row);
    if (sampled_) sampled_->redirect(Field{field}, array);
    if (array.columns > 0) gather.arrays[gather.array_count++] = array;
  }
  backend.gather(gather);
}

void Batch::encode_pairs(Backend& backend) const {
  const BatchView batch = view();
  if (batch.pairs.distance != nullptr) backend.shortest_paths(batch.graphs, batch.pairs.distance);
  if (batch.pairs.proximity != nullptr) backend.proximity(batch.graphs, batch.pairs.proximity);
}

}  // namespace graft
