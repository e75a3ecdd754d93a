#include "engine/batch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "data/input_error.hpp"
#include "engine/random_sites.hpp"
#include "kernels/philox.hpp"

namespace graft {
namespace {

constexpr int64_t kMaxBatchItems = 1 << 24;

std::vector<int> column_starts(const std::vector<int>& vocab, int degree_columns) {
  std::vector<int> starts{0};
  for (const int size : vocab) starts.push_back(starts.back() + size);
  for (int column = 0; column < degree_columns; ++column) starts.push_back(starts.back() + kDegreeRows);
  return starts;
}

int columns(const std::vector<int>& starts) { return static_cast<int>(starts.size()) - 1; }

template <typename T>
std::span<T> grow(std::vector<T>& values, size_t count) {
  values.resize(values.size() + count);
  return std::span(values).last(count);
}

void append_shifted(std::vector<int32_t>& to, std::span<const int32_t> values, int32_t shift) {
  std::ranges::transform(values, grow(to, values.size()).begin(),
                         [=](int32_t value) { return value + shift; });
}

// Column c is negated where bit c of `flipped` is set.
void append_rows(std::vector<float>& to, std::span<const float> matrix, int64_t first, int rows, int width,
                 uint32_t flipped = 0) {
  const std::span<float> added = grow(to, static_cast<size_t>(rows) * width);
  std::ranges::copy(matrix.subspan(first * width, added.size()), added.begin());
  for (; flipped != 0; flipped &= flipped - 1) {
    for (size_t i = std::countr_zero(flipped); i < added.size(); i += width) added[i] = -added[i];
  }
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

// Calls visit(array, its greatest length).
void Batch::for_each_array(const auto& visit) {
  const int64_t nodes = limits_.nodes, edges = limits_.edges;
  visit(counts_, 2);
  visit(node_offsets_, limits_.graphs + 1);
  visit(pair_offsets_, limits_.graphs + 1);
  visit(node_graph_, nodes);
  for (StagedCsr* csr : {&incoming_, &outgoing_, &undirected_}) {
    visit(csr->row_offsets, nodes + 1);
    visit(csr->neighbours, csr == &undirected_ ? limits_.undirected_entries : edges);
  }
  visit(outgoing_edges_, edges);
  visit(node_codes_, nodes * columns(node_starts_));
  visit(edge_codes_, edges * columns(edge_starts_));
  visit(dense_, nodes * examples_.graphs->schema().node_dense);
  visit(laplacian_, encodings_.laplacian ? nodes * kLaplacianColumns : 0);
  visit(svd_, encodings_.svd ? nodes * kSvdColumns : 0);
  visit(random_walk_, encodings_.random_walk ? nodes * kWalkSteps : 0);
  visit(labels_, (node_labels_ ? nodes : limits_.graphs) * examples_.label_columns);
}

Batch::Batch(const ModelConfig& config, const Examples& examples, int batch_size, MemoryPlan& memory)
    : examples_(examples),
      limits_(batch_limits(*examples.graphs, batch_size)),
      encodings_(encodings_of(config.architecture)),
      degrees_(config.has_degrees()),
      node_labels_(config.readout == Readout::node),
      node_starts_(column_starts(config.schema.node_vocab, degrees_ ? 2 : 0)),
      edge_starts_(column_starts(config.schema.edge_vocab, 0)) {
  if (config.schema != examples.graphs->schema()) {
    throw InputError("the model was made for other node and edge features than this data has");
  }
  for_each_array([&]<typename T>(Staged<T>& array, int64_t length) {
    array.device = memory.add<T>(length);
    array.host.reserve(length);
    upload_bytes_ += length * sizeof(T);
  });
  const bool pem = config.has_attention_term("pem");
  if (!config.has_attention_term("none")) distance_ = memory.add<uint8_t>(limits_.pairs);
  if (pem) proximity_ = memory.add<float>(kProximityPowers * limits_.pairs);
}

void Batch::StagedCsr::append(const AdjacencyView& adjacency, int first_node) {
  append_shifted(row_offsets.host, adjacency.row_offsets.subspan(1), row_offsets.host.back());
  append_shifted(neighbours.host, adjacency.neighbours, first_node);
}

void Batch::append_codes(const GraphView& graph) {
  const int features = static_cast<int>(examples_.graphs->schema().node_vocab.size());
  auto code = grow(node_codes_.host, static_cast<size_t>(graph.nodes) * columns(node_starts_)).begin();
  auto given = graph.node_codes.begin();
  for (int node = 0; node < graph.nodes; ++node) {
    for (int column = 0; column < features; ++column) *code++ = node_starts_[column] + *given++;
    if (!degrees_) continue;
    *code++ = node_starts_[features] + std::min(graph.incoming.degree(node), kDegreeRows - 1);
    *code++ = node_starts_[features + 1] + std::min(graph.outgoing.degree(node), kDegreeRows - 1);
  }
  code = grow(edge_codes_.host, graph.edge_codes.size()).begin();
  for (given = graph.edge_codes.begin(); given != graph.edge_codes.end();) {
    for (int column = 0; column < columns(edge_starts_); ++column) *code++ = edge_starts_[column] + *given++;
  }
}

void Batch::append(int index, uint32_t flipped_signs) {
  const GraphView graph = (*examples_.graphs)[index];
  const int first_node = node_offsets_.host.back(), nodes = graph.nodes;
  node_graph_.host.insert(node_graph_.host.end(), nodes, static_cast<int>(node_offsets_.host.size()) - 1);
  node_offsets_.host.push_back(first_node + nodes);
  pair_offsets_.host.push_back(pair_offsets_.host.back() + int64_t{nodes} * nodes);
  append_shifted(outgoing_edges_.host, graph.outgoing_edges, incoming_.row_offsets.host.back());
  incoming_.append(graph.incoming, first_node);
  outgoing_.append(graph.outgoing, first_node);
  undirected_.append(graph.undirected, first_node);
  append_codes(graph);

  dense_.host.insert(dense_.host.end(), graph.node_dense.begin(), graph.node_dense.end());
  const NodeEncodings& encodings = *examples_.encodings;
  if (encodings_.laplacian) {
    const uint32_t flipped = flipped_signs % (1U << kLaplacianColumns);
    append_rows(laplacian_.host, encodings.laplacian, graph.first_node, nodes, kLaplacianColumns, flipped);
  }
  if (encodings_.svd) {
    const uint32_t pairs = (flipped_signs >> kLaplacianColumns) % (1U << kSingularPairs);
    append_rows(svd_.host, encodings.svd, graph.first_node, nodes, kSvdColumns,
                pairs | pairs << kSingularPairs);
  }
  if (encodings_.random_walk)
    append_rows(random_walk_.host, encodings.random_walk, graph.first_node, nodes, kWalkSteps);
  append_rows(labels_.host, examples_.labels, node_labels_ ? graph.first_node : index,
              node_labels_ ? nodes : 1, examples_.label_columns);
}

// Makes the tail graphs and rows empty, and the tails of the matrices zero.
void Batch::pad() {
  const int nodes = node_offsets_.host.back();
  counts_.host.assign({nodes, static_cast<int>(node_offsets_.host.size()) - 1});
  capacity_ = node_capacity(nodes);
  const auto repeat_last = [](auto& offsets, int rows) {
    offsets.host.resize(rows + 1, offsets.host.back());
  };
  repeat_last(node_offsets_, limits_.graphs);
  repeat_last(pair_offsets_, limits_.graphs);
  for (StagedCsr* csr : {&incoming_, &outgoing_, &undirected_}) repeat_last(csr->row_offsets, capacity_);
  for (Staged<float>* matrix : {&dense_, &laplacian_, &svd_, &random_walk_}) {
    matrix->host.resize(matrix->host.size() / nodes * capacity_);
  }
  labels_.host.resize(static_cast<size_t>(node_labels_ ? capacity_ : limits_.graphs) *
                      examples_.label_columns);
}

void Batch::load(Backend& backend, std::span<const int> graphs, std::optional<SignDraw> signs) {
  if (graphs.empty() || std::ssize(graphs) > limits_.graphs)
    throw std::length_error("a batch is empty or too large");
  for_each_array([](auto& array, int64_t) { array.host.clear(); });
  node_offsets_.host.push_back(0);
  pair_offsets_.host.push_back(0);
  for (StagedCsr* csr : {&incoming_, &outgoing_, &undirected_}) csr->row_offsets.host.push_back(0);
  for (const int graph : graphs) {
    append(
        graph,
        signs ? philox(signs->seed, {{static_cast<uint32_t>(graph), 0, kSignSite, signs->step}}).word[0] : 0);
  }
  pad();
  const auto overflows = [] { throw std::length_error("a batch repeats a graph, and passes its limits"); };
  if (pair_offsets_.host.back() > limits_.pairs) overflows();
  for_each_array([&](const auto& array, int64_t length) {
    if (std::ssize(array.host) > length) overflows();
    if (!array.host.empty())
      backend.upload(array.device.data(), array.host.data(), std::span(array.host).size_bytes());
  });
}

BatchView Batch::view() const {
  const Rows nodes{capacity_, counts_.device.data()}, graphs{limits_.graphs, counts_.device.data() + 1};
  return {.graphs = {.nodes = nodes,
                     .graphs = graphs,
                     .edge_capacity = limits_.edges,
                     .largest_graph = limits_.largest_graph,
                     .node_offsets = node_offsets_.device.data(),
                     .pair_offsets = pair_offsets_.device.data(),
                     .node_graph = node_graph_.device.data(),
                     .incoming = incoming_.view(),
                     .outgoing = outgoing_.view(),
                     .undirected = undirected_.view(),
                     .outgoing_edges = outgoing_edges_.device.data(),
                     .edge_codes = {edge_codes_.device.data(), columns(edge_starts_), edge_starts_.back()}},
          .pairs = {distance_.data(), proximity_.data()},
          .node_codes = {node_codes_.device.data(), columns(node_starts_), node_starts_.back()},
          .dense = {dense_.device.data()},
          .laplacian = {laplacian_.device.data()},
          .svd = {svd_.device.data()},
          .random_walk = {random_walk_.device.data()},
          .label_rows = node_labels_ ? nodes : graphs,
          .labels = labels_.device.data()};
}

void Batch::encode_pairs(Backend& backend) const {
  const BatchView batch = view();
  if (batch.pairs.distance != nullptr) backend.shortest_paths(batch.graphs, batch.pairs.distance);
  if (batch.pairs.proximity != nullptr) backend.proximity(batch.graphs, batch.pairs.proximity);
}

}  // namespace graft
