#include "engine/backend_check.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/generated_graphs.hpp"
#include "engine/labels.hpp"

namespace graft {
namespace {

constexpr double kTolerance = 1e-4;
constexpr double kEstimateTolerance = 1e-2;  // an estimate divides the losses' rounding by the probe size
constexpr double kLossTolerance = 1e-3;      // Adam turns the rounding of a zero gradient into a full step
constexpr int kSteps = 3;
// A relu input within rounding of zero can fall either way, which moves the gradient by far more than
// rounding. That is rare, and a fault shows on every draw of the data.
constexpr int kDraws = 3;

struct Trace {
  std::vector<float> outputs, gradient, weights;
  std::vector<double> losses;

  bool operator==(const Trace&) const = default;
};

ModelConfig model_of(const CheckCase& check, Task task) {
  if (check.architecture == "grover") return backbone_config(Backbone::grover, {3, 100, 4, 0, 400});
  if (check.architecture == "compt") {
    return backbone_config(
        Backbone::compt, {2, 256, 4},
        task == Task::regression ? ComptOptions{1, DistanceKernel::softmax, Norm::scale} : ComptOptions{});
  }
  const Architecture architecture = parse_architecture(check.architecture);
  ModelConfig config{.architecture = architecture,
                     .size = size_of(architecture.scale()),
                     .readout = task == Task::regression ? Readout::sum : Readout::mean,
                     .schema = {{9, 4}, 3, {5, 2}}};
  config.size.layers = architecture.scale() == Scale::large ? 1 : 2;
  return config;
}

struct Problem {
  Problem(const CheckCase& check, uint64_t seed) {
    const Task task = check.loss == LossKind::binary       ? Task::binary
                      : check.loss == LossKind::multiclass ? Task::multiclass
                                                           : Task::regression;
    config = model_of(check, task);
    dataset = generate_graphs(check.graph_sizes, config.schema, task, 3, seed);
    graphs.resize(check.graph_sizes.size());
    std::iota(graphs.begin(), graphs.end(), 0);
    const LabelSpace space = label_space(dataset, graphs);
    labels = space.encode(dataset.labels);
    config.outputs = space.outputs();
    add_encodings(dataset.graphs, encodings_of(config.architecture), 1, encodings);
    options = {check.loss, {0.1, 0.1, 0.1}, {.method = check.method, .queries = 3, .probe_chunk = 4}, seed};
  }

  Trace trace(Backend& backend) const {
    Runner runner(backend, config,
                  {&dataset.graphs, &encodings, labels, static_cast<int>(dataset.targets.size())},
                  static_cast<int>(graphs.size()), options);
    runner.set_weights(runner.parameters().initial_weights(options.seed));
    Trace trace{.outputs = runner.outputs(graphs)};
    for (uint32_t step = 0; step < kSteps; ++step) {
      // Later batches are smaller, so that they replay a recording or make another.
      runner.step(std::span(graphs).subspan(step), {step, 1e-4F, 1e-2F});
      trace.losses.push_back(runner.take_mean_loss());
      if (step == 0) trace.gradient = runner.gradient();
    }
    trace.weights = runner.weights();
    return trace;
  }

