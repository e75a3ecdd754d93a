// A score over the seeds of a run.
#pragma once

#include <optional>

#include "options/command.hpp"

namespace graft::cli {

struct Summary {
  std::optional<double> mean, deviation;
  int runs = 0;  // those whose score is defined
  std::string coverage;
};

// `part` is valid or test, in entries of result.json.
Summary summarise(const Json& runs, const std::string& part, size_t targets);
// Of any key's numbers.
Summary summarise(const Json& runs, const std::string& key);
std::string describe(const Summary& summary, int runs);

// Says so where scores are means over only some of the targets.
std::string coverage(int fewest, int most, size_t targets);

}  // namespace graft::cli
