// Under the strictest mode of capture, which fails on any call that allocates or waits.
#include "kernels/cuda/check.hpp"
#include "tests/api/caller.hpp"
#include "tests/support/target.hpp"

namespace graft::test {

using cuda::check;

Caller::Caller() : context_{.device = kernels::Device::cuda} {
  make_target_backend();  // skips the program where there is no GPU
  check(cudaStreamCreateWithFlags(&context_.stream, cudaStreamNonBlocking), "creating a stream");
  owned_.emplace_back(context_.stream, cudaStreamDestroy);
}

void* Caller::allocate(size_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes), "allocating");
  return owned_.emplace_back(memory, cudaFree).get();
}

void Caller::copy(void* to, const void* from, size_t bytes, bool uploads) const {
  const cudaMemcpyKind kind = uploads ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
  check(cudaMemcpyAsync(to, from, bytes, kind, context_.stream), "copying");
  check(cudaStreamSynchronize(context_.stream), "waiting");
}

std::function<void()> Caller::capture(const std::function<void()>& work) const {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t instance = nullptr;
  check(cudaStreamBeginCapture(context_.stream, cudaStreamCaptureModeGlobal), "starting a capture");
  work();
  check(cudaStreamEndCapture(context_.stream, &graph), "ending a capture");
  check(cudaGraphInstantiate(&instance, graph, 0), "preparing a graph");
  check(cudaGraphDestroy(graph), "destroying a graph");
  return [executable = std::shared_ptr<CUgraphExec_st>(instance, cudaGraphExecDestroy),
          stream = context_.stream] { check(cudaGraphLaunch(executable.get(), stream), "replaying"); };
}

}  // namespace graft::test
