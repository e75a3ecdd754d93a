// Aggregation on the caller's GPU memory and stream, captured into a CUDA graph and timed by events.
#include <cuda_runtime_api.h>

#include <cstdio>
#include <graft/kernels.hpp>
#include <memory>
#include <vector>

namespace kernels = graft::kernels;

namespace {

void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

template <typename T>
std::shared_ptr<T> uploaded(const std::vector<T>& values, cudaStream_t stream) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, values.size() * sizeof(T)));
  check(cudaMemcpyAsync(memory, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice, stream));
  return {static_cast<T*>(memory), cudaFree};
}

void time_aggregation(cudaStream_t stream) {
  constexpr int kNodes = 1024, kWidth = 64, kCalls = 10;

  // One ring, in which each node hears from the one before it.
  std::vector<int32_t> rows(kNodes + 1), sources(kNodes);
  for (int node = 0; node < kNodes; ++node) {
    rows[node + 1] = node + 1;
    sources[node] = (node + kNodes - 1) % kNodes;
  }
  const std::vector<float> ones(kNodes * kWidth, 1);
  const auto node_offsets = uploaded<int32_t>({0, kNodes}, stream), row_offsets = uploaded(rows, stream),
             neighbours = uploaded(sources, stream);
  const auto input = uploaded(ones, stream), output = uploaded(ones, stream);
  const kernels::Aggregation aggregation{.graphs = {1, kNodes, node_offsets.get()},
                                         .incoming = {row_offsets.get(), neighbours.get()},
                                         .width = kWidth,
                                         .input = input.get(),
                                         .output = output.get()};

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t calls = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int call = 0; call < kCalls; ++call)
    run(aggregation, {.device = kernels::Device::cuda, .stream = stream});
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&calls, graph, 0));

  cudaEvent_t start = nullptr, end = nullptr;
  for (cudaEvent_t* event : {&start, &end}) check(cudaEventCreateWithFlags(event, cudaEventDefault));
  check(cudaGraphLaunch(calls, stream));  // warms the caches
  check(cudaEventRecord(start, stream));
  check(cudaGraphLaunch(calls, stream));
  check(cudaEventRecord(end, stream));
  float first = 0, milliseconds = 0;
  check(cudaMemcpyAsync(&first, output.get(), sizeof first, cudaMemcpyDeviceToHost, stream));
  check(cudaStreamSynchronize(stream));
  check(cudaEventElapsedTime(&milliseconds, start, end));
  std::printf("a node's sum is %g\naggregation: %.1f us a call\n", first, 1e3 * milliseconds / kCalls);

  for (cudaEvent_t event : {start, end}) check(cudaEventDestroy(event));
  check(cudaGraphExecDestroy(calls));
  check(cudaGraphDestroy(graph));
}

}  // namespace

int main() try {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  time_aggregation(stream);
  check(cudaStreamDestroy(stream));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
