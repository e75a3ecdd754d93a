#include "cli/search_summary.hpp"

#include <fmt/format.h>

#include "nas/gene_effects.hpp"

namespace graft::cli {
namespace {

Json surrogates_json(const SurrogateStudy& study) {
  Json reports = Json::array();
  for (const CrossValidation& report : study.reports) {
    reports.push_back({{"name", surrogate_name(report.surrogate)},
                       {"mse", json_of(report.mse)},
                       {"kendall_tau", json_of(report.tau)}});
  }
  return reports;
}

// Of the surrogate that the strategy used or, if it used none, the best.
Json held_out_json(const SearchResult& result, double sign) {
  const SurrogateStudy& study = result.study;
  const Surrogate shown = result.surrogate.value_or(lowest_error(study.reports));
  const CrossValidation& report = *std::ranges::find(study.reports, shown, &CrossValidation::surrogate);
  Json points = Json::array();
  for (size_t row = 0; row < report.predictions.size(); ++row) {
    if (!result.trials[study.trials[row]].score()) continue;
    points.push_back({{"trial", study.trials[row]},
                      {"predicted", sign * report.predictions[row]},
                      {"measured", sign * study.observations.scores[row]}});
  }
  return {{"surrogate", surrogate_name(shown)}, {"epochs", study.epochs}, {"trials", points}};
}

Json worth_json(const SearchResult& result, double sign) {
  Json values = Json::array();
  for (const GeneWorth& worth : gene_worth(result.study.observations)) {
    values.push_back({{"gene", worth.gene},
                      {"value", worth.value},
                      {"trials", worth.trials},
                      {"effect", sign * worth.effect},
                      {"deviation", worth.deviation}});
  }
  return values;
}

Json front_json(const SearchResult& result, const Json& lines, const char* cost) {
  std::vector<ScoreAndCost> points;
  Json candidates = Json::array(), front = Json::array();
  for (Json line : lines) {
    const auto id = line["trial"].get<size_t>();
    const std::optional<double> score = id < result.trials.size() ? result.trials[id].score() : std::nullopt;
    if (!score || line[cost].is_null()) continue;
    points.push_back({*score, line[cost]});
    Json& candidate = candidates.emplace_back();
    for (const char* key : {"trial", "arch", "valid", "epochs", "parameters", "latency_ms"})
      candidate[key] = line[key];
  }
  for (const int index : pareto_front(points)) front.push_back(candidates[index]);
  return front;
}

}  // namespace

Json search_summary(const SearchSettings& settings, const SearchProblem& problem, const SearchResult& result,
                    const TrialRunner& trials, Metric metric) {
  const TrialJournal& journal = trials.journal();
  const double sign = journal.sign(metric);
  const Json lines = trials.lines();
  return {{"strategy", settings.strategy},
          {"space", to_string(problem.space)},
          {"models", problem.models.size()},
          {"trials", lines.size()},
          {"trial_epochs", problem.epochs},
          {"cost", cost_in_trainings(result.trials, problem.epochs)},
          {"seconds", journal.seconds},
          {"out_of_time", trials.was_cut_short()},
          {"too_slow", trials.too_slow()},
          {"surrogates", surrogates_json(result.study)},
          {"surrogate", result.surrogate ? Json(surrogate_name(*result.surrogate)) : Json()},
          {"ranked_by", journal.ranks_by_cross_entropy() ? "cross_entropy" : to_string(metric)},
          {"predicted_score", sign * result.predicted_score},
          {"winner_trial", json_of(result.winner_trial)},
          {"held_out", held_out_json(result, sign)},
          {"gene_worth", worth_json(result, sign)},
          {"pareto",
           {{"parameters", front_json(result, lines, "parameters")},
            {"latency_ms", front_json(result, lines, "latency_ms")}}}};
}

void note_search(const Json& summary, const Architecture& winner) {
  for (const Json& report : summary["surrogates"]) {
    note(fmt::format("surrogate {:16} cross-validated MSE {}, Kendall's tau {}{}",
                     report["name"].get<std::string>(), figure(number_in(report["mse"])),
                     figure(number_in(report["kendall_tau"])),
                     report["name"] == summary["surrogate"] ? " (chosen)" : ""));
  }
  const int too_slow = summary["too_slow"];
  note(fmt::format("tried {} of {} models at the cost of {:.1f} trainings, in {}{}{}",
                   summary["trials"].get<int>(), summary["models"].get<int>(), summary["cost"].get<double>(),
                   duration(summary["seconds"]), summary["out_of_time"] ? ", when the time ran out" : "",
                   too_slow > 0 ? fmt::format("; {} more were too slow", too_slow) : ""));
  note("winner: " + to_string(winner));
}

}  // namespace graft::cli
