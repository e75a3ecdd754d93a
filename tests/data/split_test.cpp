// Stratified, given and k-fold splits, and the check of their classes.
#include "data/split.hpp"

#include <doctest/doctest.h>

#include <set>

#include "data/random.hpp"
#include "tests/data/scratch_folder.hpp"

namespace graft {
namespace {

// The nodes of one graph, with so many of each class, and two without a label.
Dataset nodes_of(const std::vector<int>& class_sizes) {
  Dataset dataset{.level = Level::node, .task = Task::multiclass, .targets = {{"y"}}, .labels = {NAN, NAN}};
  for (size_t label = 0; label < class_sizes.size(); ++label) {
    dataset.targets[0].classes.push_back("c" + std::to_string(label));
    dataset.labels.insert(dataset.labels.end(), class_sizes[label], static_cast<double>(label));
  }
  Random(1, Purpose::generated_data).shuffle(dataset.labels);
  dataset.graphs.add({.nodes = static_cast<int>(dataset.labels.size())});
  return dataset;
}

double count_of(const Dataset& dataset, const std::vector<int>& part, size_t label) {
  return static_cast<double>(std::ranges::count(part, label, [&](int node) { return dataset.labels[node]; }));
}

void check_partition(const Dataset& dataset, const Split& split) {
  std::multiset<int> found, labelled;
  for (const auto* part : {&split.train, &split.valid, &split.test}) found.insert(part->begin(), part->end());
  for (int node = 0; node < dataset.examples(); ++node) {
    if (!std::isnan(dataset.labels[node])) labelled.insert(node);
  }
  CHECK(found == labelled);
}

TEST_CASE("a stratified split keeps each class's shares") {
  Random random(2, Purpose::generated_data);
  for (int seed = 0; seed < 30; ++seed) {
    std::vector<int> sizes(2 + random.below(6));
    for (int& size : sizes) size = 5 + random.below(200);
    const Dataset dataset = nodes_of(sizes);
    const HeldOut ratios{0.1 + 0.2 * random.uniform(), 0.1 + 0.3 * random.uniform()};
    const Split split = make_split(dataset, {SplitKind::stratified, ratios}, seed);
    check_partition(dataset, split);
    for (size_t label = 0; label < sizes.size(); ++label) {
      CHECK(std::abs(count_of(dataset, split.valid, label) - ratios.valid * sizes[label]) < 2);
      CHECK(std::abs(count_of(dataset, split.test, label) - ratios.test * sizes[label]) < 2);
    }
    CHECK(split.test != make_split(dataset, {SplitKind::stratified, ratios}, seed + 1).test);
  }
}

TEST_CASE("a lone member of a class is trained on, and the other parts are said to lack it") {
  const Dataset dataset = nodes_of({20, 1, 1, 20});
  const Split split = make_split(dataset, {SplitKind::stratified, {0.3, 0.3}}, 0);
  CHECK(count_of(dataset, split.train, 1) + count_of(dataset, split.train, 2) == 2);
  CHECK(mentions(split.notes, "the test part has no label of the classes c1, c2"));
}

TEST_CASE("four examples of two classes are enough for three parts") {
  const Dataset dataset = nodes_of({2, 2});
  const Split split = make_split(dataset, SplitKind::stratified, 0);
  check_partition(dataset, split);
  CHECK((count_of(dataset, split.train, 0) == 1 && count_of(dataset, split.train, 1) == 1));
}

TEST_CASE("the folds of one shuffle test every example once, from any first seed") {
  const Dataset dataset = nodes_of({40, 11, 25});
  SplitRule rule(SplitKind::kfold);
  rule.folds = 5;
  rule.fold_seed = 3;
  Split tested;
  for (int seed = 3; seed < 8; ++seed) {
    const Split split = make_split(dataset, rule, seed);
    check_partition(dataset, split);
    CHECK(count_of(dataset, split.test, 0) == 8);
    tested.test.insert(tested.test.end(), split.test.begin(), split.test.end());
  }
  check_partition(dataset, tested);
  CHECK(make_split(dataset, rule, 8).test != make_split(dataset, rule, 3).test);
  rule.folds = 77;
  CHECK(mentions(refusal([&] { make_split(dataset, rule, 0); }), "cannot fill 77 folds"));
}

TEST_CASE("given splits are taken in turn, and checked") {
  Dataset dataset = nodes_of({3, 3});
  CHECK(mentions(refusal([&] { make_split(dataset, SplitKind::given, 0); }), "no split of its own"));
  dataset.labels = {0, 1, 0, 1, 0, 1, 0, 1};
  dataset.given_splits = {
      {{0, 1}, {2, 3}, {4, 5}}, {{0, 1, 2, 3}, {}, {6, 7}}, {{0, 2}, {1}, {3}}, {{0, 1}, {2}, {}}};
  CHECK(make_split(dataset, SplitKind::given, 4).test == std::vector{4, 5});
  const Split carved = make_split(dataset, SplitKind::given, 1);
  CHECK((carved.train.size() == 3 && carved.valid.size() == 1 && carved.valid[0] < 4));
  CHECK(mentions(carved.notes, "no validation part"));
  CHECK(mentions(refusal([&] { make_split(dataset, SplitKind::given, 2); }), "training needs two"));
  CHECK(mentions(refusal([&] { make_split(dataset, SplitKind::given, 3); }), "0 for the test"));
}

TEST_CASE("ratios are read as people write them") {
  for (const char* text : {"60/30/10", "0.6, 0.3, 0.1", "6:3:1"}) {
    CHECK(parse_ratios(text).valid == doctest::Approx(0.3));
    CHECK(parse_ratios(text).test == doctest::Approx(0.1));
  }
  for (const char* text :
       {"", "80/20", "80/20/0", "60/30/20", "60/30/10/", "110/-20/10", "6/3/1x", "nan/1/1"})
    CHECK(mentions(refusal([&] { parse_ratios(text); }), "as in 60/20/20"));
}

}  // namespace
}  // namespace graft
