#include "cli/report_charts.hpp"

#include <fmt/format.h>

namespace graft::cli {
namespace {

const Json& search_of(const ReportFacts& facts) { return facts.run.entry["search"]; }

std::string ranked_by(const ReportFacts& facts) { return search_of(facts)["ranked_by"]; }

std::string tip_of(const Json& trial) {
  return fmt::format("trial {}: {}; {} at epoch {} of {}", trial["trial"].dump(),
                     trial["arch"].get<std::string>(), figure(ranked_score(trial)),
                     trial["best_epoch"].dump(), trial["epochs"].dump());
}

// In the order in which they are drawn.
std::vector<ChartSeries> kinds_of_trial() {
  return {{"stopped", "stopped early"}, {"whole", "trained whole"}, {"winner", "winner"}};
}

int kind_of(const ReportFacts& facts, const Json& trial) {
  return trial["trial"] == search_of(facts)["winner_trial"] ? 2 : trial["stopped_early"] ? 0 : 1;
}

}  // namespace

std::optional<double> ranked_score(const Json& trial) {
  return number_in(trial[trial["valid"].is_null() ? "valid_cross_entropy" : "valid"]);
}

Chart trial_curves(const ReportFacts& facts) {
  Chart chart{"The candidates", "epoch", "validation " + ranked_by(facts), {}, true};
  const std::vector<ChartSeries> kinds = kinds_of_trial();
  for (int kind = 0; kind < std::ssize(kinds); ++kind) {
    for (const Json& trial : facts.trials) {
      if (!ranked_score(trial) || kind_of(facts, trial) != kind) continue;
      ChartSeries& line = chart.series.emplace_back(kinds[kind]);
      line.joined = true;
      line.tip = tip_of(trial);
      const Json& curve = trial["curve"];
      for (const double score : curve)
        line.points.push_back({static_cast<double>(line.points.size() + 1), score});
      // The first epochs can be far off, and would flatten the rest.
      for (size_t epoch = curve.size() / 4; epoch < curve.size(); ++epoch)
        chart.shown_y.push_back(curve[epoch]);
    }
  }
  return chart;
}

Chart final_curve(const ReportFacts& facts) {
  const std::string metric(to_string(facts.metric));
  ChartSeries line{"winner", "each epoch", true}, kept{"whole", "the epoch that was kept"};
  for (int number = 0; const EpochRecord& epoch : facts.run.history) {
    ++number;
    if (!epoch.valid) continue;
    line.points.push_back({static_cast<double>(number), *epoch.valid,
                           fmt::format("epoch {}: {}", number, figure(epoch.valid))});
    if (facts.run.entry["best_epoch"] == number) kept.points.push_back(line.points.back());
  }
  return {"The winner, trained from scratch", "epoch", "validation " + metric, {line, kept}, true};
}

Chart predicted_against_measured(const ReportFacts& facts) {
  const Json& held_out = search_of(facts)["held_out"];
  ChartSeries trials{"whole", "a candidate"}, diagonal{"guide", "a perfect prediction", true};
  std::vector<double> scores;
  for (const Json& point : held_out["trials"]) {
    const double measured = point["measured"], predicted = point["predicted"];
    trials.points.push_back({measured, predicted,
                             fmt::format("trial {}: measured {}, predicted {}", point["trial"].dump(),
                                         figure(measured), figure(predicted))});
    scores.push_back(measured);
  }
  if (!scores.empty()) {
    const auto [least, most] = std::ranges::minmax(scores);
    diagonal.points = {{least, least}, {most, most}};
  }
  return {"Predicted against measured: " + held_out["surrogate"].get<std::string>(),
          "measured " + ranked_by(facts),
          "predicted while held out",
          {diagonal, trials}};
}

Chart score_against_cost(const ReportFacts& facts, const char* cost, const char* label, double unit) {
  Chart chart{fmt::format("Score against {}", cost == std::string_view("parameters") ? "size" : "latency"),
              label, "validation " + ranked_by(facts), kinds_of_trial()};
  std::map<int, ChartPoint> points;
  for (const Json& trial : facts.trials) {
    const std::optional<double> score = ranked_score(trial);
    if (!score || trial[cost].is_null()) continue;
    const ChartPoint point{trial[cost].get<double>() / unit, *score, tip_of(trial)};
    points[trial["trial"]] = point;
    chart.series[kind_of(facts, trial)].points.push_back(point);
  }
  ChartSeries front{"guide", "the front", true};
  for (const Json& member : search_of(facts)["pareto"][cost]) {
    const ChartPoint& point = points.at(member["trial"]);
    if (!front.points.empty()) front.points.push_back({point.x, front.points.back().y});
    front.points.push_back(point);
  }
  chart.series.insert(chart.series.begin(), front);
  return chart;
}

}  // namespace graft::cli
