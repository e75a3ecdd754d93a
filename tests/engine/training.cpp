// Genes, batches, the trainer and checkpoints, on the CPU.
#include <doctest/doctest.h>

#include <cmath>
#include <set>

#include "data/random.hpp"
#include "engine/backend_check.hpp"
#include "engine/trainer.hpp"
#include "kernels/cpu/cpu_backend.hpp"
#include "tests/data/scratch_folder.hpp"
#include "tests/engine/scores_of.hpp"
#include "tests/engine/small_problem.hpp"

namespace graft::test {
namespace {

TEST_CASE("genes parse in any case and order, and print back") {
  CHECK(to_string(parse_architecture(" PE = dc+LE , gnn=GATv2")) ==
        "topology=vanilla,combine=alternate,gnn=gatv2,pe=le+dc,attn=pem+se,scale=mini");
  for (const Gene gene : kAllGenes) {
    for (int value = 0; value < std::ssize(gene_values(gene)); ++value) {
      Architecture architecture;
      architecture[gene] = value;
      CHECK(parse_architecture(to_string(architecture)) == architecture);
    }
  }
  CHECK(mentions(refusal([] { parse_architecture("gn=gin"); }), "the genes are topology, combine, gnn"));
  CHECK(mentions(refusal([] { parse_architecture("gnn=gim"); }), "its values are gcn, sage"));
  CHECK(mentions(refusal([] { parse_architecture("gnn=gin,gnn=gat"); }), "twice"));
  CHECK(mentions(refusal([] { parse_architecture("gin"); }), "gene=value"));
}

TEST_CASE("the default molecular model has 90,257 weights, which start as PyTorch's do") {
  const ParameterLayout layout = parameters_of(
      {.size = size_of(Scale::mini), .schema = {{119, 5, 12, 12, 10, 6, 6, 2, 2}, 0, {5, 6, 2}}});
  CHECK(layout.size() == 90257);
  const std::vector<float> weights = layout.initial_weights(0);
  const auto root_mean_square = [&](const char* name) {
    const auto& tensor = *std::ranges::find(layout.tensors(), name, &ParameterLayout::Tensor::name);
    const float* values = weights.data() + tensor.offset;
    return std::sqrt(std::inner_product(values, values + tensor.size, values, 0.0) / tensor.size);
  };
  CHECK(std::abs(root_mean_square("node_codes.weight") / 0.02 - 1) < 0.03);
  CHECK(std::abs(root_mean_square("blocks.1.ffn1.weight") * std::sqrt(3 * 64) - 1) < 0.03);
  CHECK(root_mean_square("blocks.2.norm2.weight") == 1);
  CHECK(root_mean_square("blocks.2.norm2.bias") == 0);
}

TEST_CASE("GCN and GAT start as PyG's do: Glorot weights and a zero bias") {
  for (const char* genes : {"gnn=gcn", "gnn=gat"}) {
    const ParameterLayout layout = parameters_of({parse_architecture(genes), size_of(Scale::mini)});
    const std::vector<float> weights = layout.initial_weights(0);
    const auto largest = [&](const char* name) {
      const auto& tensor = *std::ranges::find(layout.tensors(), name, &ParameterLayout::Tensor::name);
      return std::ranges::max(std::span(weights).subspan(tensor.offset, tensor.size));
    };
    CHECK(std::abs(largest("blocks.0.gnn.lin.weight") / std::sqrt(6.0 / 128) - 1) < 0.01);
    CHECK(largest("blocks.0.gnn.bias") == 0);
  }
}

TEST_CASE("each dropout rate acts on its own branch") {
  // A branch whose output is constant hides its dropout's input, but not a dropout that follows it.
  const auto drops = [](const char* genes, const DropoutRates& rates, std::string_view zeroed) {
    const SmallProblem problem(genes);
    const auto backend = make_cpu_backend(1);
    Runner runner(*backend, problem.config, problem.examples(), 4, StepOptions{LossKind::mse, rates});
    std::vector<float> weights = runner.parameters().initial_weights(0);
    for (const auto& tensor : runner.parameters().tensors()) {
      if (tensor.name.ends_with(zeroed)) std::fill_n(weights.begin() + tensor.offset, tensor.size, 0.0F);
    }
    runner.set_weights(weights);
    const auto loss = [&](uint32_t step) {
      return runner.step(problem.all, {step}), runner.take_mean_loss();
    };
    return loss(0) != loss(1);
  };
  CHECK_FALSE(drops("", {}, "nothing"));
  CHECK(drops("gnn=none", {.attention = 0.5}, "nothing"));
  CHECK_FALSE(drops("", {.attention = 0.5}, "out.weight"));
  CHECK(drops("gnn=none", {.ffn = 0.5}, "out.weight"));
  CHECK(drops("", {.features = 0.5}, "nothing"));
  CHECK_FALSE(drops("", {.features = 0.5}, "node_dense.weight"));
  CHECK(drops("", {.gnn = 0.5}, "out.weight"));
  CHECK_FALSE(drops("gnn=none", {.gnn = 0.5}, "nothing"));
}

TEST_CASE("training flips each eigenvector and each singular pair as a whole") {
  const SmallProblem problem("pe=le+svd", {12});
  const auto backend = make_cpu_backend(1);
  MemoryPlan memory;
  Batch batch(problem.config, problem.examples(), 1, memory);
  memory.commit(*backend, {.largest_graph = 12});
  batch.upload_dataset(*backend);
  const auto signs = [](const float* loaded, const std::vector<float>& stored) {
    std::vector<float> found(kLaplacianColumns);
    for (size_t i = 0; i < stored.size(); ++i) {
      float& sign = found[i % found.size()];
      if (sign == 0 && stored[i] != 0) sign = loaded[i] / stored[i];
      REQUIRE(loaded[i] == sign * stored[i]);
    }
    return found;
  };
  std::set<std::vector<float>> laplacian_signs, pair_signs;
  for (uint32_t step = 0; step < 200; ++step) {
    batch.select(*backend, problem.all, Batch::Draw{3, step});
    batch.assemble(*backend);
    laplacian_signs.insert(signs(batch.view().laplacian.data, problem.encodings.laplacian));
    const std::vector<float> pairs = signs(batch.view().svd.data, problem.encodings.svd);
    REQUIRE(std::equal(pairs.begin(), pairs.begin() + kSingularPairs, pairs.begin() + kSingularPairs));
    pair_signs.insert(pairs);
  }
  CHECK(laplacian_signs.size() > 100);
  CHECK(pair_signs.size() == 16);
  batch.select(*backend, problem.all, std::nullopt);
  batch.assemble(*backend);
  CHECK(signs(batch.view().laplacian.data, problem.encodings.laplacian) ==
        std::vector<float>(kLaplacianColumns, 1));
}

TEST_CASE("a plan that does not fit is refused before anything is allocated") {
  MemoryPlan memory;
  const Buffer<float> buffer = memory.add<float>(int64_t{1} << 45);
  CHECK_THROWS_AS(memory.commit(*make_cpu_backend(1), {}), DoesNotFit);
  CHECK(buffer.data() == nullptr);
}

struct Trained {
  Trained(Task task, int targets, LossKind loss) {
    std::vector<int> sizes(400);
    for (int i = 0; i < std::ssize(sizes); ++i) sizes[i] = 4 + i % 7;
    dataset = generate_graphs(sizes, {{4, 3}, 0, {2}}, task, targets, 1);
    split = make_split(dataset, SplitKind::random, 1);
    job = {{.size = {1, 16, 2, 5, 16}}, {.loss = loss}, {.epochs = 15, .learning_rate = 0.01}};
  }

