// graft search: short trainings of candidates, then a long one of the winner. Each seed is a search of its
// own, since one seed's test examples are in another's validation part.
#include <fmt/format.h>

#include "cli/config_file.hpp"
#include "cli/report.hpp"
#include "cli/search_summary.hpp"
#include "cli/subcommands.hpp"
#include "engine/names.hpp"
#include "engine/training_cost.hpp"

namespace graft::cli {
namespace {

// Refuses, before any is trained, sizes or names of weights that some candidate cannot take.
std::vector<Architecture> allowed_models(const SearchSettings& settings, const SearchSpace& space,
                                         const Dataset& dataset) {
  const OptimizerOptions& optimizer = settings.optimizer.options;
  const bool names_weights = !optimizer.active.empty() || !optimizer.frozen.empty();
  std::vector<Architecture> models = space.models();
  int64_t fewest = std::numeric_limits<int64_t>::max();
  std::erase_if(models, [&](const Architecture& architecture) {
    const ModelConfig model = settings.sized(architecture);
    if (!names_weights && settings.max_params == 0) return false;
    const ParameterLayout layout = parameters_of(fitted_model(model, dataset));
    fewest = std::min(fewest, layout.size());
    if (settings.max_params > 0 && layout.size() > settings.max_params) return true;
    naming_file("--space includes " + to_string(architecture),
                [&] { return WeightSet(layout, optimizer.active, optimizer.frozen); });
    return false;
  });
  if (models.empty())
    throw InputError(
        fmt::format("--max-params {} leaves no model; the smallest has {}", settings.max_params, fewest));
  return models;
}

int epochs_of_a_trial(const TrainingJob& job, const Dataset& dataset, const Split& split) {
  const int64_t epochs = epochs_of(job, dataset, split);
  if (static_cast<double>(epochs) > kEpochBounds.most)
    throw InputError(fmt::format("a candidate can have {} epochs at most, and --steps makes {}",
                                 kEpochBounds.most, epochs));
  return static_cast<int>(epochs);
}

KeptRun train_winner(Experiment& experiment, const TrainingJob& job, const Split& split, Json config) {
  try {
    return experiment.train_and_keep(job, split, config).value_or(KeptRun{});
  } catch (const Diverged& error) {
    if (!is_own(experiment.processes(), 0)) throw;
    const auto seed = static_cast<int64_t>(job.step.seed);
    set_model(config, job.model);
    config["seed"] = seed;
    const std::filesystem::path file = experiment.folder().write_config(seed, config);
    experiment.folder().forget_seed();
    throw Diverged(
        fmt::format("the winner's training failed: {}, with graft train --config {} --lr X --out DIR",
                    error.what(), file.string()));
  }
}

void search_seed(const Command& command, const SearchSettings& settings, Experiment& experiment,
                 Workers& workers, SearchProblem problem) {
  const auto seed = static_cast<int64_t>(problem.seed);
  const Split& split = experiment.split(seed);
  problem.epochs = epochs_of_a_trial(settings.job(problem.models.front(), seed), experiment.dataset(), split);
  TrialRunner trials(experiment, workers, settings, split, problem);
  const SearchResult result = trials.run(from_name<Strategy>(settings.strategy));
  const Json summary = search_summary(settings, problem, result, trials, experiment.metric());
  note_search(summary, result.winner);

  KeptRun run = train_winner(experiment, settings.final_job(result.winner, seed), split,
                             settings.final_config(command, seed));
  run.entry["search"] = summary;
  if (is_own(experiment.processes(), 0)) {
    experiment.folder().write_report(
        seed, report_page(
                  {settings, experiment.metric(), experiment.backend().description(), run, trials.lines()}));
  }
  experiment.folder().finish_seed(std::move(run.entry));
}

void search(Command& command, SearchSettings& settings, Processes* processes) {
  settings.complete_search(command);
  SpaceRequest request = parse_space(settings.space);
  Experiment experiment(command, settings, processes);
  if (settings.device.kind == "cpu" && !request.names_scale) {
    request.space = request.space.without(Gene::scale, static_cast<int>(Scale::large));
    note("on a CPU the search leaves out scale=large; --space scale=mini/small/middle/large puts it back");
  }
  settings.space = to_string(request);
  const std::vector<Architecture> models = allowed_models(settings, request.space, experiment.dataset());
  Workers workers(experiment.backend(), settings.device);
  for (const int64_t seed : experiment.begin()) {
    SearchProblem problem = settings.problem(request, models, seed);
    problem.timed = settings.seconds_per_seed() > 0;
    if (request.ablation != Ablation::none)
      note(fmt::format("seed {}: the space is {}", seed, to_string(problem.space)));
    search_seed(command, settings, experiment, workers, std::move(problem));
  }
  experiment.finish();
}

}  // namespace

void add_search(Program& program, Processes* processes) {
  Command& command = program.add("search", "Search for an architecture, and train the winner");
  const auto settings = std::make_shared<SearchSettings>();
  settings->declare_search(command);
  command.example("graft search assay.csv --target activity --out runs/assay");
  command.on_run([&command, settings, processes] { search(command, *settings, processes); });
}

}  // namespace graft::cli