  Dataset dataset;
  std::vector<int> graphs;
  std::vector<float> labels;
  NodeEncodings encodings;
  ModelConfig config;
  StepOptions options;
};

double norm(std::span<const float> values) {
  return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
}

double difference(std::span<const float> expected, std::span<const float> found, double least_norm = 0) {
  std::vector<float> errors(expected.size());
  std::ranges::transform(expected, found, errors.begin(), std::minus());
  return norm(errors) / std::max(norm(expected), least_norm);
}

void keep_worst(double& worst, double value) {
  if (std::isnan(value) || value > worst) worst = value;
}

CheckResult compare(const Problem& problem, Backend& trusted, Backend& tested) {
  const Trace expected = problem.trace(trusted), found = problem.trace(tested);
  CheckResult result{.output = difference(expected.outputs, found.outputs),
                     .repeats = found == problem.trace(tested)};
  const ParameterLayout layout = parameters_of(problem.config);
  const double least_norm = 1e-3 * norm(expected.gradient);  // a tensor's may be all but zero
  for (const auto& tensor : layout.tensors()) {
    const auto part = [&](const Trace& trace) {
      return std::span(trace.gradient).subspan(tensor.offset, tensor.size);
    };
    keep_worst(result.gradient, difference(part(expected), part(found), least_norm));
  }
  for (int step = 0; step < kSteps; ++step)
    keep_worst(result.loss, std::abs(found.losses[step] / expected.losses[step] - 1));
  const double gradient_tolerance =
      problem.options.optimizer.backpropagates() ? kTolerance : kEstimateTolerance;
  result.passed = result.repeats && result.output <= kTolerance && result.gradient <= gradient_tolerance &&
                  result.loss <= kLossTolerance;
  return result;
}

}  // namespace

std::vector<CheckCase> check_cases(bool quick) {
  using enum LossKind;
  const std::vector<int> few{1, 2, 9, 12}, sizes{1, 2, 70, 23, 14, 33, 5, 26};
  if (quick) return {{"gnn=gin", binary, Method::adamw, few}, {"gnn=gcn,pe=le", mse, Method::szo, few}};
  return {
      {"topology=vanilla,combine=alternate,gnn=gin,pe=dc,attn=pem+se,scale=mini", binary, Method::adamw,
       sizes},
      {"topology=jk,combine=parallel,gnn=gcn,pe=le,attn=se+mask,scale=mini", mse, Method::adamw, sizes},
      {"topology=residual,combine=before,gnn=sage,pe=svd,attn=pem,scale=small", mae, Method::adamw, sizes},
      {"topology=gcnii,combine=alternate,gnn=gat,pe=le+svd+dc,attn=mask,scale=small", multiclass,
       Method::adamw, sizes},
      {"topology=jk,combine=parallel,gnn=gatv2,pe=none,attn=none,scale=small", binary, Method::adamw, sizes},
      {"topology=residual,combine=parallel,gnn=gine,pe=le+rwse,attn=pem+se+mask,scale=mini", mse,
       Method::adamw, sizes},
      {"topology=vanilla,combine=before,gnn=none,pe=dc,attn=pem+se,scale=large", binary, Method::adamw,
       sizes},
      {"topology=gcnii,combine=before,gnn=none,pe=dc,attn=pem+se,scale=mini",
       binary,
       Method::adamw,
       {3, 600, 40, 300}},
      {"topology=residual,combine=alternate,gnn=gin,pe=dc,attn=pem+se,scale=mini", binary, Method::zo, sizes},
      {"topology=jk,combine=parallel,gnn=gat,pe=le+dc,attn=pem+se+mask,scale=small", mse, Method::szo, sizes},
      {"topology=gcnii,combine=alternate,gnn=gin,pe=dc,attn=pem+se,scale=mini", binary, Method::jitter,
       sizes},
      {"topology=vanilla,combine=alternate,gnn=sage,pe=dc,attn=se,scale=mini", multiclass, Method::sgd,
       sizes},
      {"topology=vanilla,combine=before,gnn=none,pe=dc,attn=pem+se,scale=mini", mse, Method::looksam, sizes},
      {"grover", binary, Method::adamw, few},
      {"compt", binary, Method::adamw, sizes},
      {"compt", rmse, Method::sam, few},
  };
}

CheckResult run_check(Backend& trusted, Backend& tested, const CheckCase& check) {
  CheckResult result;
  for (int draw = 0; draw < kDraws; ++draw) {
    result = compare(Problem(check, draw), trusted, tested);
    const bool could_be_a_relu =
        result.repeats && result.output <= kTolerance && std::isfinite(result.gradient);
    if (result.passed || !could_be_a_relu) break;
  }
  return result;
}

}  // namespace graft
