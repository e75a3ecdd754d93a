#include "cli/experiment.hpp"

#include <fmt/format.h>

#include "cli/config_file.hpp"
#include "cli/profile.hpp"
#include "cli/starting_model.hpp"
#include "cli/summary.hpp"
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

Metric resolve(RunSettings& settings, const Dataset& dataset, const Checkpoint* start) {
  if (start) adopt_readout(*start, dataset, settings);
  settings.resolve(dataset);
  if (start) explain_start(*start, dataset, settings);
  return from_name<Metric>(settings.metric);
}

RunSettings& shared_among_processes(const Command& command, RunSettings& settings) {
  Processes* processes = command.processes();
  if (!processes) return settings;
  if (settings.optimizer.options.backpropagates()) {
    throw InputError(
        fmt::format("processes share out probes, and --optimizer {} has none; run it as one process, or use "
                    "zo, szo or jitter",
                    settings.optimizer.method));
  }
  settings.device.share_machine(processes->local_index(), processes->local_count(),
                                command.given("--threads"));
  return settings;
}

// Where each finds its files is its own affair.
void require_one_run(Processes& processes, const Command& command, const Dataset& dataset,
                     const Checkpoint* start) {
  Json run = config_of(command);
  for (const char* key : {"data", "edges", "split_file", "init"}) run.erase(key);
  const NodeFeatures& features = dataset.graphs.features();
  uint64_t edges = 0;
  for (int index = 0; index < dataset.graphs.size(); ++index) {
    const GraphView graph = dataset.graphs[index];
    edges = 31 * edges + fingerprint(graph.incoming.row_offsets) + fingerprint(graph.incoming.neighbours) +
            fingerprint(graph.edge_codes);
  }
  run["read"] = {edges,
                 fingerprint(features.codes),
                 fingerprint(features.dense),
                 fingerprint(features.sparse.columns),
                 fingerprint(features.sparse.values),
                 fingerprint(dataset.labels),
                 start ? fingerprint(start->weights) : 0};
  if (!processes.all_have(fingerprint(json_line(run))))
    throw InputError(
        "the processes differ in their options, data, device or threads, and must all be of one run");
}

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

}  // namespace

Experiment::Experiment(const Command& command, RunSettings& settings, const Checkpoint* start)
    : processes_(command.processes()),
      settings_(shared_among_processes(command, settings)),
      folder_(settings, is_own(processes_, 0)),
      backend_(settings.device.open()),
      dataset_(read_and_report(settings)),
      metric_(resolve(settings, dataset_, start)) {
  folder_.spare(dataset_.files);
  if (settings.profile) backend_ = std::make_unique<ProfiledBackend>(std::move(backend_));
  if (processes_) require_one_run(*processes_, command, dataset_, start);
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

Training Experiment::train(const std::string& label, const TrainingJob& job, const Split& split,
                           bool announced) {
  // This refuses a graph that is too large before it is encoded.
  naming_file(settings_.data.path,
              [&] { return batch_limits(job.model, dataset_.graphs, {job.schedule.batch_size, true}); });
  add_encodings(dataset_.graphs, dataset_.level, job.model.architecture, settings_.device.encoding_options(),
                encodings_);
  return run_training({*backend_, dataset_, encodings_, processes_}, label, job, split, announced);
}

Json& Experiment::train_and_keep(const TrainingJob& job, const Split& split, Json config) {
  const auto seed = static_cast<int64_t>(job.step.seed);
  const std::string label = fmt::format("seed {}", seed);
  const auto [trainer, history, rate, probe_chunk, expected_seconds, starting_score] =
      train(label, job, split, true);
  const Epoch& best = trainer->best_epoch();
  const Scores test = [&, &trained = *trainer] {
    Progress progress(label + ", test", std::ssize(split.test), examples_of(dataset_));
    return trained.test([&](int examples) { progress.step(examples, examples); });
  }();
  const Passes passes = trainer->runner().optimizer().passes_taken();
  sampling_seconds_ += trainer->runner().sampling_seconds();
  std::optional<Sharpness> sharpness;
  if (settings_.sharpness_draws != 0)
    unprofiled(*backend_,
               [&, &trained = *trainer] { sharpness = trained.sharpness(settings_.sharpness_draws); });
  if (job.start)
    compare_with_start(label, settings_.init, starting_score, best.valid, metric_, dataset_, split);
  const Score valid_score = best.valid.metrics.at(metric_), test_score = test.metrics.at(metric_);

  set_model(config, job.model);
  config["probe_chunk"] = probe_chunk;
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
                                 {"device_bytes", trainer->runner().planned_bytes()},
                                 {"sharpness", sharpness ? Json(sharpness->rise) : Json()},
                                 {"sharpness_error", sharpness ? Json(sharpness->standard_error) : Json()},
                                 {"trained_parameters", trainer->runner().optimizer().trained_count()},
                                 {"forward_passes", static_cast<int64_t>(passes.forward)},
                                 {"backward_passes", static_cast<int64_t>(passes.backward)},
                                 {"expected_seconds", json_of(expected_seconds)},
                                 {"starting_valid", json_of(starting_score)}});
}

void Experiment::finish(const std::string& model) {
  if (!is_own(processes_, 0)) return;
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
              {"sharpness", json_of(summarise(runs_, "sharpness").mean)},
              {"optimizer", settings_.optimizer.method},
              {"init", settings_.init.empty() ? Json() : Json(settings_.init)},
              {"processes", processes_ ? processes_->count() : 1},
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
