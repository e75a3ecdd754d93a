#include "cli/report.hpp"

#include <fmt/format.h>

#include <set>

#include "cli/report_charts.hpp"
#include "cli/report_style.hpp"
#include "data/cell_text.hpp"

namespace graft::cli {
namespace {

struct TableRow {
  std::vector<std::string> cells;  // as HTML
  bool marked = false;
};

std::string table_html(const std::vector<std::string>& header, const std::vector<TableRow>& rows) {
  std::string html =
      fmt::format(R"(<div class="scroll"><table><tr><th>{}</th></tr>)", fmt::join(header, "</th><th>"));
  for (const auto& [cells, marked] : rows)
    html += fmt::format("\n<tr{}><td>{}</td></tr>", marked ? R"( class="winner")" : "",
                        fmt::join(cells, "</td><td>"));
  return html + "</table></div>\n";
}

std::string section(std::string_view title, std::string_view introduction, std::string_view body) {
  return fmt::format("<h2>{}</h2>\n<p>{}</p>\n{}", title, introduction, body);
}

std::string side_by_side(const std::string& left, const std::string& right) {
  return fmt::format("<div class=\"pair\">{}{}</div>\n", left, right);
}

std::string text_cell(const Json& value) { return html_text(value.get<std::string>()); }
std::string figure_cell(const Json& value) { return figure(number_in(value)); }

std::vector<std::string> with_genes(std::vector<std::string> cells, const Json& arch) {
  const Architecture architecture = parse_architecture(arch.get<std::string>());
  for (const Gene gene : kAllGenes) cells.emplace_back(gene_values(gene)[architecture[gene]]);
  return cells;
}

std::vector<std::string> with_gene_names(std::vector<std::string> header) {
  for (const Gene gene : kAllGenes) header.emplace_back(gene_name(gene));
  return header;
}

bool ranks_upwards(const ReportFacts& facts) {
  return higher_is_better(facts.metric) && facts.run.entry["search"]["ranked_by"] != "cross_entropy";
}

std::string overview(const ReportFacts& facts, const Json& search) {
  const SearchSettings& settings = facts.settings;
  std::string limits;
  if (settings.max_params > 0)
    limits += fmt::format(" At most {} parameters were allowed.", settings.max_params);
  if (settings.max_latency > 0)
    limits += fmt::format(" {} more took over {} ms, and were not trained.", search["too_slow"].dump(),
                          settings.max_latency);
  if (search["out_of_time"]) limits += " The time budget ended the search.";
  return fmt::format(
      "<p>Predicting {}, with seed {} and the {} split. The {} strategy tried {} of {} models at the cost of "
      "{:.1f} "
      "trainings of {} by {}, in {} on {}.{} Candidates are ranked by validation {}; {} is better.</p>\n",
      html_text(fmt::format("{}", fmt::join(settings.data.targets, ", "))), facts.run.entry["seed"].dump(),
      settings.split.kind, settings.strategy, search["trials"].dump(), search["models"].dump(),
      search["cost"].get<double>(), counted(search["trial_epochs"].get<int>(), "epoch"),
      settings.optimizer.method, duration(search["seconds"]), html_text(facts.hardware), limits,
      text_cell(search["ranked_by"]), ranks_upwards(facts) ? "higher" : "lower");
}

std::string winner_section(const ReportFacts& facts, const Json& search) {
  const Json& run = facts.run.entry;
  const std::string metric(to_string(facts.metric));
  const std::string origin = search["winner_trial"].is_null()
                                 ? "The surrogate chose it, and no trial had measured it."
                                 : fmt::format("It was trial {}.", search["winner_trial"].dump());
  return section("The winner",
                 fmt::format("<code>{}</code><br>{} The validation score chose it and its epoch, and so "
                             "flatters it; the test score "
                             "chose nothing.",
                             text_cell(run["arch"]), origin),
                 table_html({"test " + metric, "validation " + metric, "epoch kept", "parameters"},
                            {{{figure_cell(run["test"]), figure_cell(run["valid"]),
                               fmt::format("{} of {}", run["best_epoch"].dump(), run["epochs"].dump()),
                               run["parameters"].dump()},
                              true}}));
}

std::string worth_section(const ReportFacts& facts, const Json& search) {
  double longest = std::numeric_limits<double>::min();
  for (const Json& worth : search["gene_worth"])
    longest = std::max(longest, std::abs(worth["effect"].get<double>()));
  const int decimals = std::clamp(2 - static_cast<int>(std::floor(std::log10(longest))), 0, 8);
  std::vector<TableRow> rows;
  Json last_gene;
  for (const Json& worth : search["gene_worth"]) {
    const double effect = worth["effect"], deviation = worth["deviation"],
                 gain = ranks_upwards(facts) ? effect : -effect;
    const double length = 50 * std::abs(gain) / longest;
    const std::string bar = fmt::format(
        R"(<span class="bar"><i class="{}" style="left:{:.1f}%;width:{:.1f}%"></i></span>)",
        std::abs(effect) > 2 * deviation ? "whole" : "stopped", gain > 0 ? 50 : 50 - length, length);
    const bool opens_gene = std::exchange(last_gene, worth["gene"]) != worth["gene"];
    rows.push_back(
        {{opens_gene ? text_cell(worth["gene"]) : "", text_cell(worth["value"]), worth["trials"].dump(),
          fmt::format("{0:+.{2}f} ± {1:.{2}f}", effect, deviation, decimals), bar}});
  }
  return section(
      "What each gene was worth",
      fmt::format(
          "Each value's effect on the best score up to epoch {}, as the gene_effects surrogate estimates it: "
          "against the mean of its gene's values or, for the members of pe and attn and for gnn=none, "
          "against its absence. "
          "Grey bars lie within two standard deviations of zero.",
          search["held_out"]["epochs"].dump()),
      rows.empty()
          ? "<p>Too few candidates have a score.</p>"
          : table_html({"gene", "value", "trials", "effect", "worse to the left, better to the right"},
                       rows));
}

std::string surrogate_section(const ReportFacts& facts, const Json& search) {
  std::vector<TableRow> rows;
  for (const Json& report : search["surrogates"]) {
    rows.push_back(
        {{text_cell(report["name"]), figure_cell(report["kendall_tau"]), figure_cell(report["mse"])},
         report["name"] == search["surrogate"]});
  }
  return section(
      "The surrogates",
      fmt::format(
          "Five-fold cross-validation on the best scores up to epoch {}. A Kendall's tau near zero or below "
          "ranks no better than chance. {}",
          search["held_out"]["epochs"].dump(),
          search["surrogate"].is_null() ? "The strategy used none." : "The strategy used the marked one."),
      side_by_side(table_html({"surrogate", "Kendall's tau", "MSE"}, rows),
                   chart_html(predicted_against_measured(facts))));
}

std::string trials_table(const ReportFacts& facts, const Json& search,
                         const std::function<bool(const Json&)>& shows) {
  std::vector<TableRow> rows;
  for (const Json& trial : facts.trials) {
    if (!shows(trial)) continue;
    const std::string score = trial["error"].is_null() ? figure(ranked_score(trial))
                                                       : fmt::format(R"(<abbr title="{}">failed</abbr>)",
                                                                     text_cell(trial["error"]));
    rows.push_back({with_genes({trial["trial"].dump(), score, trial["epochs"].dump(),
                                trial["parameters"].dump(), figure_cell(trial["latency_ms"])},
                               trial["arch"]),
                    trial["trial"] == search["winner_trial"]});
  }
  return table_html(
      with_gene_names({"trial", text_cell(search["ranked_by"]), "epochs", "parameters", "latency, ms"}),
      rows);
}

std::string pareto_section(const ReportFacts& facts, const Json& search) {
  std::set<Json> members;
  for (const Json& front : search["pareto"]) {
    for (const Json& member : front) members.insert(member["trial"]);
  }
  return section(
      "The Pareto front",
      "No candidate is both cheaper and better than one on the front. One that was stopped early might have "
      "scored "
      "better. Latency is that of a forward pass on a typical batch.",
      side_by_side(chart_html(score_against_cost(facts, "parameters", "thousands of parameters", 1e3)),
                   chart_html(score_against_cost(facts, "latency_ms", "latency in ms", 1))) +
          trials_table(facts, search, [&](const Json& trial) { return members.contains(trial["trial"]); }));
}

}  // namespace

std::string report_page(const ReportFacts& facts) {
  const Json& search = facts.run.entry["search"];
  const std::filesystem::path data = facts.settings.data.path;
  const std::string body =
      overview(facts, search) + winner_section(facts, search) +
      section("Learning curves", "Point at a line for its genes.",
              side_by_side(chart_html(trial_curves(facts)), chart_html(final_curve(facts)))) +
      worth_section(facts, search) + surrogate_section(facts, search) + pareto_section(facts, search) +
      fmt::format("<h2>All trials</h2>\n<details><summary>{}</summary>{}</details>\n",
                  counted(std::ssize(facts.trials), "trial"),
                  trials_table(facts, search, [](const Json&) { return true; }));
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>graft search: {0}</title><style>{1}</style></head>
<body><h1>Architecture search on {0}</h1>
{2}</body></html>
)",
                     html_text((data.has_filename() ? data : data.parent_path()).filename().string()),
                     kReportStyle, body);
}

}  // namespace graft::cli
