#include "engine/resident_dataset.hpp"

#include <algorithm>
#include <bit>

#include "data/input_error.hpp"

namespace graft {
namespace {

constexpr size_t kWordsPerUpload = 1 << 18;

std::vector<int> column_starts(const std::vector<int>& vocab, int degree_columns) {
  std::vector<int> starts{0};
  for (const int size : vocab) starts.push_back(starts.back() + size);
  for (int column = 0; column < degree_columns; ++column) starts.push_back(starts.back() + kDegreeRows);
  return starts;
}

int columns(const std::vector<int>& starts) { return static_cast<int>(starts.size()) - 1; }

// The other two are all shift.
bool is_stored(Field field) { return field != Field::node_offsets && field != Field::node_graph; }

}  // namespace

ResidentDataset::ResidentDataset(const ModelConfig& config, const Examples& examples, MemoryPlan& memory)
    : examples_(examples),
      encodings_(encodings_of(config.architecture)),
      degrees_(config.has_degrees()),
      node_labels_(config.readout == Readout::node),
      node_starts_(column_starts(config.schema.node_vocab, degrees_ ? 2 : 0)),
      edge_starts_(column_starts(config.schema.edge_vocab, 0)),
      starts_(examples.graphs->size() + 1) {
  if (config.schema != examples.graphs->schema()) {
    throw InputError("the model was made for other node and edge features than this data has");
  }
  for (int index = 0; index < examples.graphs->size(); ++index) {
    const GraphView graph = (*examples.graphs)[index];
    const PerItem<int64_t>& before = starts_[index];
    starts_[index + 1] = {{index + 1, before[Item::node] + graph.nodes, before[Item::edge] + graph.edges(),
                           before[Item::link] + std::ssize(graph.undirected.neighbours)}};
  }
  for (int field = 0; field < kFields; ++field) {
    const GatheredArray array = shape(Field{field});
    if (is_stored(Field{field}))
      stored_[field] = memory.add<uint32_t>(starts_.back()[array.row] * array.columns);
  }
}

GatheredArray ResidentDataset::shape(Field field) const {
  const auto integers = [](Item row, Item shift) {
    return GatheredArray{.columns = 1, .row = row, .shift = shift};
  };
  switch (field) {
    case Field::node_offsets:
      return integers(Item::graph, Item::node);
    case Field::node_graph:
      return integers(Item::node, Item::graph);
    case Field::incoming_offsets:
    case Field::outgoing_offsets:
      return integers(Item::node, Item::edge);
    case Field::undirected_offsets:
      return integers(Item::node, Item::link);
    case Field::incoming:
    case Field::outgoing:
      return integers(Item::edge, Item::node);
    case Field::undirected:
      return integers(Item::link, Item::node);
    case Field::outgoing_edges:
      return integers(Item::edge, Item::edge);
    case Field::node_codes:
      return {.columns = columns(node_starts_)};
    case Field::edge_codes:
      return {.columns = columns(edge_starts_), .row = Item::edge};
    case Field::dense:
      return {.columns = examples_.graphs->schema().node_dense};
    case Field::laplacian:
      return {.columns = encodings_.laplacian ? kLaplacianColumns : 0, .first_sign = 0};
    case Field::svd:
      return {.columns = encodings_.svd ? kSvdColumns : 0, .first_sign = kLaplacianColumns};
    case Field::random_walk:
      return {.columns = encodings_.random_walk ? kWalkSteps : 0};
    case Field::labels:
      break;
  }
  return {.columns = examples_.label_columns, .row = node_labels_ ? Item::node : Item::graph};
}

void ResidentDataset::append_node_codes(const GraphView& graph, std::vector<uint32_t>& words) const {
  const int features = static_cast<int>(examples_.graphs->schema().node_vocab.size());
  auto given = graph.node_codes.begin();
  for (int node = 0; node < graph.nodes; ++node) {
    for (int column = 0; column < features; ++column) words.push_back(node_starts_[column] + *given++);
    if (!degrees_) continue;
    words.push_back(node_starts_[features] + std::min(graph.incoming.degree(node), kDegreeRows - 1));
    words.push_back(node_starts_[features + 1] + std::min(graph.outgoing.degree(node), kDegreeRows - 1));
  }
}

void ResidentDataset::append(Field field, int index, std::vector<uint32_t>& words) const {
  const GraphView graph = (*examples_.graphs)[index];
  const auto copy = [&](auto values) {
    for (const auto value : values) words.push_back(std::bit_cast<uint32_t>(value));
  };
  const auto copy_own_rows = [&](std::span<const float> matrix) {
    const GatheredArray array = shape(field);
    const int64_t first = starts_[index][array.row], end = starts_[index + 1][array.row];
    copy(matrix.subspan(first * array.columns, (end - first) * array.columns));
  };
  switch (field) {
    case Field::node_offsets:
    case Field::node_graph:
      return;
    case Field::incoming_offsets:
      return copy(graph.incoming.row_offsets.first(graph.nodes));
    case Field::incoming:
      return copy(graph.incoming.neighbours);
    case Field::outgoing_offsets:
      return copy(graph.outgoing.row_offsets.first(graph.nodes));
    case Field::outgoing:
      return copy(graph.outgoing.neighbours);
    case Field::undirected_offsets:
      return copy(graph.undirected.row_offsets.first(graph.nodes));
    case Field::undirected:
      return copy(graph.undirected.neighbours);
    case Field::outgoing_edges: {
      Adjacency outgoing;
      std::vector<int32_t> edges;
      transpose(graph.incoming, outgoing, &edges);
      return copy(edges);
    }
    case Field::node_codes:
      return append_node_codes(graph, words);
    case Field::edge_codes:
      for (auto code = graph.edge_codes.begin(); code != graph.edge_codes.end();) {
        for (int column = 0; column < columns(edge_starts_); ++column)
          words.push_back(edge_starts_[column] + *code++);
      }
      return;
    case Field::dense:
      return copy(graph.node_dense);
    case Field::laplacian:
      return copy_own_rows(examples_.encodings->laplacian);
    case Field::svd:
      return copy_own_rows(examples_.encodings->svd);
    case Field::random_walk:
      return copy_own_rows(examples_.encodings->random_walk);
    case Field::labels:
      return copy_own_rows(examples_.labels);
  }
}

void ResidentDataset::upload(Backend& backend) const {
  const int graphs = examples_.graphs->size();
  std::vector<uint32_t> words;
  for (int field = 0; field < kFields; ++field) {
    if (shape(Field{field}).columns == 0) continue;
    uint32_t* next = stored_[field].data();
    for (int graph = 0; graph < graphs; ++graph) {
      append(Field{field}, graph, words);
      if (words.empty() || (words.size() < kWordsPerUpload && graph + 1 < graphs)) continue;
      backend.upload(next, words.data(), std::span(words).size_bytes());
      next += words.size();
      words.clear();
    }
  }
}

}  // namespace graft
