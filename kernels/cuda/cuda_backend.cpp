// The Backend on one GPU: one stream, one scratch buffer that operations use in turn, and CUDA graphs
// for recordings.
#include "kernels/cuda/cuda_backend.hpp"

#include <algorithm>
#include <stdexcept>

#include "kernels/cuda/blas.hpp"
#include "kernels/cuda/deferred_sums.hpp"
#include "kernels/cuda/handles.hpp"
#include "kernels/cuda/operations.hpp"
#include "kernels/cuda/staging.hpp"

namespace graft {
namespace {

using cuda::check;

// For what the driver allocates later: kernels on their first launch, and recordings.
constexpr size_t kDriverMargin = size_t{256} << 20;

cudaDeviceProp first_device() {
  cudaDeviceProp device{};
  check(cudaSetDevice(0), "opening the GPU");
  check(cudaGetDeviceProperties(&device, 0), "asking for the GPU's properties");
  return device;
}

cuda::Stream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return cuda::Stream(stream);
}

class CudaBackend final : public Backend {
 public:
  // A build whose kernels do not suit the card fails here, and not in the first step.
  CudaBackend() {
    const cuda::DeviceBytes memory = cuda::allocate_device(2 * sizeof(float));
    auto* values = reinterpret_cast<float*>(memory.get());
    zero(values, 2 * sizeof(float));
    blend({.rows = {1, reinterpret_cast<int32_t*>(values + 1)},
           .width = 1,
           .first = {values},
           .output = {values}});
    wait();
  }

  std::string kind() const override { return "cuda"; }

  std::string description() const override {
    return std::string(device_.name) + " (sm_" + std::to_string(device_.major * 10 + device_.minor) + ", " +
           std::to_string(device_.totalGlobalMem >> 20) + " MiB)";
  }

  size_t free_bytes() const override {
    size_t available = 0, total = 0;
    check(cudaMemGetInfo(&available, &total), "asking for the free memory");
    return available - std::min(available, kDriverMargin);
  }

  size_t scratch_bytes(const Workload& workload) const override {
    return cuda::DeferredSums::arena_bytes(workload) +
           std::max({cuda::epilogue_scratch(workload), cuda::embedding_scratch(workload.table_size),
                     cuda::shortest_paths_scratch(workload), cuda::attention_scratch(workload),
                     cuda::aggregation_scratch(workload), cuda::neighbour_attention_scratch(workload),
                     cuda::loss_scratch(workload), cuda::optimizer_scratch()});
  }

  void reserve(const Workload& workload) override {
    if (workload.replicas > cuda::kMaxReplicas)
      throw std::invalid_argument("a GPU runs at most " + std::to_string(cuda::kMaxReplicas) +
                                  " replicas at once");
    wait();
    // The old scratch goes first, so that the two never need room together.
    queue_ = arena_ = queue_with(nullptr, 0);
    scratch_.reset();
    const size_t bytes = scratch_bytes(workload), arena_bytes = cuda::DeferredSums::arena_bytes(workload);
    scratch_ = cuda::allocate_device(bytes);
    arena_ = queue_with(scratch_.get(), arena_bytes);
    queue_ = queue_with(scratch_.get() + arena_bytes, bytes - arena_bytes);
    staging_ = std::make_unique<cuda::Staging>(stream_.get(), workload.upload_bytes);
  }

  DeviceMemory allocate(size_t bytes) override {
    return {cuda::allocate_device(bytes).release(), cuda::DeviceBytes::deleter_type()};
  }

  void upload(void* device, const void* host, size_t bytes) override {
    refuse_while_recording();
    staging_->upload(device, host, bytes);
  }

  void download(void* host, const void* device, size_t bytes) override {
    refuse_while_recording();
    if (bytes > 0)
      check(cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, stream_.get()), "downloading");
    wait();
  }

  void zero(void* device, size_t bytes) override {
    if (bytes > 0) check(cudaMemsetAsync(device, 0, bytes, stream_.get()), "zeroing memory");
  }

  std::function<void()> record(std::function<void()> work) override {
    const cuda::Graph graph = capture(work);
    cudaGraphExec_t instance = nullptr;
    check(cudaGraphInstantiate(&instance, graph.get(), 0), "preparing a recording");
    return [executable = std::shared_ptr<CUgraphExec_st>(cuda::ExecutableGraph(instance)),
            stream = stream_.get()] {
      check(cudaGraphLaunch(executable.get(), stream), "replaying a recording");
    };
  }

  void defer_sums(const std::function<void()>& work) override {
    if (queue_.deferred) return work();
    cuda::DeferredSums sums(arena_);
    queue_.deferred = &sums;
    try {
      work();
    } catch (...) {
      queue_.deferred = nullptr;
      throw;
    }
    queue_.deferred = nullptr;
    sums.flush();
  }

