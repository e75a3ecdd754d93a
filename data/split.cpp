#include "data/split.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "data/cell_text.hpp"
#include "data/input_error.hpp"
#include "data/number_text.hpp"
#include "data/random.hpp"
#include "data/scaffold_split.hpp"
#include "data/split_checks.hpp"

namespace graft {
namespace {

// A node without a label is only its neighbours' context.
std::vector<int> shuffled_examples(const Dataset& dataset, uint64_t seed) {
  std::vector<int> order(dataset.examples());
  std::iota(order.begin(), order.end(), 0);
  if (dataset.level == Level::node)
    std::erase_if(order, [&](int node) { return !dataset.is_labelled(node); });
  if (order.size() < 3) {
    throw InputError(fmt::format("training, validation and test need a {} each, and the data has {}",
                                 dataset.level == Level::node ? "labelled node" : "graph", order.size()));
  }
  Random(seed, Purpose::split).shuffle(order);
  return order;
}

// The nearest whole number, with a half going down, and at least one.
int share_of(size_t count, double share) {
  return std::max(1, static_cast<int>(std::ceil(static_cast<double>(count) * share - 0.5 - kShareRounding)));
}

Split random_split(const std::vector<int>& order, const HeldOut& ratios) {
  const auto test = order.end() - share_of(order.size(), ratios.test);
  const auto valid = test - std::min<int64_t>(share_of(order.size(), ratios.valid), test - order.begin());
  return {.train = {order.begin(), valid}, .valid = {valid, test}, .test = {test, order.end()}};
}

// Equal labels keep their shuffled order, and missing ones come last.
std::vector<int> sorted_by_label(std::vector<int> order, const Dataset& dataset) {
  const auto before = [](double one, double other) {
    return std::isnan(other) ? !std::isnan(one) : one < other;
  };
  std::ranges::stable_sort(order, [&](int one, int other) {
    return std::ranges::lexicographical_compare(dataset.labels_of(one), dataset.labels_of(other), before);
  });
  return order;
}

// Each example goes to the part that is furthest behind its share, so any run of them is shared out in
// proportion. A class's first goes to training, and a part that gets nothing takes another of training's.
Split stratified_split(const Dataset& dataset, const std::vector<int>& shuffled, const HeldOut& ratios) {
  if (dataset.level == Level::nodes_of_graphs)
    throw InputError("each graph has many labels, so there are no strata; use --split random");
  const bool classes = dataset.task != Task::regression && dataset.targets.size() == 1;
  const std::array shares{1 - ratios.valid - ratios.test, ratios.valid, ratios.test};
  Split split;
  const std::array parts{&split.train, &split.valid, &split.test};
  std::array<double, 3> owed{};
  double last_label = -1;
  std::vector<int> firsts;
  for (const int example : sorted_by_label(shuffled, dataset)) {
    std::ranges::transform(owed, shares, owed.begin(), std::plus());
    const double label = dataset.labels_of(example)[0];
    const bool starts_class = classes && std::exchange(last_label, label) < label;
    const auto part = starts_class ? 0 : std::ranges::max_element(owed) - owed.begin();
    owed[part] -= 1;
    (starts_class ? firsts : *parts[part]).push_back(example);
  }
  split.train.insert(split.train.begin(), firsts.begin(), firsts.end());
  for (std::vector<int>* part : {&split.valid, &split.test}) {
    if (!part->empty() || split.train.size() < 2) continue;
    part->push_back(split.train.back());
    split.train.pop_back();
  }
  return split;
}

Split fold_split(const Dataset& dataset, const SplitRule& rule, int64_t seed) {
  const int64_t run = seed - rule.fold_seed, fold = (run % rule.folds + rule.folds) % rule.folds;
  std::vector<int> order = shuffled_examples(dataset, seed - fold);
  if (std::ssize(order) < rule.folds)
    throw InputError(
        fmt::format("{} examples cannot fill {} folds; use fewer --folds", order.size(), rule.folds));
  if (dataset.level != Level::nodes_of_graphs) order = sorted_by_label(std::move(order), dataset);
  Split split;
  for (int64_t place = 0; place < std::ssize(order); ++place) {
    const int64_t after_test = (place + rule.folds - fold) % rule.folds;
    (after_test == 0 ? split.test : after_test == 1 ? split.valid : split.train).push_back(order[place]);
  }
  split.notes.push_back(fmt::format("seed {} tests fold {} of {}", seed, fold + 1, rule.folds));
  return split;
}

Split given_split(const Dataset& dataset, int64_t seed) {
  const auto count = std::ssize(dataset.given_splits);
  if (count == 0) {
    throw InputError(
        "the data has no split of its own; give --split-column or --split-file, or another --split");
  }
  Split split = dataset.given_splits[seed % count];
  if (count > 1)
    split.notes.push_back(fmt::format("seed {} takes split {} of 0 to {}", seed, seed % count, count - 1));
  if (split.valid.empty() && split.train.size() > 1) {
    Random(seed, Purpose::split).shuffle(split.train);
    split.valid.assign(split.train.end() - share_of(split.train.size(), HeldOut{}.valid), split.train.end());
    split.train.resize(split.train.size() - split.valid.size());
    split.notes.push_back(fmt::format("it has no validation part, so {} of the training part serve as one",
                                      split.valid.size()));
  }
  return split;
}

Split unchecked_split(const Dataset& dataset, const SplitRule& rule, int64_t seed, int threads) {
  if (rule.kind == SplitKind::given) return given_split(dataset, seed);
  if (rule.kind == SplitKind::kfold) return fold_split(dataset, rule, seed);
  const std::vector<int> order = shuffled_examples(dataset, seed);
  if (rule.kind == SplitKind::scaffold) return scaffold_split(dataset, rule.ratios, threads);
  if (rule.kind == SplitKind::stratified) return stratified_split(dataset, order, rule.ratios);
  return random_split(order, rule.ratios);
}

}  // namespace

HeldOut parse_ratios(std::string_view text) {
  std::vector<double> numbers;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find_first_of("/,:", start), text.size());
    const double number = parsed<double>(trimmed(text.substr(start, end - start))).value_or(0);
    numbers.push_back(number > 0 ? number : NAN);
    start = end + 1;
  }
  const double sum = std::reduce(numbers.begin(), numbers.end());
  for (const double total : {1, 10, 100}) {
    if (numbers.size() == 3 && std::abs(sum / total - 1) < kShareRounding)
      return {numbers[1] / total, numbers[2] / total};
  }
  throw InputError(
      fmt::format("--ratios takes three positive shares that add up to 100, 10 or 1, as in 60/20/20, not {}",
                  in_quotes(text)));
}

SplitKind usual_split(const Dataset& dataset) {
  if (dataset.format == Format::smiles || dataset.task == Task::regression) return SplitKind::random;
  return dataset.level == Level::nodes_of_graphs ? SplitKind::random : SplitKind::stratified;
}

Split make_split(const Dataset& dataset, const SplitRule& rule, int64_t seed, int threads) {
  Split split = unchecked_split(dataset, rule, seed, threads);
  for (std::vector<int>* part : {&split.train, &split.valid, &split.test}) std::ranges::sort(*part);
  check_parts(dataset, rule.kind, split);
  return split;
}

}  // namespace graft
