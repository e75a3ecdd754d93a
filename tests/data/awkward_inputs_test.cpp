// Every file under fixtures/inputs, with its right result. Counts agree with RDKit's Python interface.
#include <doctest/doctest.h>

#include <cmath>

#include "data/molecule_table.hpp"
#include "data/split.hpp"
#include "tests/data/scratch_folder.hpp"

namespace graft {
namespace {

using Counts = std::vector<int64_t>;
using Names = std::vector<std::string>;

Dataset load_input(const std::string& name, const ReadOptions& options = {}) {
  return read_molecules(GRAFT_FIXTURES "/inputs/" + name, options);
}

std::string refusal_of_input(const std::string& name, const ReadOptions& options = {}) {
  return refusal([&] { load_input(name, options); });
}

Counts size_of(const Dataset& dataset) {
  return {dataset.graphs.size(), dataset.graphs.nodes(), dataset.graphs.undirected_edges()};
}

Counts skipped_lines(const Dataset& dataset) {
  Counts lines;
  for (const RowProblem& problem : dataset.skipped) lines.push_back(problem.line);
  return lines;
}

// Zeros, ones and missing.
Counts classes_of(const Dataset& dataset, size_t target) {
  Counts counts(3);
  for (size_t at = target; at < dataset.labels.size(); at += dataset.targets.size()) {
    ++counts.at(std::isnan(dataset.labels[at]) ? 2 : static_cast<size_t>(dataset.labels[at]));
  }
  return counts;
}

TEST_CASE("awkward layouts read as the plain one") {
  const Dataset plain = load_input("layout/plain.csv");
  CHECK(size_of(plain) == Counts{24, 168, 166});
  CHECK(plain.task == Task::regression);
  CHECK(std::ranges::min(plain.labels) == -1.67);
  CHECK(std::ranges::max(plain.labels) == 3.35);
  for (const std::string name : {"id_columns", "codes_look_like_smiles", "bom_crlf",
                                 "semicolon_decimal_comma", "title_row", "no_header"}) {
    CAPTURE(name);
    const Dataset dataset = load_input("layout/" + name + ".csv");
    CHECK(dataset.smiles == plain.smiles);
    CHECK(dataset.labels == plain.labels);
    CHECK(dataset.skipped.empty());
    CHECK(dataset.targets.at(0).name == (name == "no_header" ? "column 2" : "logp"));
  }
  CHECK(mentions(load_input("layout/title_row.csv").notes, "header is on line 3"));
  CHECK(skipped_lines(load_input("layout/ragged.csv")) == Counts{5, 10});
}

TEST_CASE("files that cannot be learned from are refused by name") {
  CHECK(mentions(refusal_of_input("layout/utf16_tabs.txt"), "utf16_tabs.txt: line 1 is not UTF-8"));
  CHECK(mentions(refusal_of_input("layout/header_only.csv"), "header_only.csv: there are no rows"));
  CHECK(mentions(refusal_of_input("layout/one_row_no_label.csv"), "no column of labels"));
  CHECK(mentions(refusal_of_input("labels/only_one_class.csv"), "needs two classes"));
  CHECK(mentions(refusal_of_input("absent.csv"), "absent.csv: No such file"));
  CHECK(mentions(refusal_of_input("layout"), "layout: Is a directory"));
  CHECK(mentions(refusal_of_input("layout/plain.csv", {.targets = {"logq"}}),
                 "plain.csv: no column \"logq\"; the columns are smiles, logp"));
}

TEST_CASE("unusable molecules are reported, and the labels of the others stay theirs") {
  const Dataset unparsable = load_input("molecules/unparsable.csv");
  CHECK(size_of(unparsable) == Counts{10, 52, 47});
  CHECK(skipped_lines(unparsable) == Counts{3, 5, 7, 9, 11, 13, 15, 17, 19, 21});
  for (int graph = 0; graph < 10; ++graph) CHECK(unparsable.labels[graph] == graph + 0.5);
  CHECK(mentions(unparsable.skipped[3].reason, "valence"));

  const Dataset empty = load_input("molecules/empty_smiles.csv");
  CHECK(size_of(empty) == Counts{6, 27, 24});
  CHECK(skipped_lines(empty) == Counts{3, 5, 7, 9, 11, 13});
}

TEST_CASE("unusual molecules are used whole") {
  CHECK(size_of(load_input("molecules/no_bonds_anywhere.csv")) == Counts{12, 15, 0});
  CHECK(size_of(load_input("molecules/one_giant.csv")) == Counts{25, 1369, 1366});
  const Dataset rare = load_input("molecules/rare_chemistry.csv");
  CHECK(size_of(rare) == Counts{21, 83, 66});
  CHECK(rare.smiles[16] == "CC");
  CHECK(mentions(rare.notes, "outside the feature tables"));
  CHECK(mentions(rare.notes, "taken for a name in 1 row (line 22)"));
}

TEST_CASE("two spellings give one graph exactly when they are one molecule") {
  const Dataset dataset = load_input("molecules/same_molecule_spellings.csv");
  REQUIRE(dataset.targets.at(0).classes.size() == 9);
  for (int first = 0; first < dataset.graphs.size(); ++first) {
    for (int second = 0; second < first; ++second) {
      const GraphView a = dataset.graphs[first], b = dataset.graphs[second];
      const bool same = std::ranges::equal(a.node_codes, b.node_codes) &&
                        std::ranges::equal(a.edge_codes, b.edge_codes) &&
                        std::ranges::equal(a.incoming.neighbours, b.incoming.neighbours);
      CHECK(same == (dataset.labels[first] == dataset.labels[second]));
    }
  }
}

TEST_CASE("repeats are reported, and molecules without rings have no scaffold split") {
  const Dataset repeats = load_input("molecules/duplicates_disagree.csv");
  CHECK(repeats.graphs.size() == 12);
  CHECK(mentions(repeats.notes, "3 rows (lines 11, 12, 13), with a conflicting label in 1 row (line 11)"));
  CHECK(mentions(refusal([] { make_split(load_input("molecules/no_rings.csv"), SplitKind::scaffold, 0); }),
                 "--split random"));
}

TEST_CASE("missing and unusable labels are missing, and reported") {
  const Dataset missing = load_input("labels/missing_labels.csv");
  REQUIRE(missing.targets.size() == 2);
  CHECK(classes_of(missing, 0) == Counts{7, 11, 6});
  CHECK(classes_of(missing, 1) == Counts{9, 11, 4});
  CHECK(mentions(missing.notes, "never_measured"));
  CHECK(mentions(missing.notes, "(line 4)"));

  const Dataset words = load_input("labels/not_numbers.csv");
  CHECK(std::ranges::count_if(words.labels, [](double label) { return std::isfinite(label); }) == 18);
  CHECK(mentions(words.notes, "missing in 6 rows (lines 3, 6, 10, 14, 17, 21)"));
}

TEST_CASE("degenerate targets are named, and so is the positive class") {
  const Dataset one_class = load_input("labels/one_class_task.csv");
  CHECK(classes_of(one_class, 0) == Counts{10, 14, 0});
  CHECK(classes_of(one_class, 1) == Counts{24, 0, 0});
  CHECK(classes_of(one_class, 2) == Counts{23, 1, 0});
  CHECK(mentions(one_class.notes, "\"all_zero\": every label"));

  CHECK(mentions(refusal_of_input("labels/constant_target.csv"), "--target, out of logp, constant"));
  CHECK(mentions(load_input("labels/constant_target.csv", {.targets = {"logp", "constant"}}).notes,
                 "\"constant\": it is constant"));

  const Dataset worded = load_input("labels/signed_and_worded_classes.csv");
  for (const size_t target : {0, 1}) CHECK(classes_of(worded, target) == Counts{10, 14, 0});
  CHECK(worded.targets[0].classes == Names{"-1", "1"});
  CHECK(worded.targets[1].classes == Names{"inactive", "active"});
  CHECK(mentions(worded.notes, "positive class is \"active\""));
}

}  // namespace
}  // namespace graft