  double time(const std::function<void()>& work) override {
    refuse_while_recording();
    const cuda::Event start = cuda::make_event(cudaEventDefault), end = cuda::make_event(cudaEventDefault);
    check(cudaEventRecord(start.get(), stream_.get()), "starting a timing");
    work();
    check(cudaEventRecord(end.get(), stream_.get()), "ending a timing");
    wait();
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start.get(), end.get()), "reading a timing");
    return milliseconds / 1e3;
  }

  void gather(const Gather& op) override { cuda::gather(queue_, op); }

  void linear(const Linear& op) override { cuda::linear(queue_, blas_, op); }
  void linear_backward(const Linear& op, const LinearGradients& gradients) override {
    cuda::linear_backward(queue_, blas_, op, gradients);
  }
  void finish(const Finish& op) override { cuda::finish(queue_, op); }
  void finish_backward(const Finish& op, const EpilogueGradients& gradients) override {
    cuda::finish_backward(queue_, op, gradients);
  }
  void embed(const Embedding& op) override { cuda::embed(queue_, op); }
  void embed_backward(const Embedding& op, const float* output_gradient, float* table_gradient) override {
    cuda::embed_backward(queue_, op, output_gradient, table_gradient);
  }
  void blend(const Blend& op) override { cuda::blend(queue_, op); }
  void maximum(const Maximum& op) override { cuda::maximum(queue_, op); }
  void maximum_backward(const Maximum& op, const MaximumGradients& gradients) override {
    cuda::maximum_backward(queue_, op, gradients);
  }

  void shortest_paths(const PackedGraphs& graphs, uint8_t* distance) override {
    cuda::shortest_paths(queue_, graphs, distance);
  }
  void proximity(const PackedGraphs& graphs, float* proximity) override {
    cuda::proximity(queue_, graphs, proximity);
  }
  void attend(const Attention& op) override { cuda::attend(queue_, op); }
  void attend_backward(const Attention& op, const AttentionGradients& gradients) override {
    cuda::attend_backward(queue_, op, gradients);
  }
  void aggregate(const Aggregation& op) override { cuda::aggregate(queue_, op); }
  void aggregate_backward(const Aggregation& op, const AggregationGradients& gradients) override {
    cuda::aggregate_backward(queue_, op, gradients);
  }
  void attend_neighbours(const NeighbourAttention& op) override { cuda::attend_neighbours(queue_, op); }
  void attend_neighbours_backward(const NeighbourAttention& op,
                                  const NeighbourAttentionGradients& gradients) override {
    cuda::attend_neighbours_backward(queue_, op, gradients);
  }
  void pool(const Pooling& op) override { cuda::pool(queue_, op); }
  void pool_backward(const Pooling& op, const float* output_gradient, float* input_gradient) override {
    cuda::pool_backward(queue_, op, output_gradient, input_gradient);
  }

  void loss(const Loss& op) override { cuda::loss(queue_, op); }
  void perturb(const Perturbation& op) override { cuda::perturb(queue_, op); }
  void estimate_gradient(const GradientEstimate& op) override { cuda::estimate_gradient(queue_, op); }
  void ascend(const Ascent& op) override { cuda::ascend(queue_, op); }
  void adamw(const AdamW& op) override { cuda::adamw(queue_, op); }

 private:
  void wait() { check(cudaStreamSynchronize(stream_.get()), "waiting for the GPU"); }

  cuda::Queue queue_with(std::byte* scratch, size_t bytes) const {
    return {stream_.get(), scratch, bytes, device_.multiProcessorCount};
  }

  // A recorded upload would replay whatever its staging slot came to hold.
  void refuse_while_recording() const {
    if (recording_) throw std::logic_error("recorded work cannot upload, download or be timed");
  }

  cuda::Graph capture(const std::function<void()>& work) {
    // Relaxed, so that whatever cuBLAS sets up on a first call cannot break the capture.
    check(cudaStreamBeginCapture(stream_.get(), cudaStreamCaptureModeRelaxed), "starting to record");
    recording_ = true;
    std::exception_ptr failure;
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    recording_ = false;
    cudaGraph_t captured = nullptr;
    const cudaError_t error = cudaStreamEndCapture(stream_.get(), &captured);
    cuda::Graph graph(captured);
    if (failure) {
      cudaGetLastError();  // a broken capture is only a consequence
      std::rethrow_exception(failure);
    }
    check(error, "recording");
    return graph;
  }

  cudaDeviceProp device_ = first_device();
  cuda::Stream stream_ = make_stream();
  cuda::Blas blas_{stream_.get(), device_};
  cuda::DeviceBytes scratch_;
  cuda::Queue queue_ = queue_with(nullptr, 0), arena_ = queue_;
  // Destroyed first, which waits for the stream.
  std::unique_ptr<cuda::Staging> staging_ = std::make_unique<cuda::Staging>(stream_.get(), 0);
  bool recording_ = false;
};

}  // namespace

std::unique_ptr<Backend> make_cuda_backend() {
  if (const auto reason = cuda_unavailable()) throw std::runtime_error(*reason);
  return std::make_unique<CudaBackend>();
}

}  // namespace graft
