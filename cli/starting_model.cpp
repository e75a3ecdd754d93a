#include "cli/starting_model.hpp"

#include <fmt/format.h>

#include "cli/console.hpp"
#include "cli/split_file.hpp"
#include "engine/checkpoint.hpp"

namespace graft::cli {

void compare_with_start(const std::string& label, const std::string& init,
                        std::optional<double> starting_score, const Scores& best, Metric metric,
                        const Dataset& dataset, const Split& split) {
  const std::optional<double> score = best.metrics.at(metric).value;
  if (score && starting_score &&
      (higher_is_better(metric) ? *score < *starting_score : *score > *starting_score))
    note(fmt::format("{}: no epoch beat the model that it started from; try a lower --lr", label));
  if (const int64_t seen = held_out_but_trained_by(checkpoint_path(init).parent_path(), dataset, split);
      seen > 0) {
    note(
        fmt::format("{}: the model of --init was trained on {} of the {} held-out examples, so these scores "
                    "may flatter it; use its --seed and --split",
                    label, seen, split.valid.size() + split.test.size()));
  }
}

}  // namespace graft::cli
