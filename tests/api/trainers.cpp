#include <doctest/doctest.h>

#include <cmath>
#include <future>

#include "tests/api/made_up_data.hpp"
#include "tests/data/scratch_folder.hpp"
#include "tests/support/compare.hpp"

namespace graft::engine {

using namespace test;

namespace {

int64_t calls_of(const std::string& operation, const Trainer& trainer) {
  const std::vector<Timing> timings = trainer.timings();
  const auto found = std::ranges::find(timings, operation, &Timing::operation);
  return found != timings.end() && found->seconds > 0 ? found->calls : 0;
}

}  // namespace

TEST_CASE("a training that is stopped, scored and resumed ends with the same bits") {
  const Dataset data(random_graphs(40, 4, false));
  for (const char* optimizer : {"adamw", "graphsam", "szo", "jitter"}) {
    CAPTURE(optimizer);
    const Options options = tiny({{"optimizer", optimizer}, {"queries", 2}, {"arch", "gnn=gine,pe=le+svd"}});
    Trainer whole(data, options), stopped(data, options);
    whole.train();
    std::vector<Progress> ends;
    for (int64_t step = 1; !stopped.finished(); ++step) {
      stopped.train([&](const Progress& progress) {
        CHECK_EQ(progress.step, step);
        CHECK_EQ(progress.ends_epoch, step % 4 == 0);
        if (progress.ends_epoch) ends.push_back(progress);
        return false;
      });
      CHECK(stopped.score(Part::test, Weights::best));
    }
    CHECK(same_bits(predictions(whole, data), predictions(stopped, data)));
    REQUIRE_EQ(ends.size(), 3);
    CHECK_EQ(stopped.score(Part::valid, Weights::latest), ends.back().valid);
    CHECK_EQ(stopped.score(Part::valid, Weights::best), std::ranges::min(ends, {}, &Progress::valid).valid);
    CHECK_REFUSED("no more steps", stopped.step());
  }
}

TEST_CASE("a caller's own steps learn, and a score is that of the predictions") {
  const std::vector<Graph> graphs = random_graphs(100, 4, false);
  const Dataset data(graphs);
  Trainer trainer(data, tiny({{"batch_size", 80}, {"dropout", 0}}));
  const Split& split = trainer.split();
  const double first = trainer.step(split.train, 0);
  CHECK_EQ(trainer.step(split.train, 0), first);
  for (int left = 200; left > 0; --left) trainer.step(split.train, 5e-5 * left);
  CHECK_LT(trainer.step(split.train, 0), first / 10);

  const std::vector<double> predicted = predictions(trainer, data);
  double squares = 0;
  for (const int graph : split.test) squares += std::pow(predicted[graph] - graphs[graph].labels[0], 2);
  CHECK_EQ(trainer.metric(), "rmse");
  CHECK_EQ(trainer.score(Part::test, Weights::latest).value(),
           doctest::Approx(std::sqrt(squares / 10)).epsilon(1e-4));

  CHECK_REFUSED("not in the training part", trainer.step(split.valid, 0));
  CHECK_REFUSED("from 1 to batch_size", trainer.step({}, 0));
  CHECK_REFUSED("the learning rate is nan", trainer.step(split.train, NAN));
  CHECK_THROWS_AS(for (int step = 0; step < 5; ++step) trainer.step(split.train, 1e30), Diverged);
  CHECK_THROWS_AS(trainer.step(), Diverged);
  CHECK_THROWS_AS(predictions(trainer, data), Diverged);
}

TEST_CASE("a caller's own steps count towards the optimizer's epochs") {
  const Dataset data(random_graphs(40, 4, false));
  const Options options = tiny({{"optimizer", "graphsam"}, {"profile", true}});
  Trainer scheduled(data, options), own(data, options);
  scheduled.train([&](const Progress&) { return own.step(std::span(own.split().train).first(8), 1e-3) > 0; });
  CHECK_EQ(calls_of("attend_backward", own), 3 * 4 + 3);  // one more in each epoch's first step
  CHECK_EQ(calls_of("attend_backward", scheduled), 3 * 4 + 3);
}

TEST_CASE("options take any kind of number, text and list") {
  const Options options{{"whole", size_t{7}},
                        {"real", 1e6},
                        {"float", 0.1F},
                        {"flag", true},
                        {"path", std::filesystem::path("a b")},
                        {"texts", {"a", "b"}},
                        {"reals", std::vector{0.5, 1e-4}}};
  std::vector<std::string> words;
  for (const auto& [key, value] : options) std::ranges::copy(value.words(), std::back_inserter(words));
  CHECK(words == std::vector<std::string>{"1", "0.1", "a b", "1000000", "0.5", "0.0001", "a", "b", "7"});
}

TEST_CASE("nodes are trained, predicted and embedded a row each") {
  const std::vector<std::pair<int, Options>> cases{
      {1, {}}, {1, {{"full_batch", true}, {"epochs", 60}}}, {10, {{"epochs", 60}}}};
  for (auto [count, options] : cases) {
    const std::vector<Graph> graphs = random_graphs(count, 100 / count, true);
    const Dataset data(graphs, {{"task", "binary"}});
    options.insert({"lr", 1e-2});
    Trainer trainer(data, tiny(options));
    trainer.train();
    trainer.step(std::span(trainer.split().train)
                     .first(options.contains("full_batch") ? trainer.split().train.size() : 2),
                 0);
    CHECK_GT(trainer.score(Part::train, Weights::best).value(), 0.9);
    const Model model = trainer.model(Weights::best);
    size_t nodes = 0;
    for (const Graph& graph : graphs) nodes += graph.nodes;
    CHECK_EQ(model.predict(Dataset(graphs, model), on_one_core()).rows(), nodes);
    CHECK_EQ(model.embed(data, on_one_core()).values.size(), nodes * 16);
  }
}

TEST_CASE("a saved model predicts the same, and can be fine-tuned") {
  const std::vector<Graph> graphs = random_graphs(40, 4, false);
  const Dataset data(graphs);
  Trainer trainer(data, tiny({{"arch", "gnn=gat"}}));
  trainer.train();
  const ScratchFolder folder;
  trainer.model(Weights::latest).save(folder / "model.safetensors");
  const Model loaded = Model::load(folder / "");
  CHECK(same_bits(loaded.predict(data, on_one_core()).values, predictions(trainer, data)));

  Trainer tuned(Dataset(graphs, loaded, {{"labels", true}}), loaded, on_one_core());
  CHECK_EQ(tuned.model(Weights::latest).architecture(), loaded.architecture());
  CHECK_EQ(tuned.score(Part::test, Weights::latest).value(),
           doctest::Approx(*trainer.score(Part::test, Weights::latest)));
  CHECK_REFUSED("absent", Model::load(folder / "absent"));
}

TEST_CASE("timings count each operation's calls") {
  const Dataset data(random_graphs(40, 4, false));
  Trainer trainer(data, tiny({{"profile", true}, {"layers", 2}}));
  for (int step = 0; step < 3; ++step) trainer.step();
  trainer.wait();
  CHECK_EQ(calls_of("attend_backward", trainer), 3 * 2);
  CHECK_REFUSED("profile", Trainer(data, tiny()).timings());
}

TEST_CASE("a trainer's options are checked as the command line's are") {
  const Dataset data(random_graphs(40, 4, false));
  CHECK_REFUSED("no option \"epoch\"; it takes", Trainer(data, tiny({{"epoch", 1}})));
  CHECK_REFUSED("no option \"out\"", Trainer(data, tiny({{"out", "run"}})));
  CHECK_REFUSED("\"1.5\" is not a whole number", Trainer(data, tiny({{"epochs", 1.5}})));
  CHECK_REFUSED("--optimizer", Trainer(data, tiny({{"optimizer", "newton"}})));
  CHECK_EQ(Trainer(data, tiny({{"radius", 0.1}})).notes().front(),
           "--radius has no effect with --optimizer adamw");
  CHECK_THROWS_AS(Trainer(data, tiny({{"layers", 255}, {"width", 8192}, {"ffn_width", 8192}})), DoesNotFit);
}

// The threads come first, so that a race check sees whatever is set up on first use.
TEST_CASE("two threads read, train, save, predict and search at once, as they would alone") {
  const Dataset shared(random_graphs(40, 4, false));
  const ScratchFolder folder;
  const auto work = [&](int seed) {
    std::vector<Dataset> datasets{shared, Dataset("builtin:cluster:14", {{"threads", 1}})};
#ifdef GRAFT_HAS_RDKIT
    datasets.emplace_back(GRAFT_FIXTURES "/inputs/layout/plain.csv", Options{{"threads", 1}});
#endif
    std::vector<double> values;
    for (const Dataset& data : datasets) {
      Trainer trainer(data, tiny({{"seed", seed},
                                  {"epochs", 1},
                                  {"arch", "pe=le+svd"},
                                  {"optimizer", seed == 0 ? "adamw" : "sam"}}));
      trainer.train();
      const std::filesystem::path file = folder / std::to_string(seed);
      trainer.model(Weights::best).save(file);
      std::ranges::copy(Model::load(file).predict(data, on_one_core()).values, std::back_inserter(values));
    }
#ifdef GRAFT_HAS_RDKIT
    for (const char* model : {"grover", "compt"}) {
      const Dataset data(small_molecules(), {{"model", model}, {"threads", 1}});
      Trainer trainer(data, on_one_core({{"model", model}, {"width", 16}, {"layers", 1}, {"seed", seed}}));
      values.push_back(trainer.step(std::span(trainer.split().train).first(4), 1e-3));
    }
#endif
    const auto length = [](const Candidate& candidate) {
      return static_cast<double>(candidate.architecture.size());
    };
    values.push_back(
        search({{"seed", seed}, {"budget", 8}, {"space", "scale=mini"}}, length).winner_id.value());
    return values;
  };
  auto first = std::async(std::launch::async, work, 0), second = std::async(std::launch::async, work, 1);
  const std::vector<double> together[]{first.get(), second.get()};
  CHECK_FALSE(same_bits(together[0], together[1]));
  for (const int seed : {0, 1}) CHECK(same_bits(together[seed], work(seed)));
}

}  // namespace graft::engine
