#include "options/split_settings.hpp"

#include "engine/names.hpp"

namespace graft {

void SplitSettings::declare(Command& command) {
  command.choice("--split", kind, names_of(SplitKind{}),
                 "Default: the data's own; else stratified for the graph formats' classes; else random");
  command.text("--ratios", ratios, "Of training, validation and test (default: 80/10/10)");
  command.number("--folds", folds, {3, 1000}, "kfold: how many (default: 10)");
  command.number("--fold-seed", fold_seed, {0, 1e15},
                 "kfold: the seed that tests the first fold (default: --seed)");
}

void SplitSettings::complete() {
  if (kind.empty() && folds > 0) kind = "kfold";
  if (kind == "kfold" && folds == 0) folds = SplitRule(SplitKind::kfold).folds;
  if (kind != "kfold" && (folds > 0 || fold_seed >= 0))
    throw InputError("--folds and --fold-seed need --split kfold");
  if (ratios.empty()) return;
  if (kind == "given" || kind == "kfold") throw InputError("--split " + kind + " takes no --ratios");
  parse_ratios(ratios);
}

void SplitSettings::resolve(const Dataset& dataset, int64_t first_seed, const Notes& note) {
  const bool has_own = !dataset.given_splits.empty();
  if (kind.empty()) kind = name_of(has_own && ratios.empty() ? SplitKind::given : usual_split(dataset));
  if (has_own && kind != "given") note("the data's own split is not used; --split given takes it");
  if (kind == "kfold" && fold_seed < 0) fold_seed = first_seed;
  if (kind != "kfold" && kind != "given" && ratios.empty()) ratios = "80/10/10";
}

SplitRule SplitSettings::rule() const {
  SplitRule rule(from_name<SplitKind>(kind), ratios.empty() ? HeldOut{} : parse_ratios(ratios));
  rule.folds = folds;
  rule.fold_seed = fold_seed;
  return rule;
}

}  // namespace graft
