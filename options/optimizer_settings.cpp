#include "options/optimizer_settings.hpp"

#include <fmt/format.h>

#include "engine/names.hpp"

namespace graft {
namespace {

constexpr double kNotSet = -1;

std::vector<std::string> with_name(std::vector<std::string> names, const std::string& more) {
  names.insert(names.begin() + 1, more);
  return names;
}

// Each flag that only some methods read, and whether this one does.
std::vector<std::pair<std::string, bool>> flags_read(const OptimizerOptions& options,
                                                     const Schedule& schedule) {
  const bool probes = !options.backpropagates(), ascends = options.ascends();
  const Method method = options.method;
  return {{"--queries", options.uses(Estimator::rge) || method == Method::jitter},
          {"--probe-size", probes},
          {"--probe-decay", probes},
          {"--probe-chunk", probes},
          {"--sides", probes},
          {"--estimator", options.probes_weights()},
          {"--active-share", options.uses(Estimator::cge)},
          {"--whitening", method == Method::jitter},
          {"--radius", ascends},
          {"--radius-decay", ascends},
          {"--decay-epochs", (probes && schedule.probe_decay < 1) || (ascends && schedule.radius_decay < 1)},
          {"--momentum", options.rule() == Update::sgd},
          {"--base-optimizer", options.rule() == options.update},
          {"--looksam-period", method == Method::looksam},
          {"--looksam-alpha", method == Method::looksam},
          {"--rst-chance", method == Method::rst},
          {"--graphsam-beta", method == Method::graphsam}};
}

}  // namespace

MethodDefaults defaults_of(const OptimizerOptions& options, bool delicate) {
  MethodDefaults defaults;
  // These learn too slowly to overfit.
  if (options.probes_weights()) defaults.dropout = 0;
  if (options.probes_weights() && !options.uses(Estimator::cge) && !delicate) defaults.learning_rate = 1e-2;
  if (options.method == Method::jitter) defaults = {.learning_rate = 3e-3, .queries = 64, .sides = 1};
  if (options.method == Method::graphsam) defaults.radius_decay = 0.5;
  if (options.rule() == Update::sgd) defaults.learning_rate = 0.03;
  // A score moves in jumps, which a short probe seldom reaches.
  if (options.goal) defaults.probe_size = 1e-2;
  return defaults;
}

OptimizerOptions options_named(const std::string& method, const std::string& update,
                               const std::string& objective) {
  const auto spelled = [](const std::string& name) {
    return name.empty() || name == "adam" ? "adamw" : name;
  };
  OptimizerOptions options{.method = from_name<Method>(spelled(method)),
                           .update = from_name<Update>(spelled(update))};
  if (!objective.empty() && objective != "loss") options.goal = from_name<Goal>(objective);
  return options;
}

void OptimizerSettings::declare(Command& command, Schedule& schedule) {
  schedule.learning_rate = schedule.probe_size = schedule.radius_decay = kNotSet;
  command.choice("--optimizer", method, with_name(names_of(Method{}), "adam"),
                 "zo, szo and jitter use forward passes only");
  command.choice("--base-optimizer", update, with_name(names_of(Update{}), "adam"),
                 "What takes the step under the other methods (default: adamw)");
  command.number("--lr", schedule.learning_rate, {0, 1e38},
                 "The peak learning rate (default: 0.001; jitter 0.003; sgd 0.03; zo and szo 0.01, but 0.001 "
                 "with cge, --init or a sum readout)");
  command.number("--warmup", schedule.warmup, {0, 1}, "The share of the steps over which it rises");
  command.number("--weight-decay", options.weight_decay, {0, 1e3}, "Decoupled, as AdamW's");
  command.number("--momentum", options.momentum, {0, 0.9999}, "SGD's");
  command.words("--freeze", options.frozen,
                "Weights to leave as they are, as in input,blocks.0 (default: none)");
  command.words("--active", options.active,
                "The only weights to probe and train, as in query,key,value; beside cge, rge still takes all "
                "(default: all)");

  command.heading("Forward-only training");
  command.choice("--objective", objective, with_name(names_of(Goal{}), "loss"),
                 "zo, szo: what the probes measure");
  command.choices("--estimator", estimators, names_of(Estimator{}),
                  "zo, szo: random directions (default) or coordinates; szo takes one for each estimate");
  command.number("--sides", sides, {1, 2}, "Probes along a direction, likewise (default: 2; jitter 1)");
  command.number("--queries", options.queries, {1, 1e6},
                 "Random directions in one estimate (default: 20; jitter 64)");
  command.number("--active-share", options.active_share, {1e-9, 1},
                 "cge: the share of the active weights that a step probes");
  command.choice("--whitening", whitening, {"on", "off"}, "jitter: of each dense layer's input");
  command.number("--probe-size", schedule.probe_size, {1e-7, 1e3},
                 "The length of a probe (default: 0.001; 0.01 with --objective)");
  command.number("--probe-decay", schedule.probe_decay, {0, 1}, "Multiplies it every --decay-epochs");
  command.number("--probe-chunk", options.probe_chunk, {1, 1024},
                 "The most probes evaluated together; even or 1 (default: by device)");

  command.heading("The ascent of szo, sam and its variants");
  command.number("--radius", options.radius, {0, 1e3}, "Its length");
  command.number("--radius-decay", schedule.radius_decay, {0, 1},
                 "Multiplies it every --decay-epochs (default: 1; graphsam 0.5)");
  command.number("--decay-epochs", schedule.decay_epochs, {1, 1e7}, "Epochs from one decay to the next");
  command.number("--looksam-period", options.looksam_period, {1, 1e9}, "Steps from one ascent to the next");
  command.number("--looksam-alpha", options.looksam_alpha, {0, 1e3},
                 "The weight of the last ascent's finding");
  command.number("--rst-chance", options.rst_chance, {0, 1}, "That a step ascends");
  command.number("--graphsam-beta", options.graphsam_beta, {0, 1}, "The memory of the ascent's direction");
}

void OptimizerSettings::remember_typed(const Command& command) {
  for (const auto& [flag, read] : flags_read(options, {})) {
    if (command.given(flag)) typed_.push_back(flag);
  }
}

void OptimizerSettings::complete(Schedule& schedule, bool half_precision, const Notes& note) {
  const OptimizerOptions named = options_named(method, update, objective);
  options.method = named.method;
  options.update = update.empty() ? named.rule() : named.update;
  options.goal = named.goal;
  options.whitens = whitening == "on";
  method = name_of(options.method);
  update = name_of(options.rule());
  if (options.goal && !options.probes_weights()) {
    throw InputError(
        fmt::format("{1} needs a loss with a slope, and --objective {0} has none; use --optimizer zo or szo, "
                    "or --objective loss",
                    objective, method));
  }
  if (options.method == Method::jitter && half_precision)
    throw InputError("--precision fp16 would round jitter's probes away; use fp32");

  const MethodDefaults defaults = defaults_of(options);
  if (schedule.probe_size == kNotSet) schedule.probe_size = defaults.probe_size;
  if (schedule.radius_decay == kNotSet) schedule.radius_decay = defaults.radius_decay;
  if (options.queries == 0) options.queries = defaults.queries;
  if (estimators.empty()) estimators = {name_of(Estimator::rge)};
  if (sides.empty()) sides = {defaults.sides};
  if (std::max(estimators.size(), sides.size()) > (options.backpropagates() ? 2U : options.estimate_count()))
    throw InputError(
        "--estimator and --sides take one value or, under szo, one for each of its two estimates");
  options.estimates = {{{from_name<Estimator>(estimators.front()), sides.front()},
                        {from_name<Estimator>(estimators.back()), sides.back()}}};

  for (const auto& [flag, read] : flags_read(options, schedule)) {
    if (read || std::ranges::find(typed_, flag) == typed_.end()) continue;
    std::string beside;
    if (options.probes_weights() && (flag == "--queries" || flag == "--active-share"))
      beside = " --estimator " + estimators.front();
    if (flag == "--momentum" && options.method != Method::adamw) beside = " --base-optimizer " + update;
    if (flag == "--decay-epochs") beside = " and no decay";
    note(fmt::format("{} has no effect with --optimizer {}{}", flag, method, beside));
  }
}

void OptimizerSettings::resolve(Task task, bool delicate, Schedule& schedule) const {
  if (schedule.learning_rate == kNotSet && schedule.root_factor == 0)
    schedule.learning_rate = defaults_of(options, delicate).learning_rate;
  if (options.goal && !suits(from_name<Metric>(objective), task))
    throw InputError(fmt::format("--objective {} does not suit a {} task; give --objective loss", objective,
                                 name_of(task)));
}

}  // namespace graft
