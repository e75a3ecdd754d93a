#include <doctest/doctest.h>

#include <cmath>

#include "tests/api/made_up_data.hpp"

namespace graft::engine {

using namespace test;

TEST_CASE("graphs in memory are refused by their place and the cause") {
  const auto spoiled = [](const std::function<void(Graph&)>& spoil, const Options& options = {}) {
    std::vector<Graph> graphs = random_graphs(3, 4, false);
    graphs[2] = {2, {{0, 1}}, {1, 2, 3, 4}, {0, 10}, {1}, {0.5}};
    spoil(graphs[2]);
    return Dataset(graphs, options);
  };
  CHECK_EQ(spoiled([](Graph&) {}).size(), 3);
  CHECK_REFUSED("graph 2: it has 0 nodes", spoiled([](Graph& graph) { graph.nodes = 0; }));
  CHECK_REFUSED("graph 2: the edge from 0 to 2", spoiled([](Graph& graph) { graph.edges = {{0, 2}}; }));
  CHECK_REFUSED("features has 3 values, which is not 2 for each of 2 rows",
                spoiled([](Graph& graph) { graph.features.pop_back(); }));
  CHECK_REFUSED("graph 2: a feature is not finite", spoiled([](Graph& graph) { graph.features[1] = NAN; }));
  CHECK_REFUSED("graph 2: edge_categories has 0", spoiled([](Graph& graph) { graph.edge_categories = {}; }));
  CHECK_REFUSED("graph 2: labels has 0", spoiled([](Graph& graph) { graph.labels = {}; }));
  CHECK_REFUSED("graph 2: a label is infinite", spoiled([](Graph& graph) { graph.labels = {INFINITY}; }));
  CHECK_REFUSED("a name of its own",
                spoiled([](Graph&) {}, {{"target", std::vector<std::string>{"a", "b"}}}));
  CHECK_REFUSED("no option \"edges\"; it takes target, task", spoiled([](Graph&) {}, {{"edges", "x.csv"}}));
  CHECK_REFUSED("there are no graphs", Dataset(std::vector<Graph>()));

  const Dataset looped = spoiled([](Graph& graph) { graph.edges = {{1, 1}}; });
  CHECK(std::ranges::any_of(looped.notes(),
                            [](const std::string& note) { return note.find("self loop") != note.npos; }));
}

TEST_CASE("a model takes only data that is coded as its own was") {
  const std::vector<Graph> graphs = random_graphs(30, 4, false);
  const Dataset all(graphs);
  const Model model = Trainer(all, tiny()).model(Weights::latest);
  std::vector<Graph> shifted = graphs;
  for (Graph& graph : shifted) std::ranges::replace(graph.categories, 0, 30);
  CHECK_REFUSED("read it with Dataset(source, model)", model.predict(Dataset(shifted)));

  Graph unlabelled = graphs[7];
  unlabelled.labels.clear();
  const Table alone = model.predict(Dataset(std::vector{unlabelled}, model), on_one_core());
  CHECK(alone.columns == std::vector<std::string>{"pred_label"});
  CHECK_EQ(alone.row(0)[0], doctest::Approx(model.predict(all, on_one_core()).row(7)[0]).epsilon(1e-5));
  CHECK_REFUSED("no labels to learn", Trainer(Dataset(graphs, model), model, tiny()));
}

TEST_CASE("a caller's split is the trainer's") {
  const Dataset data(random_graphs(8, 4, false));
  const Dataset given = data.with_split({{5, 0, 1, 2}, {3}, {7, 6}});
  const Trainer trainer(given, tiny());
  CHECK(trainer.split().train == std::vector{0, 1, 2, 5});
  CHECK(trainer.split().test == std::vector{6, 7});
  CHECK_EQ(trainer.notes().back(), "the split leaves out 1 example");
  CHECK_REFUSED("example 1 is in two parts", data.with_split({{0, 1}, {1}, {2}}));
  CHECK_REFUSED("no example 8", data.with_split({{0}, {1}, {8}}));
  CHECK_REFUSED("leave out --ratios", Trainer(given, tiny({{"ratios", "60/20/20"}})));
}

#ifdef GRAFT_HAS_RDKIT
TEST_CASE("a molecule that cannot be used is refused, or skipped on request") {
  std::vector<Molecule> molecules = small_molecules();
  molecules[1].smiles = "C(";
  CHECK_REFUSED("molecule 1: ", Dataset(molecules));
  const Dataset data(molecules, {{"skip", true}});
  CHECK_EQ(data.size(), molecules.size() - 1);
  CHECK_EQ(data.id(1), "2");
  CHECK_EQ(data.skipped().at(0).line, 1);
}

TEST_CASE("a backbone and its data are given the same name") {
  const Options grover{{"model", "grover"}};
  const Dataset plain(small_molecules()), featured(small_molecules(), grover);
  CHECK_REFUSED("the same \"model\"", Trainer(plain, tiny(grover)));
  CHECK_REFUSED("the same \"model\"", Trainer(featured, tiny()));
  Trainer trainer(featured, tiny(grover));
  trainer.step();
  const Model model = trainer.model(Weights::latest);
  CHECK_EQ(model.architecture(), "grover");
  CHECK_EQ(model.embed(Dataset(std::vector<Molecule>{{"CCO"}}, model), on_one_core()).values.size(), 2 * 16);
}
#endif

}  // namespace graft::engine
