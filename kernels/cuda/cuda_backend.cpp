// The Backend on one GPU: one stream, one scratch buffer that operations use in turn, and CUDA graphs
// for recordings.
#include "kernels/cuda/cuda_backend.hpp"

#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <stdexcept>

#include "kernels/cuda/baselines.hpp"
#include "kernels/cuda/deferred_sums.hpp"
#include "kernels/cuda/handles.hpp"
#include "kernels/cuda/operations.hpp"
#include "kernels/cuda/staging.hpp"

namespace graft {
namespace {

using cuda::check;

// For what the driver allocates later: kernels on their first launch, and recordings.
constexpr size_t kDriverMargin = size_t{256} << 20;

cudaDeviceProp open_device(int index) {
  cudaDeviceProp device{};
  check(cudaSetDevice(index), "opening the GPU");
  check(cudaGetDeviceProperties(&device, index), "asking for the GPU's properties");
  return device;
}

cuda::Stream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return cuda::Stream(stream);
}

// Names the host's calls for a profiler, and costs next to nothing without one.
class NvtxRange {
 public:
  explicit NvtxRange(const char* name) { nvtxRangePushA(name); }
  NvtxRange(const NvtxRange&) = delete;
  NvtxRange& operator=(const NvtxRange&) = delete;
  ~NvtxRange() { nvtxRangePop(); }
};

class CudaBackend final : public Backend {
 public:
  // A build whose kernels do not suit the card fails here, and not in the first step.
  explicit CudaBackend(int index) : device_(open_device(index)) {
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
           std::max({cuda::linear_scratch(device_.multiProcessorCount), cuda::epilogue_scratch(workload),
                     cuda::embedding_scratch(workload.table_size), cuda::shortest_paths_scratch(workload),
                     cuda::attention_scratch(workload), cuda::aggregation_scratch(workload),
                     cuda::neighbour_attention_scratch(workload), cuda::bond_attention_scratch(workload),
                     cuda::loss_scratch(workload), cuda::shortfall_scratch(workload),
                     cuda::optimizer_scratch()});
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
    const NvtxRange range("upload");
    staging_->upload(device, host, bytes);
  }

  void download(void* host, const void* device, size_t bytes) override {
    refuse_while_recording();
    const NvtxRange range("download");
    if (bytes > 0)
      check(cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, stream_.get()), "downloading");
    wait();
  }

  void zero(void* device, size_t bytes) override {
    if (bytes > 0) check(cudaMemsetAsync(device, 0, bytes, stream_.get()), "zeroing memory");
  }

