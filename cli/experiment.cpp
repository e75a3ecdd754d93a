#include "cli/experiment.hpp"

#include <fmt/format.h>

#include <cmath>

#include "cli/config_file.hpp"
#include "cli/profile.hpp"
#include "data/cell_text.hpp"
#include "engine/names.hpp"

namespace graft::cli {
namespace {

constexpr int kResultFormat = 1;

std::string extent_of(const Dataset& dataset) {
  const GraphSet& graphs = dataset.graphs;
  if (dataset.format == Format::smiles)
    return fmt::format("{} molecules ({} rows skipped)", graphs.size(), dataset.skipped.size());
  return fmt::format("{}, {} and {}", counted(graphs.size(), "graph"), counted(graphs.nodes(), "node"),
                     counted(graphs.undirected_edges(), "edge"));
}

Dataset read_and_report(RunSettings& settings) {
  Dataset dataset = settings.data.read(settings.device.threads);
  report(settings.data.path, dataset.notes, dataset.skipped, "graft inspect");
  if (dataset.targets.empty()) {
    const bool edges_alone = dataset.format == Format::edge_list;
    throw InputError(
        fmt::format("{}: there are no labels to learn{}", settings.data.path,
                    edges_alone ? "; give a table of nodes as DATA, and this with --edges" : ""));
  }
  note(fmt::format("data: {}; {} on {}{}", extent_of(dataset), settings.data.task,
                   fmt::join(settings.data.targets, ", "),
                   dataset.level == Level::graph ? "" : ", of nodes"));
  return dataset;
}

Metric resolve(RunSettings& settings, const Dataset& dataset) {
  settings.resolve(dataset);
  return from_name<Metric>(settings.metric);
}

const char* examples_of(const Dataset& dataset) { return dataset.level == Level::node ? "nodes" : "graphs"; }

Json all_metrics(const Scores& scores) {
  Json values;
  for (const auto& [metric, score] : scores.metrics)
    values[std::string(to_string(metric))] = json_of(score.value);
  return values;
}

Json by_target(const Score& score, const Dataset& dataset) {
  Json values;
  for (size_t target = 0; target < dataset.targets.size(); ++target)
    values[dataset.targets[target].name] = json_of(score.by_target[target]);
  return values;
}

// Says so where scores are means over only some of the targets.
std::string coverage(int fewest, int most, size_t targets) {
  if (most == 0 || std::cmp_equal(fewest, targets)) return {};
  return fmt::format(" ({}{} of {} targets)", fewest < most ? fmt::format("{} to ", fewest) : "", most,
                     targets);
}

struct Summary {
  std::optional<double> mean, deviation;
  int runs = 0;  // those whose score is defined
  std::string coverage;
};

Summary summarise(const Json& runs, const std::string& part, size_t targets) {
  std::vector<double> values;
  std::vector<int> scored;
  for (const Json& run : runs) {
    if (run[part].is_null()) continue;
    values.push_back(run[part]);
    scored.push_back(run[part + "_targets"]);
  }
  if (values.empty()) return {};
  Summary summary{.runs = static_cast<int>(values.size()),
                  .coverage = coverage(std::ranges::min(scored), std::ranges::max(scored), targets)};
  double sum = 0, squares = 0;
  for (const double value : values) sum += value;
  for (const double value : values) squares += std::pow(value - sum / summary.runs, 2);
  summary.mean = sum / summary.runs;
  if (summary.runs > 1) summary.deviation = std::sqrt(squares / (summary.runs - 1));
  return summary;
}

std::string describe(const Summary& summary, int runs) {
  std::string text = figure(summary.mean);
  if (summary.deviation) text += " ± " + figure(summary.deviation);
  if (summary.mean && runs > 1)
    text += summary.runs == runs ? fmt::format(" ({} seeds)", runs)
                                 : fmt::format(" ({} of {} seeds)", summary.runs, runs);
  return text + summary.coverage;
}

}  // namespace

Experiment::Experiment(RunSettings& settings)
    : settings_(settings),
      folder_(settings),
      backend_(settings.device.open()),
      dataset_(read_and_report(settings)),
      metric_(resolve(settings, dataset_)) {
  folder_.spare(dataset_.files);
  if (settings.profile) backend_ = std::make_unique<ProfiledBackend>(std::move(backend_));
  folder_.create();
}

const Split& Experiment::split(int64_t seed) {
  const SplitRule rule = settings_.split.rule();
  if (split_ && rule.kind == SplitKind::scaffold) return *split_;  // it is slow, and the same for every seed
  split_ = naming_file(settings_.data.path,
                       [&] { return make_split(dataset_, rule, seed, settings_.device.threads); });
  report(settings_.split.kind + " split", split_->notes);
  return *split_;
}

Training Experiment::train(const std::string& label, const TrainingJob& job, const Split& split) {
  // This refuses a graph that is too large before it is encoded.
  naming_file(settings_.data.path,
              [&] { return batch_limits(job.model, dataset_.graphs, {job.schedule.batch_size, true}); });
  add_encodings(dataset_.graphs, dataset_.level, job.model.architecture, settings_.device.encoding_options(),
                encodings_);
  Training training{std::make_unique<Trainer>(*backend_, dataset_, encodings_, split, job)};
  Progress progress(label, training.trainer->total_steps(), examples_of(dataset_));
  while (!training.trainer->finished()) {
    const Epoch epoch = training.trainer->train_epoch([&](int examples) { progress.step(examples); });
    training.history.push_back({epoch, progress.seconds()});
    progress.set_detail(fmt::format("; epoch {}: loss {}, valid {} {}", epoch.number, figure(epoch.loss),
                                    to_string(metric_), figure(epoch.valid.metrics.at(metric_).value)));
  }
  if (const int64_t extra = training.trainer->extra_updates(); extra > 0)
    note(fmt::format("{}: batches larger than planned were taken in parts, at {}", label,
                     counted(extra, "more update")));
  training.graphs_per_second = static_cast<double>(progress.examples()) / progress.seconds();
  return training;
}

Json& Experiment::train_and_keep(const TrainingJob& job, const Split& split, Json config) {
  const auto seed = static_cast<int64_t>(job.step.seed);
  const std::string label = fmt::format("seed {}", seed);
  const auto [trainer, history, rate] = train(label, job, split);
  const Epoch& best = trainer->best_epoch();
  const Scores test = [&, &trained = *trainer] {
    Progress progress(label + ", test", std::ssize(split.test), examples_of(dataset_));
    return trained.test([&](int examples) { progress.step(examples, examples); });
  }();
  sampling_seconds_ += trainer->runner().sampling_seconds();
  const Score valid_score = best.valid.metrics.at(metric_), test_score = test.metrics.at(metric_);

  set_model(config, job.model);
  if (seed != settings_.seed) config.update({{"seed", seed}, {"repeat", 1}});
  folder_.write_seed(seed, {trainer->checkpoint(), config, metric_, history, dataset_, split});

  const auto show = [&](const Score& score) {
    return figure(score.value) + coverage(score.targets, score.targets, dataset_.targets.size());
  };
  note(fmt::format("{}: valid {} {} at epoch {} of {}, test {}; {:.0f} {}/s", label, to_string(metric_),
                   show(valid_score), best.number, history.size(), show(test_score), rate,
                   examples_of(dataset_)));
  if (!valid_score.value) {
    note(trainer->merit() ? "the validation part lacks a class, so cross-entropy chose the epoch"
                          : "the validation part has no label, so the last epoch was kept");
  }
  const int64_t skipped_steps = trainer->skipped_steps();
  if (skipped_steps > 0)
    note(fmt::format("{}: {} of {} steps overflowed fp16 and were skipped", label, skipped_steps,
                     trainer->total_steps()));
  return runs_.emplace_back(Json{{"seed", seed},
                                 {"arch", to_string(job.model.architecture)},
                                 {"parameters", trainer->parameters()},
                                 {"valid", json_of(valid_score.value)},
                                 {"test", json_of(test_score.value)},
                                 {"valid_targets", valid_score.targets},
                                 {"test_targets", test_score.targets},
                                 {"valid_by_target", by_target(valid_score, dataset_)},
                                 {"test_by_target", by_target(test_score, dataset_)},
                                 {"valid_metrics", all_metrics(best.valid)},
                                 {"test_metrics", all_metrics(test)},
                                 {"best_epoch", best.number},
                                 {"epochs", history.size()},
                                 {"skipped_steps", skipped_steps},
                                 {"train_seconds", history.back().seconds},
                                 {"graphs_per_second", rate},
                                 {"device_bytes", trainer->runner().planned_bytes()}});
}

void Experiment::finish(const std::string& model) {
  const size_t targets = dataset_.targets.size();
  const Summary valid = summarise(runs_, "valid", targets), test = summarise(runs_, "test", targets);
  const std::string architecture = runs_[0]["arch"];
  const double seconds = watch_.seconds();
  Json result{{"format_version", kResultFormat},
              {"arch", architecture},
              {"model", model.empty() ? Json() : Json(model)},
              {"device", backend_->kind()},
              {"hardware", backend_->description()},
              {"precision", settings_.device.precision},
              {"metric", to_string(metric_)},
              {"valid", json_of(valid.mean)},
              {"test", json_of(test.mean)},
              {"valid_deviation", json_of(valid.deviation)},
              {"test_deviation", json_of(test.deviation)},
              {"seconds", seconds},
              {"task", settings_.data.task},
              {"targets", settings_.data.targets},
              {"level", name_of(dataset_.level)},
              {"split", settings_.split.kind},
              {"graphs", dataset_.graphs.size()},
              {"skipped", dataset_.skipped.size()},
              {"graft_version", GRAFT_VERSION},
              {"runs", runs_}};
  const auto* profiled = dynamic_cast<const ProfiledBackend*>(backend_.get());
  const std::vector<OperationTime> times = profiled != nullptr
                                               ? with_sampling(profiled->times(), sampling_seconds_)
                                               : std::vector<OperationTime>();
  if (profiled != nullptr) result["profile"] = profile_json(times);
  folder_.write_result(result);
  if (!model.empty()) fmt::print("model  {}\n", model);
  fmt::print("arch   {}\nmetric {}\nvalid  {}\ntest   {}\ntime   {}\nfolder {}\n", architecture,
             to_string(metric_), describe(valid, settings_.repeat), describe(test, settings_.repeat),
             duration(seconds), folder_.root().string());
  if (profiled != nullptr) print_profile(times);
}

}  // namespace graft::cli
