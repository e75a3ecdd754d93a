// The rules that the stand-ins for the CUDA runtime enforce.
#include <doctest/doctest.h>

#include <cmath>

#include "kernels/cuda/launch.cuh"
#include "tests/emulator/counters.hpp"
#include "tests/emulator/self/fixture.hpp"

namespace graft::test {
namespace {

using doctest::Contains;
using emulator::counters;

__global__ void __launch_bounds__(1024) add(int* total, int amount) { atomicAdd(total, amount); }

TEST_CASE("launches outside the card's limits are refused") {
  const DeviceArray<int> total(std::vector{0});
  const auto start = [&](cuda::LaunchShape shape) { cuda::launch(nullptr, add, shape, total.data, 1); };
  const auto allow_shared = [](int bytes) {
    must(cudaFuncSetAttribute(reinterpret_cast<const void*>(add), cudaFuncAttributeMaxDynamicSharedMemorySize,
                              bytes));
  };
  CHECK_THROWS_WITH(start({1, dim3(32, 33)}), Contains("a block of 32 x 33 x 1"));
  CHECK_THROWS_WITH(start({1, dim3(1, 1, 65)}), Contains("a block of 1 x 1 x 65"));
  CHECK_THROWS_WITH(start({dim3(1, 65536), 1}), Contains("a grid of 1 x 65536 x 1"));
  CHECK_THROWS_WITH(start({1, 1, 49153}), Contains("the kernel's limit is 49152"));
  start({1, 1024, 49152});
  CHECK_THROWS_WITH(allow_shared(65537), Contains("at most 64 KB"));
  allow_shared(65536);
  start({1, 1, 65536});
  CHECK(total.read()[0] == 1025);
}

__global__ void __launch_bounds__(64) bounded() {}

TEST_CASE("a block must fit its kernel's launch bounds") {
  CHECK_NOTHROW(cuda::launch(nullptr, bounded, {1, 64}));
  CHECK_THROWS_WITH(cuda::launch(nullptr, bounded, {1, dim3(32, 3)}), Contains("that allow 96 threads"));
  must(cudaStreamSynchronize(nullptr));
}

TEST_CASE("device memory is exact, limited and starts as NaN") {
  const DeviceArray<float> array(3);
  for (const float value : array.read()) CHECK(std::isnan(value));
  float host[4] = {};
  void* huge = nullptr;
  CHECK(cudaMemsetAsync(array.data, 0, sizeof host) == cudaErrorInvalidValue);
  CHECK(cudaMemcpyAsync(array.data, host, sizeof host, cudaMemcpyHostToDevice) == cudaErrorInvalidValue);
  CHECK(cudaMemcpyAsync(array.data, host, sizeof *host, cudaMemcpyDeviceToHost) == cudaErrorInvalidValue);
  CHECK(cudaFree(array.data + 1) == cudaErrorInvalidValue);
  CHECK(cudaMalloc(&huge, size_t{1} << 40) == cudaErrorMemoryAllocation);
  CHECK(cudaGetLastError() == cudaErrorMemoryAllocation);
  CHECK(cudaGetLastError() == cudaSuccess);
}

TEST_CASE("a pinned buffer is read as late as CUDA allows, and waits are counted") {
  const Stream stream;
  const DeviceArray<int> copies(2);
  void* memory = nullptr;
  must(cudaMallocHost(&memory, sizeof(int)));
  int& pinned = *static_cast<int*>(memory);
  cudaEvent_t first_copied = nullptr;
  must(cudaEventCreateWithFlags(&first_copied, cudaEventDisableTiming));
  counters = {};

  pinned = 1;
  must(cudaMemcpyAsync(copies.data, &pinned, sizeof pinned, cudaMemcpyHostToDevice, stream));
  must(cudaEventRecord(first_copied, stream));
  must(cudaMemcpyAsync(copies.data + 1, &pinned, sizeof pinned, cudaMemcpyHostToDevice, stream));
  must(cudaEventSynchronize(first_copied));
  pinned = 2;
  CHECK(counters.launches == 2);
  CHECK(counters.event_waits == 1);
  CHECK(counters.host_waits == 0);
  CHECK(copies.read() == std::vector{1, 2});
  CHECK(counters.host_waits == 1);
  must(cudaEventDestroy(first_copied));
  must(cudaFreeHost(memory));
}

TEST_CASE("a graph replays with the arguments that it had at capture") {
  const Stream stream;
  const DeviceArray<int> total(std::vector{0});
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  counters = {};
  must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int amount = 1; amount <= 10; amount *= 10) cuda::launch(stream, add, {1, 1}, total.data, amount);
  must(cudaStreamEndCapture(stream, &graph));
  must(cudaGraphInstantiate(&executable, graph));
  must(cudaGraphDestroy(graph));
  for (int i = 0; i < 3; ++i) must(cudaGraphLaunch(executable, stream));
  must(cudaGraphExecDestroy(executable));
  CHECK(counters.launches == 0);
  CHECK(counters.graph_launches == 3);
  CHECK(counters.graph_nodes == 6);
  CHECK(counters.allocations == 1);
  CHECK(total.read()[0] == 33);
}

TEST_CASE("a call that capture forbids is refused and spoils the capture") {
  const Stream stream;
  const DeviceArray<int> array(1);
  void* memory = nullptr;
  int pageable = 0;
  const std::function<cudaError_t()> calls[] = {
      [&] { return cudaStreamSynchronize(stream); },
      [&] { return cudaMalloc(&memory, 1); },
      [&] { return cudaMallocHost(&memory, 1); },
      [&] { return cudaFree(array.data); },
      [&] { return cudaMemsetAsync(array.data, 0, 1, nullptr); },
      [&] { return cudaMemcpyAsync(&pageable, array.data, 1, cudaMemcpyDeviceToHost, stream); },
  };
  for (const auto& call : calls) {
    cudaGraph_t graph = nullptr;
    must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CHECK(call() == cudaErrorStreamCaptureUnsupported);
    CHECK(cudaStreamEndCapture(stream, &graph) == cudaErrorStreamCaptureInvalidated);
  }
  CHECK(cudaGetLastError() == cudaErrorStreamCaptureInvalidated);
}

}  // namespace
}  // namespace graft::test
