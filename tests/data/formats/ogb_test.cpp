// OGB folders, and through them the forms of text that every reader of numbers takes.
#include <doctest/doctest.h>

#include <functional>

#include "data/line_reader.hpp"
#include "data/molecules.hpp"
#include "tests/data/formats/dataset_files.hpp"

namespace graft {
namespace {

using Labels = std::vector<double>;
using Numbers = std::vector<int>;

const Files kGraphs{{"raw/num-node-list.csv.gz", "2\n1\n3\n"},
                    {"raw/num-edge-list.csv.gz", "1\n0\n2\n"},
                    {"raw/edge.csv.gz", "0,1\n0,2\n2,1\n"},
                    {"raw/node-feat.csv.gz", "1,0.5\n2,-1.25\n3,0.0\n4,1e-50\n5,6.5\n7,8.5\n"},
                    {"raw/edge-feat.csv.gz", "4,0\n5,0\n4,1\n"},
                    {"raw/graph-label.csv.gz", "1,0\n,1\n0,nan\n"},
                    {"split/s/train.csv.gz", "2\n"},
                    {"split/s/valid.csv.gz", "0\n"},
                    {"split/s/test.csv.gz", "1\n"}};

const Files kOneGraph{{"raw/num-node-list.csv", "4\n"},
                      {"raw/num-edge-list.csv", "2\n"},
                      {"raw/edge.csv", "0,1\n3,1\n"},
                      {"raw/node-feat.csv", "7\n3\n7\n10\n"},
                      {"raw/node-label.csv", "0\n1\n1\n0\n"}};

const Files kMolecules{{"raw/num-node-list.csv", "2\n1\n"},
                       {"raw/num-edge-list.csv", "1\n0\n"},
                       {"raw/edge.csv", "0,1\n"},
                       {"raw/node-feat.csv", "5,0,4,5,2,0,1,0,0\n7,0,1,5,0,0,1,0,0\n5,0,4,5,4,0,2,0,0\n"},
                       {"raw/edge-feat.csv", "1,0,0\n"},
                       {"raw/graph-label.csv", "1,0.5\n0,2\n"},
                       {"mapping/mol.csv", "toxic,\"log, P\",smiles,mol_id\n1,0.5,C=O,a\n0,2,C,b\n"}};

Dataset with_labels(const std::string& text, const ReadOptions& options = {}) {
  return load_files(with(kGraphs, {{"raw/graph-label.csv.gz", text}}), options);
}

TEST_CASE("ogb: graphs with several binary targets") {
  const Dataset dataset = load_files(kGraphs);
  CHECK(dataset.format == Format::ogb);
  CHECK(dataset.level == Level::graph);
  CHECK(edges_of(dataset) == "1>0 0>1||2>0 2>1 0>2 1>2");
  CHECK(edge_codes_of(dataset) == std::vector<int32_t>{0, 0, 0, 0, 1, 0, 0, 1, 1, 0, 0, 1});
  CHECK(dataset.graphs.features().dense == std::vector<float>{1, 0.5, 2, -1.25, 3, 0, 4, 0, 5, 6.5, 7, 8.5});
  CHECK(dataset.task == Task::binary);
  CHECK(labels_of(dataset) == Labels{1, 0, -99, 1, 0, -99});
  CHECK(dataset.given_splits.at(0).train == Numbers{2});
  CHECK(dataset.files.size() == kGraphs.size());
  CHECK(labels_of(load_files(kGraphs, {.targets = {"Label 2"}})) == Labels{0, 1, -99});
  CHECK(mentions(refusal_of_files(kGraphs, {.targets = {"y"}}), "the targets are label_1, label_2"));
  CHECK(load_files(kGraphs, trained_on(dataset)).given_splits.empty());
}

TEST_CASE("ogb: the task follows the labels, unless it is stated") {
  CHECK(with_labels("5\n2\n9.0\n").targets.at(0).classes == Names{"2", "5", "9"});
  CHECK(with_labels("5\n2\n9\n", {.task = Task::regression}).labels == Labels{5, 2, 9});
  CHECK(with_labels("5\n2.5\n9\n").task == Task::regression);
  CHECK(with_labels("-1\n1\n1\n", {.task = Task::binary}).labels == Labels{0, 1, 1});
  CHECK(mentions(refusal([] { with_labels("5\n2\n9\n", {.task = Task::binary}); }), "needs two classes"));
  CHECK(mentions(refusal([] { with_labels("5\n2.5\n9\n", {.task = Task::multiclass}); }), "fractions"));

  const Dataset stated = load_files(with(
      kOneGraph, {{"graft.json", R"({"directed": true, "task": "regression", "balances_classes": true})"}}));
  CHECK(stated.task == Task::regression);
  CHECK(stated.balances_classes);
  CHECK(edges_of(stated) == "0>1 3>1");
  CHECK(mentions(refusal_of_files(with(kOneGraph, {{"graft.json", R"({"task": 3})"}})),
                 "graft.json: \"task\""));
}

TEST_CASE("ogb: an empty row is a missing label only where the count needs it") {
  CHECK(labels_of(with_labels("1\n\"\"\n0\n")) == Labels{1, -99, 0});
  CHECK(labels_of(with_labels("\n1\n0\n\n\n")) == Labels{-99, 1, 0});
  CHECK(labels_of(with_labels("1,0\n\n,\n\n0,1\n")) == Labels{1, 0, -99, -99, 0, 1});
  CHECK(labels_of(with_labels("1\n\n0\n\n1\n")) == Labels{1, 0, 1});
  CHECK(mentions(refusal([] { with_labels("1\n0\n"); }), "2 rows for 3 graphs"));
  CHECK(mentions(refusal([] { with_labels("1\n\n\n0\n"); }), "2 rows for 3 graphs"));
  CHECK(mentions(refusal([] { with_labels("1\n0\n1\n0\n"); }), "line 4 is a row too many"));
}

TEST_CASE("ogb: labelled nodes, and splits in natural order") {
  Files files = kOneGraph;
  for (const auto& [name, train] : Files{{"10", "3\n0\n3\n"}, {"2", "0\n"}}) {
    files = with(files, {{"split/" + name + "/train.csv", train},
                         {"split/" + name + "/valid.csv", "1\n"},
                         {"split/" + name + "/test.csv", "2\n"}});
  }
  const Dataset one = load_files(files);
  CHECK(one.level == Level::node);
  CHECK(one.task == Task::multiclass);
  CHECK(one.graphs.features().codes == std::vector<int32_t>{1, 0, 1, 2});
  CHECK(one.given_splits.at(0).train == Numbers{0});
  CHECK(one.given_splits.at(1).train == Numbers{0, 3});
  CHECK(mentions(one.given_splits.at(1).notes, "1 repeat"));
  CHECK(mentions(refusal_of_files(with(files, {{"split/2/test.csv", "2\n1\n"}})),
                 "line 2 has 1, which is also"));
  CHECK(mentions(refusal_of_files(with(files, {{"split/2/test.csv", "4\n"}})), "numbered 0 to 3"));

  const Files pointed = with(kOneGraph, {{"raw/node-feat.csv", "7.0\n3.0\n7.0\n10.0\n"}});
  CHECK(load_files(pointed).graphs.schema().node_dense == 1);
  CHECK(load_files(pointed, trained_on(one)).graphs.features().codes == one.graphs.features().codes);
  CHECK(load_files(kOneGraph, trained_on(load_files(pointed))).graphs.features().dense.at(3) == 10);
  const Dataset late = load_files(with(kOneGraph, {{"raw/node-feat.csv", "7\n3\n7\n0.5\n"}}));
  CHECK(late.graphs.features().dense == std::vector<float>{7, 3, 7, 0.5});

  const Files unlabelled = without(kGraphs, {"raw/graph-label.csv.gz"});
  CHECK(load_files(unlabelled).targets.empty());
  const Dataset many = load_files(with(unlabelled, {{"raw/node-label.csv", "0\n1\n2\n0\n1\n2\n"}}));
  CHECK(many.level == Level::nodes_of_graphs);
  CHECK(many.labels.size() == 6);
}

TEST_CASE("ogb: molecules keep their codes, and are named by the mapping") {
  const Dataset dataset = load_files(kMolecules, {.targets = {"log, p"}});
  CHECK(dataset.graphs.schema() == molecule_schema());
  CHECK(dataset.features.node_categories.empty());
  CHECK(dataset.graphs[0].node_codes[9] == 7);
  CHECK(edge_codes_of(dataset) == std::vector<int32_t>{1, 0, 0, 1, 0, 0});
  CHECK(dataset.written_smiles == Names{"C=O", "C"});
  CHECK(dataset.labels == Labels{0.5, 2});
  CHECK(load_files(kMolecules, trained_on(dataset)).graphs.features().codes ==
        dataset.graphs.features().codes);
  CHECK(mentions(load_files(with(kMolecules, {{"mapping/mol.csv", "y,smiles\n1,C\n"}})).notes,
                 "mol.csv is not used"));

  const Files strange = with(kMolecules, {{"raw/edge-feat.csv", "9,0,0\n"}});
  CHECK(load_files(strange).graphs.schema() != molecule_schema());
  CHECK(mentions(refusal_of_files(strange, trained_on(dataset)), "outside the model's tables"));
  CHECK(mentions(refusal_of_files(kMolecules, trained_on(load_files(kGraphs))), "this has molecules"));
}

TEST_CASE("ogb: without raw/, the split follows the rows past those that are skipped" *
          doctest::skip(!rdkit_version())) {
  const Files files{{"mapping/mol.csv.gz", "y,smiles,mol_id\n0,CCO,\n1,C1CC,\n\n1,CCN,\n0,CC,\n1,CO,\n"},
                    {"split/s/train.csv", "0\n1\n4\n"},
                    {"split/s/valid.csv", "3\n"},
                    {"split/s/test.csv", "2\n"}};
  const Dataset dataset = load_files(files);
  CHECK(dataset.format == Format::ogb);
  CHECK(dataset.given_splits.at(0).train == Numbers{0, 3});
  CHECK(dataset.given_splits.at(0).test == Numbers{1});
  CHECK(mentions(dataset.given_splits.at(0).notes, "1 skipped row"));
  CHECK(dataset.id_of(1) == "2");
  CHECK(load_files(files, trained_on(dataset)).graphs.size() == 4);
  CHECK(mentions(refusal_of_files(files, trained_on(load_files(kGraphs))), "this has molecules"));
}

TEST_CASE("ogb: fine-tuning reads labels and splits, in the model's codes") {
  const Dataset model = load_files(with(kGraphs, {{"raw/edge-feat.csv.gz", "3,0\n5,0\n5,1\n"}}));
  const Dataset dataset = load_files(kGraphs, fine_tuning(model, {.targets = {"label_2"}}));
  CHECK(dataset.graphs.schema() == model.graphs.schema());
  CHECK(dataset.features.edge_categories.at(0).values == Names{"3", "5"});
  CHECK(edge_codes_of(dataset).at(0) == 2);
  CHECK(labels_of(dataset) == Labels{0, 1, -99});
  CHECK(dataset.given_splits.at(0).train == Numbers{2});
  CHECK(mentions(refusal_of_files(kMolecules, fine_tuning(model)), "this has molecules"));
  CHECK(mentions(refusal_of_files(kGraphs, fine_tuning(model, {.directed = true})),
                 "trained on undirected edges"));
  CHECK(load_files(kMolecules, fine_tuning(load_files(kMolecules))).targets.at(1).name == "log, P");
}

TEST_CASE("a model of OGB's molecules is fine-tuned on SMILES" * doctest::skip(!rdkit_version())) {
  const Dataset model = load_files(kMolecules, {.directed = true});
  const std::string table = "y,smiles\n0,CCO\n1,CCN\n0,CC\n";
  const ScratchFolder scratch;
  const std::filesystem::path path = scratch.write("new.csv", table);
  const Dataset dataset = read_dataset(path, fine_tuning(model));
  CHECK(same_data(dataset, read_dataset(path, {})));
  CHECK(dataset.features.directed);
  CHECK(
      mentions(refusal([&] { read_dataset(path, fine_tuning(load_files(kGraphs))); }), "this has molecules"));

  const Files mapped{{"mapping/mol.csv", table},
                     {"split/s/train.csv", "2\n"},
                     {"split/s/valid.csv", "0\n"},
                     {"split/s/test.csv", "1\n"}};
  CHECK(load_files(mapped, fine_tuning(model)).given_splits.at(0).train == Numbers{2});
}

TEST_CASE("builtin: fine-tuning checks the targets, and the model's codes") {
  const auto read = [](const ReadOptions& options) { return read_dataset("builtin:cluster:14", options); };
  Dataset model = read({});
  model.features.node_categories.at(0).name = "kind";
  CHECK(read(fine_tuning(model)).features.node_categories.at(0).name == "kind");
  CHECK(mentions(refusal([&] { read(fine_tuning(model, {.targets = {"y"}})); }), "no target \"y\""));
  model.features.node_categories.at(0).values.back() = "9";
  CHECK(mentions(refusal([&] { read(fine_tuning(model)); }), "with the values 0 to 6"));
}

TEST_CASE("files of numbers are read as users save them") {
  using Change = std::function<std::string(const std::string&)>;
  const auto swap = [](const char* from, const char* to) -> Change {
    return [=](const std::string& text) { return replaced(text, from, to); };
  };
  const std::vector<std::pair<Change, std::string>> forms{
      {swap(",", "\t"), ""},
      {swap(",", " , "), ""},
      {swap("\n", "\r\n"), ""},
      {swap("\n", "\r"), ""},
      {swap("\n", ",\n"), ""},
      {swap("\n", "\n\n"), "empty row"},
      {swap("\n", "\n,,\n"), "empty row"},
      {[](const std::string& text) { return "\ufeff" + text.substr(0, text.size() - 1); }, ""},
      {[](const std::string& text) { return replaced(replaced(text, ",", ";"), ".", ","); }, "decimal mark"},
      {[](const std::string& text) { return replaced(replaced(text, ",", "\t"), ".", ","); }, "decimal mark"},
      {[](const std::string& text) { return '"' + replaced(replaced(text, ",", "\",\""), "\n", "\"\n\""); },
       ""},
      {[](const std::string& text) { return "Table 1\n2024 export of graphs\n,\nfrom,to\n" + text; },
       "3 lines above"}};
  const Dataset clean = load_files(kGraphs);
  for (size_t form = 0; form < forms.size(); ++form) {
    CAPTURE(form);
    Files files = kGraphs;
    for (auto& [name, text] : files) text = forms[form].first(text);
    const Dataset dataset = load_files(files);
    CHECK(same_data(dataset, clean));
    CHECK(dataset.given_splits.at(0).test == Numbers{1});
    CHECK(mentions(dataset.notes, forms[form].second));
  }
  CHECK(same_data(load_files(with(kGraphs, {{"raw/edge.csv.gz", "  0.0   1.0\n0\t+2\n2e0 1\n"}})), clean));
  const Files halves{{"raw/edge.csv.gz", "0;1\n0;2\n2;1\n"}, {"raw/graph-label.csv.gz", "0,5\n1\n-2,5\n"}};
  CHECK(load_files(with(kGraphs, halves)).labels == Labels{0.5, 1, -2.5});
}

TEST_CASE("a fault in a file of numbers is refused by file and line") {
  const auto refused = [](const std::string& name, const std::string& text) {
    return refusal_of_files(with(kOneGraph, {{"raw/" + name + ".csv", text}}));
  };
  CHECK(mentions(refused("edge", "0,x\n3,1\n"), "edge.csv: line 1 has \"x\" in column 2"));
  CHECK(mentions(refused("edge", "0,1\n3,1.5\n"), "line 2 has \"1.5\" in column 2, where a whole"));
  CHECK(mentions(refused("edge", "0,1\n\n4,1\n"), "line 3 names node 4"));
  CHECK(mentions(refused("edge", "0,1\n3\n"), "line 2 has 1 cell"));
  CHECK(mentions(refused("edge", std::string("0\0,\0", 4)), "edge.csv: line 1 is not UTF-8"));
  for (const std::string value : {"nan", "-inf", "1e39", "1e999", "5%"})
    CHECK(mentions(refused("node-feat", "1.5\n2\n" + value + "\n4\n"), "node-feat.csv: line 3 has"));
  CHECK(mentions(refused("node-feat", "nan\n2\n3\n4\n"), "line 1 has \"nan\""));
  CHECK(mentions(refused("node-feat", "1.234;1\n0,5;1\n3;1\n4;1\n"),
                 "line 1 has a point in a number and line 2"));
  CHECK(mentions(refused("node-label", "a\nb\na\nb\n"), "hold text, not numbers"));
}

TEST_CASE("ogb: a claimed count takes no memory") {
  const Files huge = with(kOneGraph, {{"raw/num-node-list.csv", "100000000\n"}});
  CHECK(mentions(refusal_of_files(huge), "4 rows for 100000000 nodes"));
  CHECK(mentions(refusal_of_files(without(huge, {"raw/node-feat.csv"})), "claims 100000000 nodes"));
  CHECK(mentions(refusal_of_files(with(huge, {{"raw/num-node-list.csv", "1e10\n"}})), "past the limit"));
  CHECK(mentions(refusal_of_files(with(huge, {{"raw/num-edge-list.csv", "1e10\n"}})), "past the limit"));
  CHECK(mentions(refusal_of_files(with(huge, {{"raw/num-edge-list.csv", "500000000\n"}})), "it has 2 rows"));
}

TEST_CASE("lines are cut alike wherever the buffer ends, and text has a limit") {
  const ScratchFolder scratch;
  for (const size_t first : {size_t{65'534}, size_t{65'535}, size_t{65'536}, kMaxRowBytes}) {
    LineReader reader(scratch.write("long.txt", std::string(first, 'x') + "\r\nb\r\r\nc"));
    std::vector<size_t> sizes;
    while (const auto text = reader.next_text()) sizes.push_back(text->size());
    CHECK(sizes == std::vector<size_t>{first, 1, 0, 1});
  }
  const std::string text(kMaxRowBytes + 1, 'x');
  write_files(scratch / "", {{"plain", text}, {"packed.gz", text}});
  CHECK(mentions(refusal([&] { LineReader(scratch / "plain").next(); }), "line 1 is longer"));
  CHECK(mentions(refusal([&] { return LineReader(scratch / "plain", 100'000); }), "limit of 100000 bytes"));
  CHECK(
      mentions(refusal([&] { LineReader(scratch / "packed.gz", 100'000).next(); }), "limit of 100000 bytes"));
}

TEST_CASE("a format is recognised from any of its paths, and others get a way out") {
  const ScratchFolder scratch;
  write_files(scratch / "ogb", with(kMolecules, {{"split/s/train.csv", "0\n"}}));
  for (const char* path :
       {"", "/", "/raw", "/raw/.", "/raw/edge.csv", "/split/s", "/split/s/train.csv", "/mapping"})
    CHECK(format_of(scratch / (std::string("ogb") + path), {}) == Format::ogb);
  CHECK(format_of(scratch / "ogb/mapping/mol.csv", {}) == Format::smiles);
  CHECK(format_of(scratch.write("set_A.csv", "smiles,y\nCCO,1\n"), {}) == Format::smiles);
  CHECK(format_of("builtin:cluster", {}) == Format::builtin);

  Files shouting;
  for (const auto& [name, text] : kOneGraph)
    shouting[replaced(replaced(name, "raw", "RAW"), "e", "E") + ".gz"] = text;
  CHECK(same_data(load_files(shouting), load_files(kOneGraph)));
  CHECK(mentions(load_files(with(kOneGraph, {{"raw/edge.csv.gz", "x"}})).notes,
                 "read edge.csv, and not edge.csv.gz"));

  for (const char* name : {"ind.cora.x", "raw/adj_full.npz", "ZINC.pkl", "data.pt"})
    CHECK(mentions(refusal_of_files({{name, "?"}}), "scripts/export_pyg.py"));
  CHECK(mentions(refusal([&] { read_dataset(scratch.write("arxiv.zip", "PK"), {}); }), "unzip it"));
  CHECK(mentions(refusal([&] { read_dataset(scratch / "absent", {}); }), "No such file"));
  CHECK(mentions(refusal_of_files({{"notes.md", "?"}}), "is not an OGB folder"));
  CHECK(mentions(refusal_of_files(kGraphs, {.format = Format::tu}), "is not a TU folder"));
  CHECK(mentions(refusal_of_files(kGraphs, {.id_column = "id"}), "--id-column means nothing"));
  CHECK(mentions(refusal([] { read_dataset("builtin:cluster:14", trained_on(load_files(kGraphs))); }),
                 "trained on"));
}

}  // namespace
}  // namespace graft
