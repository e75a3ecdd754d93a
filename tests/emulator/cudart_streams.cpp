// Stand-ins for the runtime's streams, events and graphs.
#include <fmt/core.h>

#include <deque>
#include <memory>
#include <utility>

#include "tests/emulator/checker.hpp"
#include "tests/emulator/counters.hpp"
#include "tests/emulator/device.hpp"

using namespace graft::emulator;

struct CUstream_st {};
struct CUevent_st {
  int64_t position = 0;  // how much work had been queued when it was recorded
  bool timed = false;
};
struct CUgraph_st {
  std::vector<Work> nodes;
};
struct CUgraphExec_st {
  std::shared_ptr<const CUgraph_st> graph;  // queued launches outlive cudaGraphExecDestroy
};

namespace {

struct Capture {
  cudaStream_t stream = nullptr;
  std::unique_ptr<CUgraph_st> graph;
  bool spoiled = false;
};

Capture capture;
std::deque<Work> queue;
int64_t completed = 0;

int64_t queued() { return completed + std::ssize(queue); }

void run_until(int64_t position) {
  if (completed >= position) return;
  checker::set_device_working(true);
  for (; completed < position; ++completed, queue.pop_front()) queue.front()();
  checker::set_device_working(false);
}

}  // namespace

namespace graft::emulator {

cudaError_t forbid_in_capture(const char* call) {
  if (!capture.graph) return cudaSuccess;
  capture.spoiled = true;
  return refuse(cudaErrorStreamCaptureUnsupported, fmt::format("{} is not permitted during capture", call));
}

cudaError_t submit(cudaStream_t stream, Work work) {
  if (!capture.graph) {
    ++counters.launches;
    queue.push_back(std::move(work));
    return cudaSuccess;
  }
  if (stream != capture.stream) return forbid_in_capture("work on another stream");
  if (capture.spoiled)
    return refuse(cudaErrorStreamCaptureInvalidated, "an earlier error spoiled the capture");
  capture.graph->nodes.push_back(std::move(work));
  return cudaSuccess;
}

cudaError_t wait_for_device(const char* call) {
  if (const cudaError_t error = forbid_in_capture(call)) return error;
  ++counters.host_waits;
  run_until(queued());
  return cudaSuccess;
}

}  // namespace graft::emulator

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  if (flags > cudaStreamNonBlocking) return refuse(cudaErrorInvalidValue, "unknown stream flags");
  *stream = new CUstream_st;
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  if (stream == nullptr) return refuse(cudaErrorInvalidResourceHandle, "destroying the default stream");
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) { return wait_for_device(__func__); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  *event = new CUevent_st{.timed = (flags & cudaEventDisableTiming) == 0};
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

// CUDA can capture an event, but then the host may not wait for it.
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t /*stream*/) {
  if (const cudaError_t error = forbid_in_capture(__func__)) return error;
  event->position = queued();
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  if (const cudaError_t error = forbid_in_capture(__func__)) return error;
  if (event->position <= completed) return cudaSuccess;
  ++(event->position == queued() ? counters.host_waits : counters.event_waits);
  run_until(event->position);
  return cudaSuccess;
}

// The emulator has no clock: each piece of work counts as a millisecond.
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  if (!start->timed || !end->timed) return refuse(cudaErrorInvalidResourceHandle, "an event has no timing");
  if (end->position > completed) return refuse(cudaErrorNotReady, "an event has not been reached");
  *milliseconds = static_cast<float>(end->position - start->position);
  return cudaSuccess;
}

// Every mode is as strict as cudaStreamCaptureModeGlobal.
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  if (stream == nullptr)
    return refuse(cudaErrorStreamCaptureUnsupported, "the default stream cannot capture");
  if (capture.graph) return refuse(cudaErrorIllegalState, "a capture is already in progress");
  capture = {stream, std::make_unique<CUgraph_st>()};
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  *graph = nullptr;
  if (!capture.graph || stream != capture.stream)
    return refuse(cudaErrorIllegalState, "the stream is not capturing");
  Capture ended = std::exchange(capture, {});
  if (ended.spoiled) return refuse(cudaErrorStreamCaptureInvalidated, "an earlier error spoiled the capture");
  *graph = ended.graph.release();
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {
  if (graph == nullptr) return refuse(cudaErrorInvalidValue, "instantiating a null graph");
  ++counters.allocations;
  *executable = new CUgraphExec_st{std::make_shared<CUgraph_st>(*graph)};
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t /*stream*/) {
  if (const cudaError_t error = forbid_in_capture(__func__)) return error;
  ++counters.graph_launches;
  counters.graph_nodes += std::ssize(executable->graph->nodes);
  queue.emplace_back([graph = executable->graph] {
    for (const Work& node : graph->nodes) node();
  });
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  if (graph == nullptr) return refuse(cudaErrorInvalidValue, "destroying a null graph");
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  if (executable == nullptr) return refuse(cudaErrorInvalidValue, "destroying a null executable graph");
  delete executable;
  return cudaSuccess;
}
