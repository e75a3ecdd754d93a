// PackedGraphs in a backend's memory, with exactly the capacities of one batch.
#pragma once

#include <algorithm>
#include <limits>

#include "tests/kernels/rig/graphs.hpp"
#include "tests/support/device_buffer.hpp"

namespace graft::test {

class DeviceGraphs {
 public:
  DeviceGraphs(Backend& backend, const Batch& full)
      : node_offsets_(backend, full.node_offsets),
        pair_offsets_(backend, full.pair_offsets),
        node_graph_(backend, full.node_graph),
        incoming_(backend, full.incoming),
        outgoing_(backend, full.outgoing),
        undirected_(backend, full.undirected),
        outgoing_edges_(backend, full.first_edge.back()),
        edge_codes_(backend, full.edge_codes) {
    for (int graph = 0; graph < full.graphs(); ++graph) largest_ = std::max(largest_, full.size_of(graph));
  }

  PackedGraphs view(Rows nodes, Rows graphs, int edge_columns, int edge_table_rows) const {
    return {.nodes = nodes,
            .graphs = graphs,
            .edge_capacity = static_cast<int>(outgoing_edges_.size()),
            .largest_graph = largest_,
            .node_offsets = node_offsets_.data(),
            .pair_offsets = pair_offsets_.data(),
            .node_graph = node_graph_.data(),
            .incoming = incoming_.view(),
            .outgoing = outgoing_.view(),
            .undirected = undirected_.view(),
            .outgoing_edges = outgoing_edges_.data(),
            .edge_codes = {edge_columns > 0 ? edge_codes_.data() : nullptr, edge_columns, edge_table_rows}};
  }

  void upload(const Batch& batch) const {
    node_offsets_.upload(batch.node_offsets, batch.node_offsets.back());
    pair_offsets_.upload(batch.pair_offsets, batch.pair_offsets.back());
    node_graph_.upload(batch.node_graph, kNoIndex);
    incoming_.upload(batch.incoming);
    outgoing_.upload(batch.outgoing);
    undirected_.upload(batch.undirected);
    std::vector<int32_t> numbers;
    for (int source = 0; source < batch.nodes(); ++source) {
      for (const int target : batch.outgoing[source]) numbers.push_back(batch.edge_number(source, target));
    }
    outgoing_edges_.upload(numbers, kNoIndex);
    edge_codes_.upload(batch.edge_codes);
  }

 private:
  // Fills the entries that mean nothing, so that following one faults.
  static constexpr int32_t kNoIndex = std::numeric_limits<int32_t>::max() / 2;

  class DeviceCsr {
   public:
    DeviceCsr(Backend& backend, const Adjacency& full)
        : offsets_(backend, full.size() + 1), neighbours_(backend, joined(full)) {}

    Csr view() const { return {offsets_.data(), neighbours_.data()}; }

    void upload(const Adjacency& lists) const {
      std::vector<int32_t> offsets{0};
      for (const auto& list : lists) offsets.push_back(offsets.back() + static_cast<int>(list.size()));
      offsets_.upload(offsets, offsets.back());
      neighbours_.upload(joined(lists), kNoIndex);
    }

   private:
    static std::vector<int32_t> joined(const Adjacency& lists) {
      std::vector<int32_t> entries;
      for (const auto& list : lists) entries.insert(entries.end(), list.begin(), list.end());
      return entries;
    }

    DeviceBuffer<int32_t> offsets_, neighbours_;
  };

  DeviceBuffer<int32_t> node_offsets_;
  DeviceBuffer<int64_t> pair_offsets_;
  DeviceBuffer<int32_t> node_graph_;
  DeviceCsr incoming_, outgoing_, undirected_;
  DeviceBuffer<int32_t> outgoing_edges_, edge_codes_;
  int largest_ = 0;
};

}  // namespace graft::test
