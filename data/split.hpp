// Shares a dataset's examples out to training, validation and test. docs/splits.md gives the rules.
#pragma once

#include <cstdint>
#include <string_view>

#include "data/dataset.hpp"

namespace graft {

enum class SplitKind { random, scaffold, given, kfold, stratified };

// Allowed for in sums and products of shares, since 0.1 and its like are not exact.
inline constexpr double kShareRounding = 1e-6;

// Training has the rest.
struct HeldOut {
  double valid = 0.1, test = 0.1;
};

// From such text as 60/20/20 or 0.6,0.2,0.2. Throws InputError.
HeldOut parse_ratios(std::string_view text);

struct SplitRule {
  SplitRule(SplitKind kind, HeldOut ratios = {}) : kind(kind), ratios(ratios) {}

  SplitKind kind;
  HeldOut ratios;
  int folds = 10;
  int64_t fold_seed = 0;  // from here, each run of `folds` seeds shares a shuffle and tests every fold once
};

// Where the data has none of its own.
SplitKind usual_split(const Dataset& dataset);

// Throws InputError where check_parts() does. A scaffold split does
// not depend on the seed, and finds every molecule's scaffold anew, which is what `threads` is for.
Split make_split(const Dataset& dataset, const SplitRule& rule, int64_t seed, int threads = 1);

}  // namespace graft
