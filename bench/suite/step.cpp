// Whole steps of a binary classifier on one batch: gathering, pair encodings, the model and the optimizer.
// Training has dropout, and a learning rate of zero, which costs the same and keeps the weights.
#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "bench/suite/formula.hpp"
#include "data/molecules.hpp"
#include "engine/runner.hpp"
#include "kernels/cpu/cpu_backend.hpp"

namespace graft::bench {
namespace {

constexpr double kDropout = 0.1;
constexpr float kProbeSize = 1e-5F;   // so short that a probe's loss is the weights' own
constexpr double kLossChange = 5e-3;  // that a move along the gradient is to cause
constexpr double kSlopeTolerance = 0.05;
constexpr int kCheckedGraphs = 3;
constexpr int kMostSkippedSteps = 24;  // the loss scale's whole range
constexpr int kAdamBytesPerWeight = 4 * 10;

class Problem {
 public:
  Problem(const Sample& sample, const Setting& setting)
      : all(sample.graphs.size()),
        sample_(sample),
        setting_(setting),
        config_{.architecture = setting.architecture,
                .size = size_of(setting.architecture.scale()),
                .schema = sample.graphs.schema()} {
    std::iota(all.begin(), all.end(), 0);
    for (const int graph : all) labels_.push_back(graph % 4 == 3 ? 0 : 1);
    add_encodings(sample.graphs, encodings_of(setting.architecture), setting.threads, encodings_);
  }

  // Without a method, it has the least memory that outputs need.
  std::unique_ptr<Runner> runner(Backend& backend, std::optional<Method> method) const {
    const OptimizerOptions optimizer{.method = method.value_or(Method::zo),
                                     .queries = setting_.queries,
                                     .probe_chunk = method ? setting_.probe_chunk : 1};
    return prepared(backend, sample_.graphs.size(),
                    StepOptions{.dropout = {kDropout, kDropout, kDropout},
                                .optimizer = optimizer,
                                .precision = setting_.precision});
  }

  // Against a few of the graphs, each alone on one thread of the CPU.
  double output_error(Runner& runner) const {
    const std::vector<float> found = runner.outputs(all);
    const auto cpu = make_cpu_backend(1);
    const std::unique_ptr<Runner> alone = prepared(*cpu, 1, std::nullopt);
    RelativeError error;
    error.add(1, 1);  // logits may be all but zero
    for (const float output : found) error.require_finite(output);
    for (int i = 0; i < kCheckedGraphs; ++i) {
      const int graph = all[i * (all.size() - 1) / (kCheckedGraphs - 1)];
      error.add(found[graph], alone->outputs(std::array{graph})[0]);
    }
    return error.value();
  }

  // Always of the first step, and so with the same dropout.
  double loss(Runner& runner) const {
    runner.step(all, {.probe_size = kProbeSize});
    return runner.take_mean_loss();
  }

  // The gradient's norm, against the loss's slope along it.
  double gradient_error(Runner& runner) const {
    for (int step = 0; step <= kMostSkippedSteps; ++step) {
      loss(runner);
      if (setting_.precision == Precision::fp32 || runner.loss_scale().steady_steps > 0) break;
    }
    const std::vector<float> gradient = runner.gradient(), weights = runner.weights();
    const double squares = std::inner_product(gradient.begin(), gradient.end(), gradient.begin(), 0.0);
    const auto loss_after = [&](double change) {
      std::vector<float> moved = weights;
      for (size_t i = 0; i < moved.size(); ++i)
        moved[i] += static_cast<float>(change * gradient[i] / squares);
      runner.set_weights(moved);
      return loss(runner);
    };
    const double change = std::min(kLossChange, kLossChange * squares);
    const double found = loss_after(change) - loss_after(-change);
    runner.set_weights(weights);
    return std::abs(found / (2 * change) - 1);
  }

