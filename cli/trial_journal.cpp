#include "cli/trial_journal.hpp"

namespace graft::cli {

bool TrialJournal::ranks_by_cross_entropy() const {
  return std::ranges::any_of(
      trials, [](const auto& item) { return !item.second.valid && item.second.cross_entropy; });
}

Json TrialJournal::line(int id, Metric metric, int full_epochs) const {
  const TrialEntry& trial = trials.at(id);
  const auto& [scores, failure] = trial.outcome;
  const bool failed = !failure.empty();
  const std::optional<double> latency = latencies.at(trial.architecture);
  const double factor = trial.valid && higher_is_better(metric) ? 1 : -1;
  Json curve = Json::array();
  for (const double score : scores) curve.push_back(factor * score);
  return {{"trial", id},
          {"arch", to_string(trial.architecture)},
          {"metric", to_string(metric)},
          {"valid", failed ? Json() : json_of(trial.valid)},
          {"valid_cross_entropy", failed ? Json() : json_of(trial.cross_entropy)},
          {"best_epoch", failed ? Json() : Json(trial.best_epoch)},
          {"epochs", scores.size()},
          {"stopped_early", !failed && std::ssize(scores) < full_epochs},
          {"parameters", trial.parameters},
          {"latency_ms", latency ? Json(*latency * 1e3) : Json()},
          {"seconds", trial.seconds},
          {"error", failed ? Json(failure) : Json()},
          {"curve", curve}};
}

Json journal_json(const TrialJournal& journal) {
  Json trials = Json::array(), latencies = Json::array();
  for (const auto& [id, trial] : journal.trials) {
    trials.push_back({{"trial", id},
                      {"arch", to_string(trial.architecture)},
                      {"scores", trial.outcome.scores},
                      {"failure", trial.outcome.failure},
                      {"valid", json_of(trial.valid)},
                      {"cross_entropy", json_of(trial.cross_entropy)},
                      {"best_epoch", trial.best_epoch},
                      {"parameters", trial.parameters},
                      {"seconds", trial.seconds}});
  }
  for (const auto& [architecture, seconds] : journal.latencies)
    latencies.push_back({{"arch", to_string(architecture)}, {"seconds", json_of(seconds)}});
  return {{"trials", trials},
          {"latencies", latencies},
          {"seconds", journal.seconds},
          {"last_round", json_of(journal.last_round)}};
}

void merge_journal(const Json& stored, TrialJournal& journal) {
  const auto architecture_of = [](const Json& item) {
    return parse_architecture(item.at("arch").get<std::string>());
  };
  for (const Json& item : stored.at("trials")) {
    TrialEntry& trial = journal.trials[item.at("trial")];
    trial.architecture = architecture_of(item);
    item.at("scores").get_to(trial.outcome.scores);
    trial.outcome.failure = item.at("failure");
    trial.valid = number_in(item.at("valid"));
    trial.cross_entropy = number_in(item.at("cross_entropy"));
    trial.best_epoch = item.at("best_epoch");
    trial.parameters = item.at("parameters");
    trial.seconds = item.at("seconds");
  }
  for (const Json& item : stored.at("latencies"))
    journal.latencies[architecture_of(item)] = number_in(item.at("seconds"));
  journal.seconds = std::max(journal.seconds, stored.at("seconds").get<double>());
  if (!stored.at("last_round").is_null()) journal.last_round = stored.at("last_round").get<int>();
}

}  // namespace graft::cli
