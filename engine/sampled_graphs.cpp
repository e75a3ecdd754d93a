#include "engine/sampled_graphs.hpp"

#include <omp.h>

#include <chrono>

#include "data/parallel_for.hpp"

namespace graft {

SampledGraphs::SampledGraphs(const GraphView& graph, const Sampling& sampling, const BatchLimits& limits,
                             int threads, MemoryPlan& memory)
    : symmetric_(graph.is_symmetric()),
      samplers_(std::clamp(threads, 1, limits.graphs), NeighbourhoodSampler(graph, sampling)),
      graphs_(limits.graphs),
      starts_(limits.graphs + 1) {
  const auto stage = [&](int rows, Part part) {
    constexpr size_t kPadding = 256;  // that a backend may put between uploads
    upload_bytes_ += rows * sizeof(int32_t) + kPadding;
    return staged_.emplace_back(std::move(part), memory.add<int32_t>(rows)).words;
  };
  const auto stage_adjacency = [&](Field offsets, Field entries, Adjacency Neighbourhood::* member,
                                   int rows) {
    const bool same = symmetric_ && offsets != Field::incoming_offsets;
    adjacency_[static_cast<int>(offsets)] =
        same ? adjacency_[static_cast<int>(Field::incoming_offsets)]
             : stage(limits.nodes, [member](const Neighbourhood& sampled) {
                 return std::span((sampled.*member).row_offsets).first(sampled.nodes.size());
               });
    adjacency_[static_cast<int>(entries)] = same ? adjacency_[static_cast<int>(Field::incoming)]
                                                 : stage(rows, [member](const Neighbourhood& sampled) {
                                                     return std::span((sampled.*member).neighbours);
                                                   });
  };
  stage_adjacency(Field::incoming_offsets, Field::incoming, &Neighbourhood::incoming, limits.edges);
  stage_adjacency(Field::outgoing_offsets, Field::outgoing, &Neighbourhood::outgoing, limits.edges);
  stage_adjacency(Field::undirected_offsets, Field::undirected, &Neighbourhood::undirected,
                  limits.undirected_entries);
  adjacency_[static_cast<int>(Field::outgoing_edges)] = stage(limits.edges, &Neighbourhood::outgoing_edges);
  picks_[Item::graph] =
      stage(limits.graphs, [](const Neighbourhood& sampled) { return std::span(sampled.nodes).first(1); });
  picks_[Item::node] = stage(limits.nodes, &Neighbourhood::nodes);
  if (!graph.edge_codes.empty()) picks_[Item::edge] = stage(limits.edges, &Neighbourhood::edges);
}

int SampledGraphs::sample(std::span<const int> roots, int done, const SampleKey& key) {
  constexpr size_t kRootsPerThread = 16;
  const auto begin = std::chrono::steady_clock::now();
  const auto count = static_cast<int>(std::min(roots.size(), done + kRootsPerThread * samplers_.size()));
  parallel_for(count - done, static_cast<int>(samplers_.size()), [&](int index) {
    samplers_[omp_get_thread_num()].sample(roots[done + index], key, graphs_[done + index]);
  });
  for (int index = done; index < count; ++index) {
    const Neighbourhood& graph = graphs_[index];
    const PerItem<int64_t>& before = starts_[index];
    starts_[index + 1] = {
        {index + 1, before[Item::node] + std::ssize(graph.nodes),
         before[Item::edge] + std::ssize(graph.incoming.neighbours),
         before[Item::link] + std::ssize((symmetric_ ? graph.incoming : graph.undirected).neighbours)}};
  }
  seconds_ += std::chrono::duration<double>(std::chrono::steady_clock::now() - begin).count();
  return count;
}

void SampledGraphs::upload(Backend& backend, int count) {
  for (const auto& [part, device_words] : staged_) {
    words_.clear();
    for (const Neighbourhood& graph : std::span(graphs_).first(count)) {
      const std::span<const int32_t> own = part(graph);
      words_.insert(words_.end(), own.begin(), own.end());
    }
    backend.upload(device_words.data(), words_.data(), std::span(words_).size_bytes());
  }
}

void SampledGraphs::redirect(Field field, GatheredArray& array) const {
  if (is_adjacency(field)) {
    array.stored = reinterpret_cast<const uint32_t*>(adjacency_[static_cast<int>(field)].data());
  } else {
    array.picks = picks_[array.row].data();
  }
}

}  // namespace graft
