// Attention with a distance bias in the caller's timing loop, on the CPU.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <graft/kernels.hpp>
#include <vector>

namespace kernels = graft::kernels;

int main() {
  constexpr int kGraphs = 32, kSize = 24, kNodes = kGraphs * kSize, kHeads = 8, kHeadWidth = 16, kCalls = 100;

  // Each graph is a chain.
  std::vector<int32_t> node_offsets{0}, node_graph, row_offsets{0}, neighbours;
  std::vector<int64_t> pair_offsets{0};
  for (int graph = 0; graph < kGraphs; ++graph) {
    const int first = graph * kSize, end = first + kSize;
    for (int node = first; node < end; ++node) {
      if (node > first) neighbours.push_back(node - 1);
      if (node + 1 < end) neighbours.push_back(node + 1);
      row_offsets.push_back(static_cast<int32_t>(neighbours.size()));
      node_graph.push_back(graph);
    }
    node_offsets.push_back(end);
    pair_offsets.push_back(pair_offsets.back() + kSize * kSize);
  }
  const kernels::Graphs graphs{kGraphs,          kNodes, node_offsets.data(), kSize, pair_offsets.data(),
                               node_graph.data()};

  std::vector<uint8_t> distance(pair_offsets.back());
  std::vector<float> qkv(kNodes * 3 * kHeads * kHeadWidth), output(kNodes * kHeads * kHeadWidth);
  std::vector<float> bias(kernels::kDistanceBiasRows * kHeads);
  for (std::vector<float>* values : {&qkv, &bias}) {
    for (int at = 0; float& value : *values) value = std::sin(static_cast<float>(at++));
  }
  const kernels::ShortestPaths paths{graphs, {row_offsets.data(), neighbours.data()}, distance.data()};
  const kernels::Attention attention{.graphs = graphs,
                                     .heads = kHeads,
                                     .head_width = kHeadWidth,
                                     .qkv = qkv.data(),
                                     .output = output.data(),
                                     .distance = distance.data(),
                                     .distance_bias = bias.data()};

  kernels::Context context{.device = kernels::Device::cpu, .threads = 1};
  context.workspace_bytes = std::max(workspace_size(paths, context), workspace_size(attention, context));
  std::vector<std::byte> workspace(context.workspace_bytes);
  context.workspace = workspace.data();

  run(paths, context);
  run(attention, context);  // warms the caches
  const auto start = std::chrono::steady_clock::now();
  for (int call = 0; call < kCalls; ++call) run(attention, context);
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  std::printf("the chain's ends are %d hops apart\nattention: %.1f us a call\n", distance[kSize - 1],
              time.count() / kCalls);
}
