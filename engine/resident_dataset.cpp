#include "engine/resident_dataset.hpp"

#include <algorithm>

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

}  // namespace

// Fills one array in the backend's memory from its start, without holding a copy of it.
class ResidentDataset::Writer {
 public:
  Writer(Backend& backend, uint32_t* array) : backend_(backend), next_(array) {}

  void put(int32_t word) {
    pending_.push_back(word);
    if (pending_.size() == kWordsPerUpload) flush();
  }
  void put(std::span<const int32_t> words) {
    for (const int32_t word : words) put(word);
  }
  void put_all(std::span<const float> values) { backend_.upload(next_, values.data(), values.size_bytes()); }
  void flush() {
    backend_.upload(next_, pending_.data(), std::span(pending_).size_bytes());
    next_ += pending_.size();
    pending_.clear();
  }

 private:
  Backend& backend_;
  uint32_t* next_;
  std::vector<int32_t> pending_;
};

ResidentDataset::ResidentDataset(const ModelConfig& config, const Examples& examples, MemoryPlan& memory)
    : examples_(examples),
      encodings_(encodings_of(config.architecture)),
      degrees_(config.has_degrees()),
      readout_(config.readout),
      node_starts_(column_starts(config.schema.node_vocab, degrees_ ? 2 : 0)),
      edge_starts_(column_starts(config.schema.edge_vocab, 0)),
      starts_(examples.graphs->size() + 1) {
  if (config.schema != examples.graphs->schema()) {
    throw InputError("the model was made for other node and edge features than this data has");
  }
  const bool node_labels = readout_ == Readout::node || readout_ == Readout::root;
  if (std::ssize(examples.labels) !=
      (node_labels ? examples.graphs->nodes() : examples.graphs->size()) * examples.label_columns)
    throw std::invalid_argument("the labels do not fit the graphs and the readout");
  for (int index = 0; index < examples.graphs->size(); ++index) {
    const GraphView graph = (*examples.graphs)[index];
    const PerItem<int64_t>& before = starts_[index];
    starts_[index + 1] = {{index + 1, before[Item::node] + graph.nodes, before[Item::edge] + graph.edges(),
                           before[Item::link] + std::ssize(graph.undirected.neighbours)}};
  }
  for (int field = 0; field < kFields; ++field) {
    const GatheredArray array = shape(Field{field});
    const bool root_labels = readout_ == Readout::root && Field{field} == Field::labels;
    if (is_stored(Field{field}))
      stored_[field] =
          memory.add<uint32_t>(starts_.back()[root_labels ? Item::node : array.row] * array.columns);
  }
  if (!config.schema.sparse) return;
  const int64_t entries = std::ssize(examples.graphs->features().sparse.values);
  sparse_columns_ = memory.add<int32_t>(entries);
  sparse_values_ = memory.add<float>(entries);
}

// Symmetric graphs have one adjacency for all three.
Field ResidentDataset::holder_of(Field field) const {
  if (!examples_.graphs->is_symmetric()) return field;
  if (field == Field::outgoing_offsets || field == Field::undirected_offsets) return Field::incoming_offsets;
  return field == Field::outgoing || field == Field::undirected ? Field::incoming : field;
}

bool ResidentDataset::is_stored(Field field) const {
  const bool all_shift = field == Field::node_offsets || field == Field::node_graph;
  return !all_shift && holder_of(field) == field && !(readout_ == Readout::root && is_adjacency(field));
}

SparseRows ResidentDataset::sparse_features() const {
  return {nullptr, sparse_columns_.data(), sparse_values_.data(), examples_.graphs->schema().node_dense};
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
      return {.columns = examples_.graphs->schema().sparse ? 2 : examples_.graphs->schema().node_dense};
    case Field::laplacian:
      return {.columns = encodings_.laplacian ? kLaplacianColumns : 0, .first_sign = 0};
    case Field::svd:
      return {.columns = encodings_.svd ? kSvdColumns : 0, .first_sign = kLaplacianColumns};
    case Field::random_walk:
      return {.columns = encodings_.random_walk ? kWalkSteps : 0};
    case Field::labels:
      break;
  }
  return {.columns = examples_.label_columns, .row = readout_ == Readout::node ? Item::node : Item::graph};
}

