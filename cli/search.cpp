// graft search: short trainings of sampled architectures, then a long one of the winner. Each seed is a
// search of its own, since one seed's test examples are in another's validation part.
#include <fmt/format.h>

#include "cli/config_file.hpp"
#include "cli/experiment.hpp"
#include "cli/subcommands.hpp"
#include "data/input_error.hpp"
#include "nas/egtas.hpp"

namespace graft::cli {
namespace {

struct SearchSettings : RunSettings {
  std::string strategy = "egtas";
  std::string space;
  int samples = EgtasOptions{}.samples;
  int final_epochs = kDefaultEpochs;
};

// Trains one seed's candidates, and keeps trials.jsonl up to date.
class Trials {
 public:
  Trials(Experiment& experiment, const SearchSettings& settings, const Split& split, int64_t seed, int count)
      : experiment_(experiment), settings_(settings), split_(split), seed_(seed), count_(count) {}

  Outcome advance(const Trial& trial, int epochs) {
    const Stopwatch watch;
    const std::string label = fmt::format("trial {}/{}", trial.id + 1, count_);
    Json line{{"trial", trial.id},
              {"arch", to_string(trial.architecture)},
              {"metric", to_string(experiment_.metric())},
              {"valid", nullptr}};
    Outcome outcome;
    try {
      outcome.score = train(label, trial, epochs, line);
    } catch (const Diverged& error) {
      outcome.failure = error.what();
    } catch (const DoesNotFit& error) {
      outcome.failure = error.what();
    }
    line.update({{"seconds", watch.seconds()}, {"error", outcome.score ? Json() : Json(outcome.failure)}});
    lines_ += json_line(line);
    experiment_.folder().write_trials(seed_, lines_);
    const std::string score =
        figure(line["valid"].is_null() ? std::nullopt : std::optional<double>(line["valid"]));
    note(fmt::format("{}: {}: {}; {} left", label, to_string(trial.architecture),
                     outcome.score ? "valid " + score : outcome.failure,
                     duration(watch_.seconds() / (trial.id + 1) * (count_ - trial.id - 1))));
    return outcome;
  }

  // ROC-AUC is undefined where the validation part lacks a class.
  bool ranks_by_cross_entropy() const { return ranks_by_cross_entropy_; }

 private:
  double train(const std::string& label, const Trial& trial, int epochs, Json& line) {
    TrainingJob job = settings_.job(trial.architecture, seed_);
    job.schedule.epochs = epochs;
    const Training training = experiment_.train(label, job, split_);
    const Trainer& trainer = *training.trainer;
    if (!trainer.merit())
      throw InputError("the validation part has no label to search by; try another seed or split");
    const Scores& scores = trainer.best_epoch().valid;
    const std::optional<double> valid = scores.metrics.at(experiment_.metric()).value;
    ranks_by_cross_entropy_ = !valid;
    line.update({{"valid", json_of(valid)},
                 {"valid_cross_entropy", json_of(scores.cross_entropy)},
                 {"best_epoch", trainer.best_epoch().number},
                 {"epochs", training.history.size()},
                 {"parameters", trainer.parameters()}});
    return *trainer.merit();
  }

