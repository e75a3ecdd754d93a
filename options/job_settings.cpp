#include "options/job_settings.hpp"

#include <fmt/format.h>

#include <cmath>

#include "engine/names.hpp"

namespace graft {
namespace {

constexpr SizeOption kSizeOptions[]{
    {"--layers", "layers", "Blocks (default: the scale's)", &ModelSize::layers, kMaxLayers},
    {"--width", "width", "Of a node's state (default: the scale's)", &ModelSize::width, kMaxWidth},
    {"--heads", "heads", "Of attention (default: the scale's)", &ModelSize::heads, kMaxWidth},
    {"--head-width", "head_width", "Of one head (default: the scale's)", &ModelSize::head_width,
     kMaxHeadWidth},
    {"--ffn-width", "ffn_width", "Of the FFN's hidden layer (default: the scale's)", &ModelSize::ffn_width,
     kMaxWidth}};

void resolve_readout(JobSettings& settings, const Dataset& dataset) {
  std::string& readout = settings.readout;
  Sampling& sampling = settings.sampling;
  if (dataset.level != Level::node && (settings.full_batch || sampling.depth > 0 || sampling.fanout > 0))
    throw InputError(
        "--depth, --fanout and --full-batch are for the nodes of one graph, and this data is not that");
  if (readout.empty() && dataset.level == Level::graph) readout = default_readout(dataset.task);
  if (readout.empty()) readout = dataset.level == Level::node ? "root" : "node";
  if (!suits(from_name<Readout>(readout), dataset.level)) {
    throw InputError(fmt::format("--readout {} does not suit labels of {}", readout,
                                 dataset.level == Level::graph ? "graphs" : "these nodes"));
  }
  if (readout != "root") return;
  if (sampling.depth == 0) sampling.depth = Sampling{}.depth;
  if (sampling.fanout == 0) sampling.fanout = Sampling{}.fanout;
}

// ROC-AUC teaches nothing on a batch in which no target has both classes.
void check_batches_have_pairs(const JobSettings& settings, const Dataset& dataset, const Notes& note) {
  if (settings.optimizer.options.goal != Goal::roc_auc || settings.readout == "node") return;
  const int batch = settings.schedule.batch_size;
  if (batch == 1)
    throw InputError("--objective roc_auc compares examples, so --batch-size must be more than 1");
  double barren = 1;
  for (size_t target = 0; target < dataset.targets.size(); ++target) {
    double shares[2] = {}, labelled = 0;
    for (int example = 0; example < dataset.examples(); ++example) {
      const double label = dataset.labels_of(example)[target];
      labelled += dataset.is_labelled(example);
      if (!std::isnan(label)) ++shares[label == 1];
    }
    const auto lacks = [&](double count) { return std::pow(1 - count / labelled, batch); };
    barren *= lacks(shares[0]) + lacks(shares[1]) - lacks(shares[0] + shares[1]);
  }
  if (barren > 0.1) {
    note(fmt::format(
        "about {:.0f}% of the batches will lack a class, and teach nothing; a larger --batch-size helps",
        100 * barren));
  }
}

void resolve_objective(JobSettings& settings, const Dataset& dataset) {
  const Task task = dataset.task;
  const auto refuse = [&](const char* flag, const std::string& value) {
    throw InputError(fmt::format("{} {} does not suit a {} task", flag, value, name_of(task)));
  };
  std::string &loss = settings.loss, &metric = settings.metric, &weights = settings.class_weights;
  if (loss.empty()) loss = default_loss(task);
  if (task == Task::regression ? !suits(main_metric(from_name<LossKind>(loss)), task) : loss != name_of(task))
    refuse("--loss", loss);
  settings.optimizer.resolve(task, settings.readout == "sum" || settings.fine_tunes, settings.schedule);
  const bool balances = dataset.balances_classes && task == Task::multiclass;
  if (metric.empty() && settings.optimizer.options.goal && !balances) metric = settings.optimizer.objective;
  if (metric.empty())
    metric = name_of(balances ? Metric::balanced_accuracy : main_metric(from_name<LossKind>(loss)));
  if (!suits(from_name<Metric>(metric), task)) refuse("--metric", metric);
  if (weights.empty()) weights = balances ? "balanced" : "none";
  if (weights != "none" && task != Task::multiclass) refuse("--class-weights", weights);
}

}  // namespace

std::span<const SizeOption> size_options() { return kSizeOptions; }
std::string default_readout(Task task) { return task == Task::regression ? "sum" : "mean"; }
std::string default_loss(Task task) { return name_of(usual_loss(task)); }

void JobSettings::declare(Command& command) {
  split.declare(command);
  command.number("--seed", seed, kSeedBounds, "Of the split, the weights and every draw");
  device.declare(command);
  device.declare_precision(command);
  device.declare_cache(command);

  command.heading("The nodes of one graph");
  command.number("--depth", sampling.depth, {1, kMaxDepth}, "Hops sampled around each node (default: 2)");
  command.number("--fanout", sampling.fanout, {1, kMaxAttendedNodes},
                 "Neighbours sampled at each hop (default: 10)");
  command.flag("--full-batch", full_batch,
               "Take the whole graph in every step, for six times the default epochs");

  command.heading("Model");
  for (const SizeOption& option : kSizeOptions) {
    command.number(option.flag, size.*option.member, {1, static_cast<double>(option.most)}, option.help);
  }
  command.choice("--readout", readout, names_of(Readout{}),
                 "Of a graph: by default sum for regression, otherwise mean");
  command.number("--mask-hops", mask_hops, {0, kFarthest - 1}, "How far a node sees under attn=mask");
  command.number("--top-k", top_k, {1, kMaxWidth},
                 "A node's largest activations that reach Q, K and V (default: all)");
  command.number("--dropout", dropout, {0, 0.99},
                 "One rate, or three: attention,FFN,GNN (default: 0.1; zo and szo 0)");
  command.number("--feature-dropout", feature_dropout, {0, 0.99}, "The rate for the nodes' real features");

  command.heading("Training");
  command.choice("--loss", loss, names_of(LossKind{}), "Default: the task's; mse for regression");
  command.choice("--class-weights", class_weights, {"none", "balanced"},
                 "multiclass: in the loss (default: the data's custom)");
  command.choice("--metric", metric, names_of(Metric{}),
                 "The score that chooses the epoch (default: the task's)");
  command.number("--batch-size", schedule.batch_size, {1, 1 << 20}, "Graphs or neighbourhoods in a step");
  command.number("--steps", schedule.steps, {1, 4e9}, "In place of --epochs (default: none)");
  command.choice("--schedule", decay, names_of(Decay{}), "How the learning rate falls after its warm-up");

  command.heading("Optimizer");
  optimizer.declare(command, schedule);
  command.heading("Training");
}

void JobSettings::complete(Command& command, const Notes& note, const std::function<void()>& fill_in) {
  if (command.given("--epochs") && command.given("--steps"))
    throw InputError("give --epochs or --steps, not both");
  optimizer.remember_typed(command);
  if (fill_in) fill_in();

  split.complete();
  if (full_batch && !readout.empty() && readout != "node")
    throw InputError("--full-batch means --readout node");
  if (full_batch) readout = "node";
  if (readout == "node" && (sampling.depth > 0 || sampling.fanout > 0))
    throw InputError("a full batch samples nothing, so it takes no --depth or --fanout");
  if (full_batch && !command.given("--epochs")) schedule.epochs *= kFullBatchEpochFactor;
  optimizer.complete(schedule, from_name<Precision>(device.precision) == Precision::fp16, note);
  if (dropout.empty()) dropout = {defaults_of(optimizer.options).dropout};
  if (dropout.size() == 1) dropout.resize(3, dropout[0]);
  if (dropout.size() != 3) throw InputError("--dropout takes one rate, or three: attention,FFN,GNN");
}

void JobSettings::resolve(const Dataset& dataset, const Notes& note) {
  split.resolve(dataset, seed, note);
  resolve_backbone(dataset.task, *this);
  schedule.decay = from_name<Decay>(decay);
  resolve_readout(*this, dataset);
  resolve_objective(*this, dataset);
  check_batches_have_pairs(*this, dataset, note);
  if (feature_dropout > 0 && dataset.graphs.schema().node_dense == 0)
    note("--feature-dropout has no effect without real features");
  optimizer.options.probe_chunk = device.probe_chunk(optimizer.options.probe_chunk);
}

ModelConfig JobSettings::sized(const Architecture& architecture, bool plain) const {
  if (backbone.kind != Backbone::transformer) return backbone_model(*this);
  ModelConfig model{.architecture = architecture,
                    .size = size_of(architecture.scale()),
                    .mask_hops = mask_hops,
                    .plain = plain,
                    .top_k = top_k};
  for (const SizeOption& option : kSizeOptions) {
    if (size.*option.member > 0) model.size.*option.member = size.*option.member;
  }
  check(model);
  return model;
}

TrainingJob JobSettings::job(const Architecture& architecture, int64_t run_seed, bool plain) const {
  ModelConfig model = sized(architecture, plain);
  model.readout = from_name<Readout>(readout);
  if (model.readout == Readout::root) model.sampling = sampling;
  return {model,
          {.loss = from_name<LossKind>(loss),
           .dropout = {dropout[0], dropout[1], dropout[2], feature_dropout},
           .optimizer = optimizer.options,
           .seed = static_cast<uint64_t>(run_seed),
           .precision = from_name<Precision>(device.precision)},
          schedule,
          from_name<Metric>(metric),
          class_weights == "balanced",
          device.threads};
}

}  // namespace graft
