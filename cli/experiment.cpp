#include "cli/experiment.hpp"

#include <fmt/format.h>

#include "cli/config_file.hpp"
#include "cli/fingerprint.hpp"
#include "cli/profile.hpp"
#include "cli/run_outcome.hpp"
#include "cli/starting_model.hpp"
#include "cli/summary.hpp"
#include "data/cell_text.hpp"
#include "engine/names.hpp"
#include "options/model_choice.hpp"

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
  settings.make_paths_absolute();
  resolve_from(start, dataset, settings, note);
  return from_name<Metric>(settings.metric);
}

RunSettings& sharing_cores(const Command& command, const Processes* processes, RunSettings& settings) {
  DeviceSettings& device = settings.device;
  const bool threads_are_given = command.given("--threads");
  if (processes) device.share_machine(processes->local_index(), processes->local_count(), threads_are_given);
  if (!threads_are_given) device.threads = std::max(1, device.threads / device.workers);
  return settings;
}

// All that decides a run's results. Where its files lie does not, nor how many share the work.
Json identity_of(const Command& command, const Dataset& dataset, const Checkpoint* start) {
  Json options = config_of(command);
  for (const char* key : {"format_version", "data", "edges", "split_file", "init", "workers"})
    options.erase(key);
  Json identity{{"command", command.name()},
                {"data", fingerprint_data(dataset)},
                {"init", start ? Json(fingerprint(start->weights)) : Json()}};
  identity.update(options);
  return identity;
}

}  // namespace

Experiment::Experiment(const Command& command, RunSettings& settings, Processes* processes,
                       const Checkpoint* start)
    : command_(command),
      processes_(processes),
      start_(start),
      settings_(sharing_cores(command, processes, settings)),
      folder_(settings, is_own(processes, 0), command.name() == "search"),
      backend_(settings.device.open(note)),
      dataset_(read_and_report(settings)),
      metric_(resolve(settings, dataset_, start)) {
  folder_.spare(dataset_.files);
  if (settings.profile) backend_ = std::make_unique<ProfiledBackend>(std::move(backend_));
}

std::vector<int64_t> Experiment::begin() {
  const Json identity = identity_of(command_, dataset_, start_);
  if (processes() && !processes()->all_have(fingerprint(json_line({identity, settings_.device.workers}))))
    throw InputError(
        "the processes differ in their options, data, device or threads, and must all be of one run");
  folder_.open(identity);
  const size_t finished =
      processes() ? processes()->gather(folder_.runs().size()).front() : folder_.runs().size();
  std::vector<int64_t> seeds;
  for (auto index = static_cast<int>(finished); index < settings_.repeat; ++index)
    seeds.push_back(settings_.seed + index);
  return seeds;
}

const Split& Experiment::split(int64_t seed) {
  const SplitRule rule = settings_.split.rule();
  if (split_ && rule.kind == SplitKind::scaffold) return *split_;  // it is slow, and the same for every seed
  split_ = naming_file(settings_.data.path,
                       [&] { return make_split(dataset_, rule, seed, settings_.device.threads); });
  report(settings_.split.kind + " split", split_->notes);
  return *split_;
}

void Experiment::add_encodings_for(const TrainingJob& job) {
  naming_file(settings_.data.path, [&] {
    add_encodings(job.model, dataset_.graphs, dataset_.level, job.schedule.batch_size,
                  settings_.device.encoding_options(note), encodings_);
  });
}

std::optional<KeptRun> Experiment::train_and_keep(const TrainingJob& job, const Split& split, Json config) {
  Processes* sharers = job.step.optimizer.backpropagates() ? nullptr : processes();
  if (!sharers && !is_own(processes(), 0)) return std::nullopt;
  const auto seed = static_cast<int64_t>(job.step.seed);
  const std::string label = fmt::format("seed {}", seed);
  add_encodings_for(job);
  Training training;
  run_training({*backend_, dataset_, encodings_, split, folder_.states(), sharers},
               {label, fmt::format("seed-{}", seed), true}, job, training);
  Trainer& trainer = *training.trainer;
  RunOutcome outcome{job, training, dataset_};
  {
    Progress progress(label + ", test", std::ssize(split.test), examples_of(dataset_));
    outcome.test = trainer.test([&](int examples) { progress.step(examples, examples); });
  }
  sampling_seconds_ += trainer.runner().sampling_seconds();
  if (settings_.sharpness_draws != 0)
    unprofiled(*backend_, [&] { outcome.sharpness = trainer.sharpness(settings_.sharpness_draws); });
  if (job.start) {
    compare_with_start(label, settings_.init, training.log.starting_score, trainer.best_epoch().valid,
                       metric_, dataset_, split);
  }

  set_model(config, job.model);
  config["probe_chunk"] = training.log.probe_chunk;
  if (seed != settings_.seed) config.update({{"seed", seed}, {"repeat", 1}});
  folder_.write_seed(seed, {trainer.checkpoint(), config, metric_, training.log.history, dataset_, split});
  note_outcome(label, outcome);
  return KeptRun{result_entry(outcome), training.log.history};
}

void Experiment::finish(const std::string& model) {
  if (!is_own(processes(), 0)) return;
  const Json& runs = folder_.runs();
  const size_t targets = dataset_.targets.size();
  const Summary valid = summarise(runs, "valid", targets), test = summarise(runs, "test", targets);
  const std::string architecture = runs[0]["arch"];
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
              {"sharpness", json_of(summarise(runs, "sharpness").mean)},
              {"optimizer", settings_.optimizer.method},
              {"init", settings_.init.empty() ? Json() : Json(settings_.init)},
              {"processes", processes() ? processes()->count() : 1},
              {"seconds", seconds},
              {"resumed", folder_.resumed()},
              {"task", settings_.data.task},
              {"targets", settings_.data.targets},
              {"level", name_of(dataset_.level)},
              {"split", settings_.split.kind},
              {"graphs", dataset_.graphs.size()},
              {"skipped", dataset_.skipped.size()},
              {"graft_version", GRAFT_VERSION},
              {"runs", runs}};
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
