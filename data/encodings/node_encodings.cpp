// Chooses a method for each graph by its size, and keeps the results that were slow to get.
#include "data/encodings/node_encodings.hpp"

#include <fmt/core.h>

#include <array>
#include <atomic>
#include <stdexcept>
#include <utility>

#include "data/cell_text.hpp"
#include "data/encodings/dense_encodings.hpp"
#include "data/encodings/encoding_cache.hpp"
#include "data/encodings/share_threads.hpp"
#include "data/encodings/sparse_encodings.hpp"
#include "data/encodings/walk_returns.hpp"

namespace graft {
namespace {

// Up to here a graph among many is dense work. The methods choose different bases for a repeated eigenvalue,
// so moving this would change the predictions of trained models.
constexpr int kMostDenseNodes = 1500;
// In nodes and adjacency entries. A smaller graph's encodings are neither announced nor cached.
constexpr int64_t kSlowSize = 50'000;

// Fills rows that start as zeros, and returns whether they are exact.
using Method = bool (*)(const GraphView& graph, int threads, std::span<float> rows);

bool laplacian_among_many(const GraphView& graph, int threads, std::span<float> rows) {
  if (graph.nodes > kMostDenseNodes) return sparse_laplacian(graph.undirected, threads, rows);
  dense_laplacian(graph.undirected, rows);
  return true;
}

bool laplacian_alone(const GraphView& graph, int threads, std::span<float> rows) {
  return laplacian_by_component(graph.undirected, threads, rows);
}

template <int kMostDense>
bool svd(const GraphView& graph, int threads, std::span<float> rows) {
  if (graph.nodes > kMostDense) return sparse_svd(graph, threads, rows);
  dense_svd(graph, rows);
  return true;
}

template <int kMostDense>
bool random_walk(const GraphView& graph, int threads, std::span<float> rows) {
  if (graph.nodes > kMostDense) return walk_returns(graph.undirected, threads, rows);
  dense_random_walk(graph, rows);
  return true;
}

struct Encoding {
  std::string_view name;
  bool EncodingChoice::* chosen;
  std::vector<float> NodeEncodings::* rows;
  int columns;
  Method among_many, alone;
  std::string_view if_inexact;
};

constexpr std::string_view kUnconverged =
    "is approximate: the eigenvalues lie too close together to be told apart in the work allowed";
constexpr std::array kEncodings{
    Encoding{"le", &EncodingChoice::laplacian, &NodeEncodings::laplacian, kLaplacianColumns,
             laplacian_among_many, laplacian_alone, kUnconverged},
    Encoding{"svd", &EncodingChoice::svd, &NodeEncodings::svd, kSvdColumns, svd<kMostDenseNodes>,
             svd<kFewestSparseNodes>, kUnconverged},
    Encoding{"rwse", &EncodingChoice::random_walk, &NodeEncodings::random_walk, kWalkSteps,
             random_walk<kMostDenseNodes>, random_walk<0>,
             "is estimated from sampled walks, since the exact values would take too long"}};

int64_t size_of(const GraphView& graph) { return graph.nodes + std::ssize(graph.undirected.neighbours); }

void tell(const EncodingNote& note, const Encoding& encoding, std::string_view news) {
  if (note) note(fmt::format("encoding {} {}", encoding.name, news));
}

// Returns whether the rows are exact.
bool recall_or_compute(const Encoding& encoding, const GraphView& graph, int threads,
                       const std::filesystem::path& cache_folder, std::span<float> rows,
                       const EncodingNote& note) {
  if (size_of(graph) < kSlowSize) return encoding.alone(graph, threads, rows);
  const auto compute = [&] {
    tell(note, encoding, fmt::format("is being computed for {} nodes", graph.nodes));
    return encoding.alone(graph, threads, rows);
  };
  if (cache_folder.empty()) return compute();

  using Found = EncodingCache::Found;
  const EncodingCache cache(cache_folder, encoding.name, graph);
  const Found found = cache.read(rows);
  if (found == Found::exact || found == Found::approximate) {
    tell(note, encoding, "is read from " + cache.path().string());
    return found == Found::exact;
  }
  if (found == Found::unusable)
    tell(note, encoding, fmt::format("in {} is damaged or out of date", cache.path().string()));
  const bool exact = compute();
  try {
    cache.write(rows, exact);
  } catch (const std::runtime_error& error) {
    tell(note, encoding,
         fmt::format("could not be cached, and will be computed again next time: {}", error.what()));
  }
  return exact;
}

}  // namespace

void add_encodings(const GraphSet& graphs, EncodingChoice choice, int threads, NodeEncodings& encodings,
                   const EncodingNote& note) {
  const auto parallel_size = [&](int index) {
    return graphs[index].nodes > kMostDenseNodes ? size_of(graphs[index]) : 0;
  };
  for (const Encoding& encoding : kEncodings) {
    if (!(choice.*encoding.chosen) || !(encodings.*encoding.rows).empty()) continue;
    std::vector<float> rows(graphs.nodes() * encoding.columns);
    std::atomic<int> inexact = 0;
    share_threads(graphs.size(), threads, parallel_size, [&](int index, int own_threads) {
      const GraphView graph = graphs[index];
      const auto own = std::span(rows).subspan(graph.first_node * encoding.columns,
                                               int64_t{graph.nodes} * encoding.columns);
      if (!encoding.among_many(graph, own_threads, own)) ++inexact;
    });
    if (inexact > 0)
      tell(note, encoding, fmt::format("of {} {}", counted(inexact, "graph"), encoding.if_inexact));
    encodings.*encoding.rows = std::move(rows);
  }
}

void add_whole_graph_encodings(const GraphSet& one_graph, EncodingChoice choice, int threads,
                               const std::filesystem::path& cache_folder, NodeEncodings& encodings,
                               const EncodingNote& note) {
  if (one_graph.size() != 1) throw std::invalid_argument("whole-graph encodings are for a set of one graph");
  for (const Encoding& encoding : kEncodings) {
    if (!(choice.*encoding.chosen) || !(encodings.*encoding.rows).empty()) continue;
    std::vector<float> rows(one_graph.nodes() * encoding.columns);
    if (!recall_or_compute(encoding, one_graph[0], threads, cache_folder, rows, note))
      tell(note, encoding, encoding.if_inexact);
    encodings.*encoding.rows = std::move(rows);
  }
}

}  // namespace graft
