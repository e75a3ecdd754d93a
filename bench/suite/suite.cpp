#include "bench/suite/suite.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "data/input_error.hpp"
#include "engine/model_config.hpp"
#include "graft/error.hpp"

namespace graft::bench {
namespace {

constexpr std::array kAggregations{"gin", "gine", "mean", "gcn", "gat", "gatv2"};
constexpr double kLongestColdSeconds = 0.25;  // past it, filling the caches is no part of the time

bool is_chosen(const std::string& name, const Sweep& sweep) {
  const auto named = [&](const std::string& other) { return std::ranges::count(sweep.names, other) > 0; };
  return sweep.names.empty() || named(name) || (is_aggregation(name) && named("aggregation"));
}

std::vector<Case> cases_named(const std::string& name, const Sweep& sweep, const Sample& sample) {
  if (name == "bfs" || name == "proximity") return {pair_encoding_case(name, sample)};
  std::vector<Case> cases;
  if (is_aggregation(name)) {
    for (const int width : sweep.widths) cases.push_back(aggregation_case(name, sample, width));
    return cases;
  }
  for (const Scale scale : sweep.scales) {
    Setting setting = sweep.setting;
    setting.architecture[Gene::scale] = static_cast<int>(scale);
    const ModelSize size = size_of(scale);
    if (name == "linear") {
      for (const int outputs : {size.width, 3 * size.heads * size.head_width})
        cases.push_back(linear_case(sample, size.width, outputs, setting.precision));
    } else {
      cases.push_back(name == "attention"      ? attention_case(sample, setting)
                      : name == "perturbation" ? perturbation_case(setting)
                                               : step_case(name, sample, setting));
    }
  }
  return cases;
}

Result measured(Backend& backend, const Timer& timer, const Roofline& roofline, const Trial& trial) {
  Result result{.pass = trial.pass,
                .implementation = trial.implementation,
                .precision = trial.precision,
                .cost = trial.cost,
                .tolerance = trial.tolerance};
  const bool record = trial.step_graphs == 0;
  const Work single = record ? backend.record(trial.work) : trial.work;
  const double error = result.error.emplace(trial.check(single));
  if (!(error <= trial.tolerance)) {
    result.status = Status::failed;
    result.reason =
        fmt::format("its result is off by {:.1e}, past the tolerance of {:.0e}", error, trial.tolerance);
    return result;
  }
  const auto rates = [&](const Timing& timing, bool warm) {
    const double seconds = timing.median_seconds;
    return Rates{timing, trial.cost.bytes / seconds, trial.cost.flops / seconds,
                 roofline.least_seconds(trial.cost, trial.precision, warm) / seconds};
  };
  const double seconds =
      result.warm.emplace(rates(timer.warm(trial.work, record), true)).timing.median_seconds;
  if (seconds < kLongestColdSeconds) result.cold = rates(timer.cold(single), false);
  if (trial.step_graphs > 0) result.graphs_per_second = trial.step_graphs / seconds;
  return result;
}

}  // namespace

std::vector<std::string> benchmark_names() {
  std::vector<std::string> names{"attention", "aggregation"};
  names.insert(names.end(), kAggregations.begin(), kAggregations.end());
  names.insert(names.end(), {"bfs", "proximity", "linear", "perturbation", "forward", "adam", "szo"});
  return names;
}

bool is_aggregation(const std::string& name) {
  return name == "aggregation" || std::ranges::count(kAggregations, name) > 0;
}

void check_widths(const Sweep& sweep) {
  for (const char* name : {"gat", "gatv2"}) {
    for (const int width : sweep.widths) {
      if (is_chosen(name, sweep) && width % kGatHeads != 0)
        throw InputError(
            fmt::format("{} needs a width that its {} heads divide, not {}", name, kGatHeads, width));
    }
  }
}

std::vector<Case> cases_of(const Sweep& sweep) {
  std::vector<Case> cases;
  for (const std::string& name : benchmark_names()) {
    if (!is_chosen(name, sweep) || name == "aggregation") continue;
    for (const Sample& sample : sweep.samples) {
      for (Case& added : cases_named(name, sweep, sample)) {
        const auto same = [&](const Case& other) {
          return other.name == name && other.sample == added.sample && other.shape == added.shape;
        };
        if (std::ranges::none_of(cases, same)) cases.push_back(std::move(added));
      }
    }
  }
  return cases;
}

std::vector<Result> run_case(Backend& backend, const Timer& timer, const Roofline& roofline, const Case& of) {
  std::vector<Result> results;
  const auto ours = [&](const std::string& pass) {
    return std::ranges::find_if(
        results, [&](const Result& result) { return result.pass == pass && result.implementation == kOurs; });
  };
  const auto give_up = [&](Status status, const std::string& reason) {
    const bool only_baselines = ours(of.passes.back()) != results.end();
    for (const std::string& pass : of.passes) {
      if (only_baselines || ours(pass) == results.end())
        results.push_back({nullptr, pass, only_baselines ? "baseline" : kOurs, status, reason});
    }
  };
  try {
    of.run(backend, [&](const Trial& trial) {
      Result result = measured(backend, timer, roofline, trial);
      if (const auto own = ours(trial.pass); own != results.end() && own->warm && result.warm)
        result.time_ratio = result.warm->timing.median_seconds / own->warm->timing.median_seconds;
      results.push_back(result);
    });
  } catch (const DoesNotFit& refusal) {
    give_up(Status::skipped, refusal.what());
  } catch (const std::bad_alloc&) {
    give_up(Status::skipped, "it does not fit in memory");
  } catch (const BaselineMissing& refusal) {
    give_up(Status::skipped, refusal.what());
  } catch (const InputError& refusal) {
    give_up(Status::skipped, refusal.what());
  } catch (const std::exception& failure) {
    give_up(Status::failed, failure.what());
  }
  for (Result& result : results) result.of = &of;
  return results;
}

}  // namespace graft::bench