  std::function<void()> record(std::function<void()> work) override {
    const NvtxRange recording("record");
    const cuda::Graph graph = capture(work);
    cudaGraphExec_t instance = nullptr;
    check(cudaGraphInstantiate(&instance, graph.get(), 0), "preparing a recording");
    return [executable = std::shared_ptr<CUgraphExec_st>(cuda::ExecutableGraph(instance)),
            stream = stream_.get()] {
      const NvtxRange range("replay");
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
    const NvtxRange range("add_partial_sums");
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

  size_t cache_bytes() const override { return device_.l2CacheSize; }
  double exercise(const Arithmetic& op) override { return cuda::exercise(queue_, op); }
  Baselines* baselines() override { return &baselines_; }

  void gather(const Gather& op) override { run("gather", cuda::gather, op); }

  void linear(const Linear& op) override { run("linear", cuda::linear, blas_, op); }
  void linear_backward(const Linear& op, const LinearGradients& gradients) override {
    run("linear_backward", cuda::linear_backward, blas_, op, gradients);
  }
  void finish(const Finish& op) override { run("finish", cuda::finish, op); }
  void finish_backward(const Finish& op, const EpilogueGradients& gradients) override {
    run("finish_backward", cuda::finish_backward, op, gradients);
  }
  void embed(const Embedding& op) override { run("embed", cuda::embed, op); }
  void embed_backward(const Embedding& op, const float* output_gradient, float* table_gradient) override {
    run("embed_backward", cuda::embed_backward, op, output_gradient, table_gradient);
  }
  void project_sparse(const SparseProjection& op) override {
    run("project_sparse", cuda::project_sparse, op);
  }
  void project_sparse_backward(const SparseProjection& op, const float* output_gradient,
                               float* table_gradient) override {
    run("project_sparse_backward", cuda::project_sparse_backward, op, output_gradient, table_gradient);
  }
  void blend(const Blend& op) override { run("blend", cuda::blend, op); }
  void maximum(const Maximum& op) override { run("maximum", cuda::maximum, op); }
  void maximum_backward(const Maximum& op, const MaximumGradients& gradients) override {
    run("maximum_backward", cuda::maximum_backward, op, gradients);
  }
  void keep_top(const TopK& op) override { run("keep_top", cuda::keep_top, op); }
  void keep_top_backward(const TopK& op, const float* output_gradient, float* input_gradient) override {
    run("keep_top_backward", cuda::keep_top_backward, op, output_gradient, input_gradient);
  }

  void shortest_paths(const PackedGraphs& graphs, uint8_t* distance) override {
    run("shortest_paths", cuda::shortest_paths, graphs, distance);
  }
  void proximity(const PackedGraphs& graphs, float* proximity) override {
    run("proximity", cuda::proximity, graphs, proximity);
  }
  void attend(const Attention& op) override { run("attend", cuda::attend, op); }
  void attend_backward(const Attention& op, const AttentionGradients& gradients) override {
    run("attend_backward", cuda::attend_backward, op, gradients);
  }
  void aggregate(const Aggregation& op) override { run("aggregate", cuda::aggregate, op); }
  void aggregate_backward(const Aggregation& op, const AggregationGradients& gradients) override {
    run("aggregate_backward", cuda::aggregate_backward, op, gradients);
  }
  void attend_neighbours(const NeighbourAttention& op) override {
    run("attend_neighbours", cuda::attend_neighbours, op);
  }
  void attend_neighbours_backward(const NeighbourAttention& op,
                                  const NeighbourAttentionGradients& gradients) override {
    run("attend_neighbours_backward", cuda::attend_neighbours_backward, op, gradients);
  }
  void pool(const Pooling& op) override { run("pool", cuda::pool, op); }
  void pool_backward(const Pooling& op, const float* output_gradient, float* input_gradient) override {
    run("pool_backward", cuda::pool_backward, op, output_gradient, input_gradient);
  }

  void transfer(const Transfer& op) override { run("transfer", cuda::transfer, op); }
  void number_rows(const RowNumbering& op) override { run("number_rows", cuda::number_rows, op); }
  void describe_bonds(const BondFeatures& op) override { run("describe_bonds", cuda::describe_bonds, op); }
  void draw_depths(const DepthDraws& op) override { run("draw_depths", cuda::draw_depths, op); }
  void pass_messages(const Messages& op) override { run("pass_messages", cuda::pass_messages, op); }
  void pass_messages_backward(const Messages& op, const MessageGradients& gradients) override {
    run("pass_messages_backward", cuda::pass_messages_backward, op, gradients);
  }
  void attend_within_rows(const RowAttention& op) override {
    run("attend_within_rows", cuda::attend_within_rows, op);
  }
  void attend_within_rows_backward(const RowAttention& op, const RowAttentionGradients& gradients) override {
    run("attend_within_rows_backward", cuda::attend_within_rows_backward, op, gradients);
  }
  void normalise(const Normalisation& op) override { run("normalise", cuda::normalise, op); }
  void normalise_backward(const Normalisation& op, const NormalisationGradients& gradients) override {
    run("normalise_backward", cuda::normalise_backward, op, gradients);
  }
  void attend_bonds(const BondAttention& op) override { run("attend_bonds", cuda::attend_bonds, op); }
  void attend_bonds_backward(const BondAttention& op, const BondAttentionGradients& gradients) override {
    run("attend_bonds_backward", cuda::attend_bonds_backward, op, gradients);
  }
  void recur(const Recurrence& op) override { run("recur", cuda::recur, op); }
  void recur_backward(const Recurrence& op, const RecurrenceGradients& gradients) override {
    run("recur_backward", cuda::recur_backward, op, gradients);
  }

  void merge_views(const Loss& op, Output merged) override {
    run("merge_views", cuda::merge_views, op, merged);
  }
  void loss(const Loss& op) override { run("loss", cuda::loss, op); }
  void shortfall(const Loss& op, Goal goal) override { run("shortfall", cuda::shortfall, op, goal); }
  void perturb(const Perturbation& op) override { run("perturb", cuda::perturb, op); }
  void estimate_gradient(const GradientEstimate& op) override {
    run("estimate_gradient", cuda::estimate_gradient, op);
  }
  void share_by_graph(const GraphShares& op) override { run("share_by_graph", cuda::share_by_graph, op); }
  void jitter(const Jitter& op) override { run("jitter", cuda::jitter, op); }
  void estimate_jitter(const JitterEstimate& op) override {
    run("estimate_jitter", cuda::estimate_jitter, op);
  }
  void center(const Centering& op) override { run("center", cuda::center, op); }
  void start_inverse(const InverseStart& op) override { run("start_inverse", cuda::start_inverse, op); }
  void combine(const Combination& op) override { run("combine", cuda::combine, op); }
  void adamw(const AdamW& op) override { run("adamw", cuda::adamw, op); }
  void sgd(const Sgd& op) override { run("sgd", cuda::sgd, op); }

 private:
  void run(const char* name, auto operation, const auto&... arguments) {
    const NvtxRange range(name);
    operation(queue_, arguments...);
  }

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

  cudaDeviceProp device_;
  cuda::Stream stream_ = make_stream();
  cuda::Blas blas_{stream_.get(), device_};
  cuda::LibraryBaselines baselines_{stream_.get(), blas_};
  cuda::DeviceBytes scratch_;
  cuda::Queue queue_ = queue_with(nullptr, 0), arena_ = queue_;
  // Destroyed first, which waits for the stream.
  std::unique_ptr<cuda::Staging> staging_ = std::make_unique<cuda::Staging>(stream_.get(), 0);
  bool recording_ = false;
};

}  // namespace

std::unique_ptr<Backend> make_cuda_backend(int turn) {
  if (const auto reason = cuda_unavailable(turn)) throw std::runtime_error(*reason);
  int devices = 0;
  check(cudaGetDeviceCount(&devices), "counting the GPUs");
  return std::make_unique<CudaBackend>(turn % devices);
}

}  // namespace graft
