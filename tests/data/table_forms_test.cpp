// The ways in which tables get saved and labels get written, and how targets and tasks are chosen.
#include <doctest/doctest.h>

#include <cmath>

#include "data/cell_text.hpp"
#include "data/line_reader.hpp"
#include "data/molecule_table.hpp"
#include "tests/data/scratch_folder.hpp"

namespace graft {
namespace {

using Names = std::vector<std::string>;
using Values = std::vector<double>;

Dataset read_text(const std::string& text, const ReadOptions& options = {}) {
  return read_molecules(ScratchFolder().write("data.csv", text), options);
}

std::string refusal_of_text(const std::string& text, const ReadOptions& options = {}) {
  return refusal([&] { read_text(text, options); });
}

// A table with a molecule before each of `rows`.
std::string table(const std::string& header, const Names& rows, char separator = ',') {
  std::string text = "smiles" + (separator + header) + "\n";
  for (size_t row = 0; row < rows.size(); ++row)
    text += std::string(row + 2, 'C') + separator + rows[row] + "\n";
  return text;
}

Names target_names(const Dataset& dataset) {
  Names names;
  for (const Target& target : dataset.targets) names.push_back(target.name);
  return names;
}

TEST_CASE("one table, saved in many ways") {
  for (const std::string text : {
           "SMILES\tY\nCCO\t1,5\nc1ccccc1\t-2\n",
           "smiles|y\rCCO|1.5\rc1ccccc1|-2",
           "SMILES y\nCCO 1.5\nc1ccccc1 -2\n",
           "sep=;\nSmiles;y, measured\nCCO;1,5\nc1ccccc1;-2\n",
           "CCO;1,5\nc1ccccc1;-2,0\n",
           "Plate 2\n\nCCO,1.5\nc1ccccc1,-2\n",
           "\n\n \"smiles\" , y \n\n,\n CCO , \"1,5\"\n\nc1ccccc1,\u22122\n,\n",
           "smiles,y\nCCO,+15e-1,\nc1ccccc1,-2,\n",
           "smiles,y,,\nCCO,1.5\nc1ccccc1,-2\n",
           "SMILES export,\ny,Canonical_SMILES\n1.5,CCO\n-2,c1ccccc1\n",
           "Assay,,\nmol,compound,y\nm1,CCO,1.5\nm2,c1ccccc1,-2\n",
           "compound,y,remark\nCCO,1.5,\"two\n\nlines\"\nc1ccccc1,-2,checked smiles\n",
           "name,smiles,y\n\xe9thanol; 5\",CCO,1.5\na;b,c1ccccc1,-2\n",
       }) {
    CAPTURE(text);
    const Dataset dataset = read_text(text);
    CHECK(dataset.smiles == Names{"CCO", "c1ccccc1"});
    CHECK(dataset.labels == Values{1.5, -2});
    CHECK(dataset.skipped.empty());
  }
}

TEST_CASE("line numbers count blank lines and line breaks in cells, across chunks and on any thread count") {
  std::string text = "\r\nsmiles,y,remark\r\n\r\nCCO,0.5,\"a\r\n\r\nb\"\r\n";
  for (int row = 0; row < 5000; ++row) text += (row % 1000 ? "C," : "X,") + std::to_string(row) + ",\r\n\r\n";
  const Dataset dataset = read_text(text, {.threads = 3});
  REQUIRE(dataset.skipped.size() == 5);
  CHECK(dataset.skipped.back().line == 7 + 2 * 4000);
  CHECK(dataset.lines[0] == 4);
  for (int graph = 1; graph < dataset.graphs.size(); ++graph)
    REQUIRE(dataset.lines[graph] == 7 + 2 * dataset.labels[graph]);
  CHECK(mentions(dataset.notes, "runs on into the following lines in 1 row (line 4)"));
  CHECK(dataset.notes == read_text(text).notes);
}

TEST_CASE("a bad first row is not taken for a header, nor a row of units for labels") {
  const Dataset headless = read_text("C1CC,1.5\nCCO,2.5\nCCN,3.5\n");
  CHECK(headless.skipped.at(0).line == 1);
  CHECK(headless.labels == Values{2.5, 3.5});
  CHECK(read_text("ClC1CC(Br,yes\nCCO,yes\nCCN,no\n").skipped.at(0).line == 1);
  CHECK(mentions(read_text("col1,y\nCCO,yes\nCCN,no\n").notes, "line 1 is taken for the header"));
  CHECK(read_text("smiles,y\n,mg/L\nCCO,2.5\n").labels == Values{2.5});
}

TEST_CASE("gzip is read, and refused when cut short") {
  const std::string packed = contents(GRAFT_FIXTURES "/inputs/layout/plain.csv.gz");
  CHECK(read_text(packed).graphs.nodes() == 168);
  CHECK(mentions(refusal_of_text(packed.substr(0, packed.size() - 20)), "cut short"));
}

TEST_CASE("what is ambiguous or broken is refused with its cause") {
  CHECK(mentions(refusal_of_text(""), "no rows"));
  CHECK(mentions(refusal_of_text("a,b\n1,2\n"), "no column holds SMILES"));
  CHECK(mentions(refusal_of_text("smiles,y\nCCO,\"1\nCCN,2\n"), "line 2 opens a quote"));
  CHECK(mentions(refusal_of_text("smiles,y\n" + std::string(kMaxRowBytes + 1, 'C')),
                 "line 2 is longer than the limit"));
  CHECK(mentions(refusal_of_text("smiles,y,y\nCCO,1,0\n"), "2 columns are named \"y\""));
  CHECK(mentions(refusal_of_text(table("y", {"1", "0"}), {.targets = {"y", "Y"}}), "twice"));
  CHECK(mentions(refusal_of_text(table("y", {"1", "0"}), {.targets = {"smiles"}}), "holds the molecules"));

  CHECK(mentions(refusal_of_text("origin,structure,y\nCN,,1.5\n"), "line 2: no SMILES"));

  const std::string two = "solute,solvent,y\nCCN,CCO,1.5\n";
  CHECK(mentions(refusal_of_text(two), "solute, solvent; choose with --smiles-column"));
  CHECK(read_text(two, {.smiles_column = "Solvent"}).smiles == Names{"CCO"});
}

TEST_CASE("all text that is kept is UTF-8") {
  CHECK(mentions(refusal_of_text(table("\xb5M", {"1.5"})), "not UTF-8"));
  CHECK(mentions(refusal_of_text(table("y", {"l\xe9ger", "lourd"}), {.targets = {"y"}}), "not UTF-8"));
  CHECK(target_names(read_text(table("\u00b5M", {"1.5"}))) == Names{"\u00b5M"});
  const Dataset dataset = read_text("smiles,y\nCCO,1.5\nC\xe9,2\n" + std::string(59, 'C') + "\u00e9,3\n");
  REQUIRE(dataset.skipped.size() == 2);
  for (const RowProblem& problem : dataset.skipped) CHECK(is_utf8(problem.reason));
  for (const char* text : {"\xed\xa0\x80", "\xc0\xaf", "\xf4\x90\x80\x80", "\xe2\x82"}) CHECK(!is_utf8(text));
}

TEST_CASE("a column's other cells tell decimals from thousands") {
  CHECK(read_text(table("y", {"1,234", "0,5"}, '\t')).labels == Values{1.234, 0.5});
  CHECK(read_text(table("y", {"1,234", "0.5", "1,000,000.5"}, '\t')).labels == Values{1234, 0.5, 1000000.5});
  CHECK(read_text(table("y", {"1.234", "2.000,5", "3 000"}, ';')).labels == Values{1234, 2000.5, 3000});
  CHECK(read_text(table("y", {"1.234", "5.678"})).labels == Values{1.234, 5.678});
  CHECK(read_text(table("y", {"12.5%", "7 %"})).labels == Values{12.5, 7});
  CHECK(mentions(read_text(table("y", {"1,234", "7"}, ';')).notes, "read as decimals"));
  CHECK(mentions(refusal_of_text(table("y", {"7", "1,234"}, '\t')),
                 "\"1,234\" on line 3 could have decimals or thousands"));
  CHECK(mentions(refusal_of_text(table("y", {"1.234", "0.5", "0,5"}, ';')), "line 2"));
  for (const std::string cell : {"1.2.3", "1 2", "--1", "0x10", "1e39", "-inf", "5%", "12,34,5"}) {
    CHECK(std::isnan(read_text(table("y", {cell, "0.5", "2.5"}, '\t')).labels[0]));
  }
  const Dataset censored = read_text(table("y", {">10", ">10", ">10", ">10", "0.5", "2.5"}));
  CHECK(censored.task == Task::regression);
  CHECK(mentions(censored.notes, "missing in 4 rows"));
}

TEST_CASE("targets are chosen only where that is clear") {
  const Names flags{"7,1,low,0", "9,0,mid,1", "12,1,top,", "13,0,low,1", "20,1,mid,0", "21,0,top,1"};
  CHECK(target_names(read_text(table("num,a,grade,b", flags))) == Names{"a", "b"});
  CHECK(mentions(refusal_of_text(table("weight,a,grade,b", flags)), "out of weight, a, grade, b"));
  CHECK(target_names(read_text(table("weight,a,grade,b", flags), {.task = Task::binary})) == Names{"a", "b"});
  CHECK(target_names(read_text(table("k,unit,y", {"1,nM,0.5", "2,nM,9", "3,nM,4", "4,nM,2"}))) == Names{"y"});
  CHECK(mentions(refusal_of_text(table("remark", {"one", "two", "three"})), "name one with --target"));
  CHECK(mentions(refusal_of_text(table("weight,a,grade,b", flags), {.targets = {"a", "weight"}}),
                 "pass --task"));
}

TEST_CASE("a column gives the split only when asked, and is then no target") {
  const std::string text = table("split,y", {"Train,0.5", "val,1.5", ",2.5", "TEST,3.5", "train,4.5"});
  CHECK(read_text(text, {.targets = {"y"}}).given_splits.empty());
  const Dataset dataset = read_text(text, {.split_column = "split"});
  CHECK(target_names(dataset) == Names{"y"});
  CHECK(dataset.given_splits.at(0).train == std::vector{0, 4});
  CHECK(mentions(dataset.notes, "empty in 1 row (line 4)"));
  CHECK(mentions(refusal_of_text(text, {.split_column = "y"}),
                 "line 2: \"0.5\" in column \"y\" names no part"));
  CHECK(mentions(refusal_of_text(text, {.targets = {"split"}, .split_column = "split"}), "gives the split"));
}

TEST_CASE("classes are inferred, ordered, and merged across letter case") {
  const Dataset words = read_text(table("y", {"Mid", "low", "MID", "top", "Low", "top"}));
  CHECK(words.task == Task::multiclass);
  CHECK(words.targets[0].classes == Names{"low", "Mid", "top"});
  CHECK(words.labels == Values{1, 0, 1, 2, 0, 2});

  const std::string numbered = table("y", {"3", "1", "2", "1.0", "3", "2"});
  CHECK(read_text(numbered).labels == Values{2, 0, 1, 0, 2, 1});
  CHECK(read_text(numbered, {.task = Task::regression}).labels == Values{3, 1, 2, 1, 3, 2});
  CHECK(mentions(refusal_of_text(numbered, {.targets = {"y"}, .task = Task::binary}), "at most 2 classes"));
  CHECK(read_text(table("y", {"10", "9", "2"}), {.task = Task::multiclass}).targets[0].classes ==
        Names{"2", "9", "10"});

  for (const Names& pair :
       {Names{"TRUE", "false"}, {"Yes", "no"}, {"Y", "N"}, {"BBB+", "BBB-"}, {"stable", "unstable"}}) {
    CHECK(read_text(table("y", pair)).labels == Values{1, 0});
  }
}

}  // namespace
}  // namespace graft
