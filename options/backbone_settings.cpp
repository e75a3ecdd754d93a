#include "options/backbone_settings.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "engine/names.hpp"
#include "kernels/message_ops.hpp"
#include "options/job_settings.hpp"

namespace graft {
namespace {

struct Published {
  ModelSize size;
  int epochs, warmup_epochs, patience;
  Decay decay;
};

constexpr Published kGrover{
    {.layers = 3, .width = 100, .heads = kRowTokens, .ffn_width = 400}, 30, 2, 0, Decay::exponential};
constexpr Published kCompt{{.width = 256, .heads = 4}, 150, 30, 21, Decay::inverse_root};
constexpr double kGroverRate = 1e-3;

// Those of BBBP, and those of ESOL.
constexpr struct ComptRow {
  int layers;
  ComptOptions options;
  double lr_factor;
} kClassifying{4, {1, DistanceKernel::exp, Norm::layer}, 0.2},
    kRegressing{3, {1, DistanceKernel::softmax, Norm::scale}, 0.1};

const ComptRow& row_of(Task task) { return task == Task::regression ? kRegressing : kClassifying; }

void refuse_given(const Command& command, std::initializer_list<const char*> flags,
                  const std::string& reason) {
  for (const char* flag : flags) {
    if (command.given(flag)) throw InputError(fmt::format("{} {}", flag, reason));
  }
}

void fill_in(const ComptOptions& options, BackboneSettings& settings) {
  if (settings.head_layers < 0) settings.head_layers = options.head_layers;
  if (settings.distance_kernel.empty()) settings.distance_kernel = name_of(options.kernel);
  if (settings.norm.empty()) settings.norm = name_of(options.norm);
}

}  // namespace

void BackboneSettings::declare(Command& command) {
  command.heading("CoMPT (defaults: for classification; for regression)");
  command.number("--head-layers", head_layers, {0, kMaxLayers}, "Hidden layers in the head (default: 1)");
  command.choice("--distance-kernel", distance_kernel, names_of(DistanceKernel{}), "Default: exp; softmax");
  command.choice("--norm", norm, names_of(Norm{}), "Default: layer; scale");
  command.number("--lr-factor", lr_factor, {1e-12, 1e12},
                 "In place of --lr: the peak times the root of the width and of the warm-up's steps "
                 "(default: 0.2; 0.1)");
}

void BackboneSettings::adopt(const ComptOptions& options) {
  fill_in(options, *this);
  if (compt() != options)
    throw InputError(
        "the model of --init has its own --head-layers, --distance-kernel and --norm; leave them out");
}

ComptOptions BackboneSettings::compt() const {
  return {head_layers, from_name<DistanceKernel>(distance_kernel), from_name<Norm>(norm)};
}

void apply_backbone_defaults(const Command& command, JobSettings& settings) {
  const Backbone kind = settings.backbone.kind;
  if (kind != Backbone::compt)
    refuse_given(command, {"--head-layers", "--distance-kernel", "--norm", "--lr-factor"},
                 "is only for --model compt");
  if (kind == Backbone::transformer) return;
  const std::string unused = "means nothing to " + name_of(kind);
  refuse_given(command, {"--arch", "--top-k", "--head-width"}, unused);
  if (kind == Backbone::compt) refuse_given(command, {"--ffn-width"}, unused);
  if (settings.feature_dropout > 0) refuse_given(command, {"--feature-dropout"}, unused);
  if (settings.mask_hops != ModelConfig{}.mask_hops) refuse_given(command, {"--mask-hops"}, unused);
  if (settings.readout.empty()) settings.readout = name_of(Readout::mean);
  if (settings.readout != name_of(Readout::mean))
    throw InputError(name_of(kind) + " has a mean for its readout, and no other");
  if (command.given("--lr"))
    refuse_given(command, {"--lr-factor"}, "is in place of --lr; give one of the two");

  const Published& published = kind == Backbone::grover ? kGrover : kCompt;
  const auto unless_given = [&](const char* flag, auto& option, const auto& value) {
    if (!command.given(flag)) option = value;
  };
  for (const SizeOption& option : size_options()) {
    if (int& size = settings.size.*option.member; size == 0) size = published.size.*option.member;
  }
  Schedule& schedule = settings.schedule;
  unless_given("--epochs", schedule.epochs, published.epochs);
  unless_given("--warmup", schedule.warmup, static_cast<double>(published.warmup_epochs) / published.epochs);
  unless_given("--patience", schedule.patience, published.patience);
  unless_given("--schedule", settings.decay, name_of(published.decay));
  unless_given("--dropout", settings.dropout, std::vector(3, 0.0));
  unless_given("--weight-decay", settings.optimizer.options.weight_decay, 0.0);
  settings.optimizer.options.max_norm = std::numeric_limits<double>::infinity();
  settings.data.molecule_features = features_of(kind);
}

void resolve_backbone(Task task, JobSettings& settings) {
  BackboneSettings& backbone = settings.backbone;
  double& rate = settings.schedule.learning_rate;
  const bool takes_published_rate = rate < 0 && settings.optimizer.options.rule() == Update::adamw;
  if (backbone.kind == Backbone::grover && takes_published_rate) rate = kGroverRate;
  if (backbone.kind != Backbone::compt) return;
  const ComptRow& row = row_of(task);
  if (settings.size.layers == 0) settings.size.layers = row.layers;
  fill_in(row.options, backbone);
  if (settings.loss.empty() && task == Task::regression) settings.loss = name_of(LossKind::rmse);
  if (backbone.lr_factor == 0 && takes_published_rate) backbone.lr_factor = row.lr_factor;
  settings.schedule.root_factor = backbone.lr_factor / std::sqrt(settings.size.width);
}

Json published_rate(Backbone kind, Task task) {
  return kind == Backbone::grover ? Json{{"lr", kGroverRate}} : Json{{"lr_factor", row_of(task).lr_factor}};
}

Json compt_defaults(Task task) {
  const ComptRow& row = row_of(task);
  return {{"layers", row.layers},
          {"distance_kernel", name_of(row.options.kernel)},
          {"norm", name_of(row.options.norm)},
          {"lr_factor", row.lr_factor},
          {"loss", name_of(task == Task::regression ? LossKind::rmse : usual_loss(task))}};
}

ModelConfig backbone_model(const JobSettings& settings) {
  const BackboneSettings& backbone = settings.backbone;
  ModelConfig model = backbone_config(backbone.kind, settings.size,
                                      backbone.kind == Backbone::compt ? backbone.compt() : ComptOptions{});
  check(model);
  return model;
}

}  // namespace graft