  // Only the blocks' linear layers and attention's products count as arithmetic.
  Cost cost(const ParameterLayout& parameters, double forward_passes, bool backward) const {
    double weights = 0;
    for (const auto& tensor : parameters.tensors()) {
      if (tensor.shape.size() == 2 && tensor.start.kind == Start::Kind::uniform &&
          tensor.name.starts_with("blocks."))
        weights += static_cast<double>(tensor.size);
    }
    const ModelSize& size = config_.size;
    const double dense = 2 * weights * static_cast<double>(sample_.graphs.nodes());
    const double product = 2 * static_cast<double>(sample_.pairs_within(config_.visible_hops())) *
                           size.heads * size.head_width * size.layers;
    const bool trains = backward || forward_passes > 1;
    return {
        static_cast<double>(parameters.size()) * (4 * forward_passes + (trains ? kAdamBytesPerWeight : 0)),
        forward_passes * (dense + 2 * product) + (backward ? 2 * dense + 5 * product : 0)};
  }

  std::vector<int> all;

 private:
  std::unique_ptr<Runner> prepared(Backend& backend, int batch_size,
                                   const std::optional<StepOptions>& options) const {
    auto runner = std::make_unique<Runner>(
        backend, config_, Examples{&sample_.graphs, &encodings_, labels_, 1}, batch_size, options);
    runner->set_weights(runner->parameters().initial_weights(0));
    return runner;
  }

  const Sample& sample_;
  Setting setting_;
  ModelConfig config_;
  std::vector<float> labels_;
  NodeEncodings encodings_;
};

// Eigenvectors take cubic time, so a step that cannot run is refused before they are computed.
void check_before_encoding(Backend& backend, const std::string& name, const Sample& sample, Setting setting) {
  const EncodingChoice encodings = encodings_of(setting.architecture);
  if (!encodings.laplacian && !encodings.svd) return;
  if (sample.largest_graph > kMaxAtoms)
    throw DoesNotFit(fmt::format("the encodings le and svd take graphs of up to {} nodes", kMaxAtoms));
  setting.architecture[Gene::pe] = parse_gene_value(Gene::pe, "none");
  Problem(sample, setting).runner(backend, name == "forward" ? std::nullopt : std::optional(Method::adamw));
}

void run(Backend& backend, const std::string& name, const Sample& sample, const Setting& setting,
         const Measure& measure) {
  check_before_encoding(backend, name, sample, setting);
  const Problem problem(sample, setting);
  Trial trial{.pass = "step", .precision = setting.precision, .step_graphs = sample.graphs.size()};
  std::unique_ptr<Runner> runner;
  uint32_t step = 0;
  trial.work = [&] { runner->step(problem.all, {.step = step++, .probe_size = kProbeSize}); };
  // The outputs keep their own tolerance, on the scale of the looser one.
  const double output_weight = kSlopeTolerance / trial.tolerance;
  if (name == "forward") {
    runner = problem.runner(backend, std::nullopt);
    trial.cost = problem.cost(runner->parameters(), 1, false);
    trial.work = [&] { runner->forward(problem.all); };
    trial.check = [&](const Work&) { return problem.output_error(*runner); };
  } else if (name == "adam") {
    runner = problem.runner(backend, Method::adamw);
    trial.cost = problem.cost(runner->parameters(), 1, true);
    trial.tolerance = kSlopeTolerance;
    trial.check = [&](const Work&) {
      return worse(output_weight * problem.output_error(*runner), problem.gradient_error(*runner));
    };
  } else {
    const double plain_loss = problem.loss(*problem.runner(backend, Method::adamw));
    runner = problem.runner(backend, Method::szo);
    trial.cost = problem.cost(runner->parameters(), 4.0 * setting.queries, false);
    trial.tolerance = kSlopeTolerance;
    trial.check = [&, plain_loss](const Work&) {
      RelativeError error;
      error.add(problem.loss(*runner), plain_loss);
      for (const float value : runner->gradient()) error.require_finite(value);
      return worse(output_weight * problem.output_error(*runner), error.value());
    };
  }
  measure(trial);
}

}  // namespace

Case step_case(const std::string& name, const Sample& sample, const Setting& setting) {
  const ModelSize size = size_of(setting.architecture.scale());
  Shape shape{{"layers", size.layers}, {"width", size.width}};
  if (name == "szo") shape.emplace_back("queries", setting.queries);
  return {name, &sample, shape, {"step"}, [name, &sample, setting](Backend& backend, const Measure& measure) {
            run(backend, name, sample, setting, measure);
          }};
}

}  // namespace graft::bench