  Trainer trainer() const { return {*backend, dataset, encodings, split, job}; }

  std::unique_ptr<Backend> backend = make_cpu_backend(1);
  Dataset dataset;
  NodeEncodings encodings;
  Split split;
  TrainingJob job;
};

TEST_CASE("the trainer learns each task, and its checkpoint is the best epoch's") {
  for (const auto& [task, loss] : {std::pair{Task::binary, LossKind::binary},
                                   {Task::multiclass, LossKind::multiclass},
                                   {Task::regression, LossKind::mse},
                                   {Task::regression, LossKind::mae}}) {
    INFO("loss ", static_cast<int>(loss));
    const Trained run(task, 3, loss);
    const Metric metric = main_metric(loss);
    Trainer trainer = run.trainer();
    std::vector<Epoch> epochs;
    std::vector<double> valid;
    while (!trainer.finished()) {
      epochs.push_back(trainer.train_epoch([](int) {}));
      valid.push_back(epochs.back().valid.metrics.at(metric).value.value());
    }
    CHECK(epochs.size() == 15);
    CHECK(epochs.back().loss < 0.6 * epochs.front().loss);
    const double best = higher_is_better(metric) ? std::ranges::max(valid) : std::ranges::min(valid);
    CHECK(trainer.merit().value() == (higher_is_better(metric) ? best : -best));
    const Scores test = trainer.test();

    const ScratchFolder folder;
    save_checkpoint(folder / "model", trainer.checkpoint());
    const Checkpoint loaded = load_checkpoint(folder / "model");
    const std::vector<double> predictions =
        TrainedModel(*run.backend, loaded, run.dataset.graphs, 7, {}).predict_all();
    const auto score_of = [&](const std::vector<int>& part) {
      std::vector<double> labels(run.dataset.labels.size(), NAN);
      const size_t columns = run.dataset.targets.size();
      for (const int graph : part)
        std::copy_n(&run.dataset.labels[graph * columns], columns, &labels[graph * columns]);
      return scores_of(loaded.labels, labels, predictions).metrics.at(metric).value.value();
    };
    CHECK(score_of(run.split.valid) == doctest::Approx(best));
    CHECK(score_of(run.split.test) == doctest::Approx(test.metrics.at(metric).value.value()));
  }
}

TEST_CASE("a step count ends training within an epoch, and divergence is an error") {
  Trained run(Task::regression, 1, LossKind::mse);
  run.job.schedule.steps = 13;
  int graphs = 0;
  for (Trainer trainer = run.trainer(); !trainer.finished();)
    trainer.train_epoch([&](int batch) { graphs += batch; });
  CHECK(graphs == 320 + 3 * 32);
  run.job.schedule.learning_rate = 1e30;
  CHECK_THROWS_AS(run.trainer().train_epoch([](int) {}), Diverged);
}

TEST_CASE("a damaged checkpoint is refused or read, and never crashes") {
  const ScratchFolder folder;
  const std::string whole = contents(GRAFT_FIXTURES "/format-1/model.safetensors");
  REQUIRE(refusal([&] { load_checkpoint(folder.write("model", whole)); }).empty());
  const auto refusal_of = [&](const std::string& bytes) {
    return refusal([&] { load_checkpoint(folder.write("model", bytes)); });
  };
  for (size_t size = 0; size < whole.size(); size += 1 + size / 2)
    CHECK(mentions(refusal_of(whole.substr(0, size)), "model: "));
  const auto with = [&](const std::string& before, const std::string& after) {
    return std::string(whole).replace(whole.find(before), before.size(), after);
  };
  CHECK(mentions(refusal_of(with(R"(version\":1)", R"(version\":5)")), "upgrade graft"));
  CHECK(mentions(refusal_of(with(R"(\"width\":8)", R"(\"width\":4)")), "is [8], not [4]"));
  CHECK(mentions(refusal_of(with("F32", "F16")), "is F16, not F32"));

  int refused = 0;
  Random random(5, Purpose::generated_data);
  for (int trial = 0; trial < 300; ++trial) {
    std::string bytes = whole;
    bytes[random.below(static_cast<int>(whole.find("]}}")))] = "0919-e\"[{,"[random.below(10)];
    refused += refusal_of(bytes).empty() ? 0 : 1;
  }
  CHECK(refused > 250);
}

TEST_CASE("the backend check passes a backend whose sums run in another order") {
  const auto one = make_cpu_backend(1), three = make_cpu_backend(3);
  for (const CheckCase& check : check_cases(false)) {
    const CheckResult result = run_check(*one, *three, check);
    INFO(check.architecture, ": ", result.output, " ", result.gradient, " ", result.loss);
    CHECK(result.passed);
  }
}

}  // namespace
}  // namespace graft::test
