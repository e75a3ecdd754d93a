#include "data/prediction_table.hpp"

#include <doctest/doctest.h>

#include <cmath>

#include "tests/data/scratch_folder.hpp"

namespace graft {
namespace {

std::vector<double> count_atoms(const GraphSet& graphs) {
  std::vector<double> counts(graphs.size());
  for (int index = 0; index < graphs.size(); ++index) counts[index] = graphs[index].nodes;
  return counts;
}

struct Run {
  ScratchFolder folder;
  PredictionRequest request{
      .input = folder / "in.csv", .output = folder / "out.csv", .task = Task::regression, .targets = {{"y"}}};
  PredictionReport report;

  std::string output_for(const std::string& input, const Predictor& predict = count_atoms) {
    folder.write("in.csv", input);
    report = write_predictions(request, predict);
    return contents(request.output);
  }
};

TEST_CASE_FIXTURE(Run, "every row keeps its place and its cells") {
  CHECK(output_for("id,smiles\n007,CCO\n\"a,b\",C1\n\n,\n3,C,extra\n4\n5,NA\n6,CC\n") ==
        "id,smiles,pred_y,error\n007,CCO,3,\n"
        "\"a,b\",C1,,\"\"\"C1\"\" is not valid SMILES\"\n"
        ",,,no SMILES\n"
        "3,\"C,extra\",,\"the row has 3 cells, but the table has 2 columns\"\n"
        "4,,,\"the row has 1 cell, but the table has 2 columns\"\n"
        "5,NA,,no SMILES\n6,CC,2,\n");
  CHECK(report.rows == 7);
  REQUIRE(report.skipped.size() == 5);
  CHECK(report.skipped[1].line == 5);
}

TEST_CASE_FIXTURE(Run, "a file needs no labels, rows or header") {
  CHECK(output_for(contents(GRAFT_FIXTURES "/inputs/layout/one_row_no_label.csv")) ==
        "smiles,pred_y,error\nOc1ccccc1,7,\n");
  CHECK(output_for("smiles\n", nullptr) == "smiles,pred_y,error\n");
  CHECK(output_for("CCO\nCC\n") == "column 1,pred_y,error\nCCO,3,\nCC,2,\n");
}

TEST_CASE_FIXTURE(Run, "the user's column comes before the trained one, which may be absent") {
  request.trained_smiles_column = "solvent";
  CHECK(mentions(output_for("smiles,solvent\nCC,CCO\n"), "CCO,3,"));
  CHECK(mentions(output_for("smiles\nCC\n"), "CC,2,"));
  request.smiles_column = "smiles";
  CHECK(mentions(output_for("smiles,solvent\nCC,CCO\n"), "CCO,2,"));
  CHECK(mentions(refusal([&] { output_for("solvent\nCCO\n"); }), "in.csv: no column \"smiles\""));
}

TEST_CASE_FIXTURE(Run, "multiclass names the likeliest class, and a non-finite output is an error") {
  request.task = Task::multiclass;
  request.targets = {{"y", {"-1", "=b"}}};
  const auto predict = [](const GraphSet&) { return std::vector<double>{0.25, 0.75, 0.5, NAN, 1, 0}; };
  CHECK(output_for("smiles\nC\nN\nO\n", predict) ==
        "smiles,pred_y,prob_-1,prob_=b,error\nC,'=b,0.25,0.75,\n"
        "N,,,,the model's output is not a finite number\nO,-1,1,0,\n");
  CHECK(report.skipped.size() == 1);
}

TEST_CASE_FIXTURE(Run, "formulas stay text, and added columns keep their names") {
  CHECK(output_for("smiles;pred_y;Error;input_pred_y;@a\nC;=1+1;-1,5;-2+3;-\n") ==
        "smiles,input2_pred_y,input_Error,input_pred_y,'@a,pred_y,error\nC,'=1+1,\"-1,5\",'-2+3,-,1,\n");
  CHECK(mentions(report.notes, "input_Error"));
}

TEST_CASE_FIXTURE(Run, "a long file goes through in chunks") {
  std::string input = "smiles\n", expected = "smiles,pred_y,error\n";
  for (int row = 0; row < 5000; ++row) {
    const std::string smiles(row % 3 + 1, 'C');
    input += smiles + "\n";
    expected += smiles + "," + std::to_string(smiles.size()) + ",\n";
  }
  int calls = 0;
  request.threads = 2;
  CHECK(output_for(input, [&](const GraphSet& graphs) { return ++calls, count_atoms(graphs); }) == expected);
  CHECK(calls == 2);
}

TEST_CASE_FIXTURE(Run, "a failure leaves the old output, and the input is never replaced") {
  folder.write("out.csv", "old");
  CHECK_THROWS_AS(output_for("smiles\nC\n\"CC\n"), InputError);
  CHECK(contents(request.output) == "old");
  CHECK(folder.files() == 2);

  request.output = folder / "out.csv.gz";
  CHECK(mentions(refusal([&] { output_for("smiles\nC\n"); }), "plain CSV"));

  request.output = folder / "link.csv";
  std::filesystem::create_symlink(request.input, request.output);
  CHECK(mentions(refusal([&] { output_for("smiles\nC\n"); }), "replace their input"));
  CHECK(contents(request.input) == "smiles\nC\n");
}

}  // namespace
}  // namespace graft
