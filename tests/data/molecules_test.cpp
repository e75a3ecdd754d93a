// Features, limits and scaffolds. Expected features are worked out from OGB's tables.
#include "data/molecules.hpp"

#include <doctest/doctest.h>

#include "data/deep_stack.hpp"
#include "data/molecule_table.hpp"
#include "data/read_dataset.hpp"
#include "data/split.hpp"
#include "tests/data/scratch_folder.hpp"

namespace graft {
namespace {

using Ints = std::vector<int>;

bool has_row(const Ints& codes, const Ints& row) {
  for (size_t at = 0; at < codes.size(); at += row.size()) {
    if (std::ranges::equal(std::span(codes).subspan(at, row.size()), row)) return true;
  }
  return false;
}

std::string repeated(const std::string& unit, int times) {
  std::string text;
  while (times-- > 0) text += unit;
  return text;
}

Dataset dataset_of(const std::vector<std::string>& smiles) {
  std::string text = "smiles,y\n";
  for (const std::string& one : smiles) text += one + ",0.5\n";
  return read_molecules(ScratchFolder().write("data.csv", text), {});
}

TEST_CASE("atoms and bonds get OGB's features, in canonical order") {
  const Molecule ethanol = parse_molecule(" [H]OCC ");
  CHECK(ethanol.smiles == "CCO");
  CHECK(ethanol.graph.node_codes ==
        Ints{5, 0, 4, 5, 3, 0, 2, 0, 0, 5, 0, 4, 5, 2, 0, 2, 0, 0, 7, 0, 2, 5, 1, 0, 2, 0, 0});
  CHECK(ethanol.graph.edge_codes == Ints(12, 0));

  const Graph pyridinium = parse_molecule("C1=CC=C[NH+]=C1").graph;
  CHECK(has_row(pyridinium.node_codes, {6, 0, 3, 6, 1, 0, 1, 1, 1}));
  CHECK(has_row(pyridinium.edge_codes, {3, 0, 1}));
  CHECK(has_row(parse_molecule("F/C=C\\F").graph.edge_codes, {1, 1, 0}));
  CHECK(has_row(parse_molecule("F/C=C/F").graph.edge_codes, {1, 2, 0}));
  CHECK(has_row(parse_molecule("C#N").graph.edge_codes, {2, 0, 0}));
  CHECK(has_row(parse_molecule("C[C@H](N)O").graph.node_codes, {5, 2, 4, 5, 1, 0, 2, 0, 0}));
  CHECK(parse_molecule("[CH3]").graph.node_codes[5] == 1);
  CHECK(parse_molecule("*").graph.node_codes[0] == 118);
  CHECK(parse_molecule("[Os+8]").graph.node_codes[3] == 11);
  CHECK(has_row(parse_molecule("N->[Pt]").graph.edge_codes, {4, 0, 0}));
}

TEST_CASE("text that RDKit would read only in part is no molecule") {
  for (const char* text : {"CC\u2013O", "CCO\u00e9", "CC\nO", "CC\x01", "[#200]", "C |c:"}) {
    CAPTURE(text);
    CHECK(!parse_molecule(text).problem.empty());
  }
  CHECK(parse_molecule("\u00a0CCO\u200b").smiles == "CCO");
  CHECK(!looks_like_smiles("I agree"));
  CHECK(!looks_like_smiles("no"));
  CHECK(looks_like_smiles("CCO ethanol"));
}

TEST_CASE(
    "a molecule past a limit is refused with its size, and one at it needs little of the caller's stack") {
  CHECK(mentions(parse_molecule(repeated("C", kMaxAtoms + 1)).problem, "1501 atoms, and the limit is 1500"));
  CHECK(mentions(parse_molecule(repeated("C1CC1", kMaxRings + 1)).problem, "101 rings"));
  CHECK(mentions(parse_molecule(repeated("C", 500'000)).problem, "500000 characters"));
  CHECK(parse_molecule(repeated("C1CC1", kMaxRings)).problem.empty());
  const std::string ring = "C1" + repeated("C", kMaxAtoms - 2) + "C1";
  CHECK(on_deep_stack(256 << 10, [&] { return parse_molecule(ring); }).graph.nodes == kMaxAtoms);
}

TEST_CASE("a scaffold keeps rings, linkers, double-bonded atoms and stereochemistry") {
  CHECK(scaffold_of("CCO").empty());
  CHECK(scaffold_of("Cc1ccccc1C(=O)C1CC1N") == parse_molecule("O=C(C1CC1)c1ccccc1").smiles);
  CHECK(scaffold_of("C1CC1/C=C/C1CC1") != scaffold_of("C1CC1/C=C\\C1CC1"));
  CHECK(scaffold_of("C1CN(CCN1C(=O)CCBr)C(=O)CCBr |t:1|") == "C1CNCCN1");
}

TEST_CASE("a scaffold split places large groups first, and later groups before earlier ones") {
  const Dataset dataset = dataset_of({"C1CC1", "c1ccccc1", "C1CCC1", "Cc1ccccc1", "CCO", "Oc1ccccc1", "CCN",
                                      "C1CCCC1", "Nc1ccccc1", "C1CCCCC1"});
  const Split split = make_split(dataset, SplitKind::scaffold, 0, 2);
  CHECK(split.train == Ints{1, 3, 4, 5, 6, 7, 8, 9});
  CHECK(split.valid == Ints{2});
  CHECK(split.test == Ints{0});
  CHECK(split.notes.empty());
}

TEST_CASE("a molecule that crosses a split is reported") {
  CHECK(mentions(make_split(dataset_of({"CCO", "OCC", "C(C)O"}), SplitKind::random, 0).notes, "2 rows"));
}

// Each atom's features, refined by its bonds and neighbours as often as there are atoms, and sorted. Equal
// for graphs that differ only in atom order and in which way their chiral tags turn.
std::vector<size_t> fingerprint(const GraphView& graph) {
  const auto hash = [](const auto& values) {
    return std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(values.data()), std::span(values).size_bytes()});
  };
  std::vector<size_t> colours(graph.nodes), refined(graph.nodes);
  for (int atom = 0; atom < graph.nodes; ++atom) {
    std::vector<int32_t> codes(&graph.node_codes[9 * atom], &graph.node_codes[9 * atom] + 9);
    if (codes[1] == 2) codes[1] = 1;
    colours[atom] = hash(codes);
  }
  for (int round = 0; round < graph.nodes; ++round, colours.swap(refined)) {
    for (int atom = 0; atom < graph.nodes; ++atom) {
      std::vector<size_t> around;
      for (int edge = graph.incoming.row_offsets[atom]; edge < graph.incoming.row_offsets[atom + 1]; ++edge)
        around.push_back(hash(std::array{hash(graph.edge_codes.subspan(3 * edge, 3)),
                                         colours[graph.incoming.neighbours[edge]]}));
      std::ranges::sort(around);
      around.push_back(colours[atom]);
      refined[atom] = hash(around);
    }
  }
  std::ranges::sort(colours);
  return colours;
}

TEST_CASE("an OGB download's SMILES give its graphs and its split" *
          doctest::skip(!std::getenv("GRAFT_OGB"))) {
  const std::filesystem::path folder = std::getenv("GRAFT_OGB");
  const Dataset theirs = read_dataset(folder, {}), ours = read_dataset(folder / "mapping/mol.csv.gz", {});
  REQUIRE(ours.graphs.size() == theirs.graphs.size());
  for (int graph = 0; graph < ours.graphs.size(); ++graph) {
    INFO(ours.written_smiles[graph]);
    CHECK(fingerprint(ours.graphs[graph]) == fingerprint(theirs.graphs[graph]));
  }
  const Split split = make_split(ours, SplitKind::scaffold, 0), &given = theirs.given_splits.at(0);
  CHECK((split.train == given.train && split.valid == given.valid && split.test == given.test));
}

}  // namespace
}  // namespace graft