void ResidentDataset::write_node_codes(const GraphView& graph, Writer& writer) const {
  const int features = static_cast<int>(examples_.graphs->schema().node_vocab.size());
  auto given = graph.node_codes.begin();
  for (int node = 0; node < graph.nodes; ++node) {
    for (int column = 0; column < features; ++column) writer.put(node_starts_[column] + *given++);
    if (!degrees_) continue;
    writer.put(node_starts_[features] + std::min(graph.incoming.degree(node), kDegreeRows - 1));
    writer.put(node_starts_[features + 1] + std::min(graph.outgoing.degree(node), kDegreeRows - 1));
  }
}

void ResidentDataset::write_graph(Field field, const GraphView& graph, Writer& writer) const {
  switch (field) {
    case Field::incoming_offsets:
      return writer.put(graph.incoming.row_offsets.first(graph.nodes));
    case Field::incoming:
      return writer.put(graph.incoming.neighbours);
    case Field::outgoing_offsets:
      return writer.put(graph.outgoing.row_offsets.first(graph.nodes));
    case Field::outgoing:
      return writer.put(graph.outgoing.neighbours);
    case Field::undirected_offsets:
      return writer.put(graph.undirected.row_offsets.first(graph.nodes));
    case Field::undirected:
      return writer.put(graph.undirected.neighbours);
    case Field::outgoing_edges: {
      Adjacency outgoing;
      std::vector<int32_t> edges;
      transpose(graph.incoming, outgoing, &edges);
      return writer.put(edges);
    }
    case Field::node_codes:
      return write_node_codes(graph, writer);
    case Field::edge_codes:
      for (auto code = graph.edge_codes.begin(); code != graph.edge_codes.end();) {
        for (int column = 0; column < columns(edge_starts_); ++column)
          writer.put(edge_starts_[column] + *code++);
      }
      return;
    default:  // the spans of sparse features
      for (int64_t node = graph.first_node; node < graph.first_node + graph.nodes; ++node)
        writer.put(std::span(examples_.graphs->features().sparse.row_offsets).subspan(node, 2));
  }
}

void ResidentDataset::write(Field field, Writer& writer) const {
  const GraphSet& graphs = *examples_.graphs;
  const auto node_rows = [&](std::span<const float> values) {
    return values.first(graphs.nodes() * shape(field).columns);
  };
  if (field == Field::laplacian) return writer.put_all(node_rows(examples_.encodings->laplacian));
  if (field == Field::svd) return writer.put_all(node_rows(examples_.encodings->svd));
  if (field == Field::random_walk) return writer.put_all(node_rows(examples_.encodings->random_walk));
  if (field == Field::labels) return writer.put_all(examples_.labels);
  if (field == Field::dense && !graphs.schema().sparse)
    return writer.put_all(node_rows(graphs.features().dense));
  for (int graph = 0; graph < graphs.size(); ++graph) write_graph(field, graphs[graph], writer);
  writer.flush();
}

void ResidentDataset::upload(Backend& backend) const {
  for (int field = 0; field < kFields; ++field) {
    if (!is_stored(Field{field}) || shape(Field{field}).columns == 0) continue;
    Writer writer(backend, stored_[field].data());
    write(Field{field}, writer);
  }
  if (!examples_.graphs->schema().sparse) return;
  const SparseMatrix& sparse = examples_.graphs->features().sparse;
  backend.upload(sparse_columns_.data(), sparse.columns.data(), std::span(sparse.columns).size_bytes());
  backend.upload(sparse_values_.data(), sparse.values.data(), std::span(sparse.values).size_bytes());
}

}  // namespace graft