  Experiment& experiment_;
  const SearchSettings& settings_;
  const Split& split_;
  int64_t seed_;
  int count_;
  std::string lines_;
  bool ranks_by_cross_entropy_ = false;
  Stopwatch watch_;
};

Json report_surrogates(const EgtasResult& result, Metric metric, bool by_cross_entropy) {
  Json reports = Json::array();
  for (const auto& [surrogate, mse, tau] : result.reports) {
    note(fmt::format("surrogate {:16} cross-validated MSE {}, Kendall's tau {}{}", surrogate_name(surrogate),
                     figure(mse), figure(tau), surrogate == result.surrogate ? " (chosen)" : ""));
    reports.push_back(
        {{"name", surrogate_name(surrogate)}, {"mse", json_of(mse)}, {"kendall_tau", json_of(tau)}});
  }
  note("winner: " + to_string(result.winner));
  return {
      {"trials", result.trials.size()},
      {"surrogates", reports},
      {"surrogate", surrogate_name(result.surrogate)},
      {"ranked_by", by_cross_entropy ? "cross_entropy" : to_string(metric)},
      {"predicted_score", result.predicted_score * (higher_is_better(metric) && !by_cross_entropy ? 1 : -1)},
      {"winner_trial", result.winner_trial ? Json(*result.winner_trial) : Json()}};
}

// What `graft train` needs to repeat the final run, with the search's own options beside it.
Json final_config(const Command& command, const SearchSettings& settings, int64_t seed) {
  Json search = config_of(command), config = search;
  for (const char* key : {"strategy", "space", "samples", "final_epochs"}) config.erase(key);
  if (seed != settings.seed) search.update({{"seed", seed}, {"repeat", 1}});
  config.update({{"epochs", settings.final_epochs}, {"steps", nullptr}, {"repeat", 1}, {"search", search}});
  return config;
}

// Refuses a name in --active or --freeze that some candidate lacks, before any is trained.
void check_weight_names(const SearchSettings& settings, std::span<const Architecture> models,
                        const Dataset& dataset) {
  const OptimizerOptions& optimizer = settings.optimizer.options;
  if (optimizer.active.empty() && optimizer.frozen.empty()) return;
  for (const Architecture& architecture : models) {
    ModelConfig model = settings.sized(architecture);
    model.schema = dataset.graphs.schema();
    naming_file("--space includes " + to_string(architecture),
                [&] { return WeightSet(parameters_of(model), optimizer.active, optimizer.frozen); });
  }
}

void search(Command& command, SearchSettings& settings) {
  settings.complete(command, "search");
  if (settings.full_batch && !command.given("--final-epochs")) settings.final_epochs *= kFullBatchEpochFactor;
  SearchSpace space = SearchSpace::paper().restricted_by(settings.space);
  Experiment experiment(command, settings);
  if (settings.device.kind == "cpu" && !names_gene(settings.space, Gene::scale)) {
    space = space.without(Gene::scale, static_cast<int>(Scale::large));
    note("on a CPU the search leaves out scale=large; --space scale=mini/small/middle/large puts it back");
  }
  settings.space = to_string(space);
  const std::vector<Architecture> models = space.models();
  for (const Architecture& model : models) settings.sized(model);  // refuses sizes that some GNN cannot take
  check_weight_names(settings, models, experiment.dataset());

  for (int64_t seed = settings.seed; seed < settings.seed + settings.repeat; ++seed) {
    const Split& split = experiment.split(seed);
    Trials trials(experiment, settings, split, seed,
                  std::min(settings.samples, static_cast<int>(models.size())));
    const EgtasResult result =
        search_egtas(space, {settings.samples, settings.schedule.epochs, static_cast<uint64_t>(seed)},
                     std::bind_front(&Trials::advance, &trials));
    const Json summary = report_surrogates(result, experiment.metric(), trials.ranks_by_cross_entropy());
    TrainingJob job = settings.job(result.winner, seed);
    job.schedule.epochs = settings.final_epochs;
    job.schedule.steps = 0;
    experiment.train_and_keep(job, split, final_config(command, settings, seed))["search"] = summary;
  }
  experiment.finish();
}

}  // namespace

void add_search(Program& program) {
  Command& command = program.add("search", "Search for an architecture, and train the winner");
  const auto settings = std::make_shared<SearchSettings>();
  settings->schedule.epochs = EgtasOptions{}.epochs;
  settings->declare(command);
  command.heading("Search");
  command.choice("--strategy", settings->strategy, {"egtas"}, "Sample, fit a surrogate, evolve against it");
  command.text("--space", settings->space, "The values that genes may take, as in scale=mini,gnn=gcn/gin");
  command.number("--samples", settings->samples, {1, kMaxEgtasTrials}, "Architectures to train briefly");
  command.number("--epochs", settings->schedule.epochs, kEpochBounds, "For each sample");
  command.number("--final-epochs", settings->final_epochs, kEpochBounds, "For the winner");
  command.example("graft search assay.csv --target activity --out runs/assay");
  command.on_run([&command, settings] { search(command, *settings); });
}

}  // namespace graft::cli
