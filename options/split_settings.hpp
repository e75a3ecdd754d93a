// The options that say how the data is split.
#pragma once

#include "data/split.hpp"
#include "options/command.hpp"

namespace graft {

struct SplitSettings {
  void declare(Command& command);
  // Checks what needs no data.
  void complete();
  // Settles the kind, and keeps only the options that it uses.
  void resolve(const Dataset& dataset, int64_t first_seed, const Notes& note);
  SplitRule rule() const;

  std::string kind, ratios;
  int folds = 0;
  int64_t fold_seed = -1;
};

}  // namespace graft
