// The model against PyTorch and PyG in float64: outputs, loss and every gradient, from stored cases.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cstdlib>
#include <nlohmann/json.hpp>
#include <numeric>

#include "engine/names.hpp"
#include "engine/runner.hpp"
#include "engine/safetensors.hpp"
#include "tests/support/compare.hpp"
#include "tests/support/target.hpp"

namespace graft::test {
namespace {

constexpr Tolerance kGoldenTolerance{1e-4};

template <typename T>
std::vector<T> rows_of(const std::vector<T>& matrix, int64_t first, int64_t count, size_t columns) {
  return {matrix.begin() + first * columns, matrix.begin() + (first + count) * columns};
}

GraphSet graphs_of(const SafetensorsFile& file, const FeatureSchema& schema) {
  const auto edges = file.values<int32_t>("batch.edges"), codes = file.values<int32_t>("batch.codes");
  const auto edge_codes = file.values<int32_t>("batch.edge_codes");
  const auto dense = file.values<float>("batch.dense");
  const int64_t edge_count = std::ssize(edges) / 2;
  GraphSet graphs(schema);
  int first = 0;
  for (const int nodes : file.values<int32_t>("batch.sizes")) {
    Graph graph{nodes, rows_of(codes, first, nodes, schema.node_vocab.size()),
                rows_of(dense, first, nodes, schema.node_dense)};
    for (int64_t edge = 0; edge < edge_count; ++edge) {
      if (edges[edge] < first || edges[edge] >= first + nodes) continue;
      graph.edges.push_back({edges[edge] - first, edges[edge_count + edge] - first});
      std::ranges::copy(rows_of(edge_codes, edge, 1, schema.edge_vocab.size()),
                        std::back_inserter(graph.edge_codes));
    }
    graphs.add(graph);
    first += nodes;
  }
  return graphs;
}

// The same graphs, with only the real features that are not zero.
GraphSet made_sparse(const GraphSet& dense) {
  FeatureSchema schema = dense.schema();
  schema.sparse = true;
  NodeFeatures features{.codes = dense.features().codes};
  SparseMatrix& sparse = features.sparse;
  for (int64_t node = 0; node < dense.nodes(); ++node) {
    for (int column = 0; column < schema.node_dense; ++column) {
      const float value = dense.features().dense[node * schema.node_dense + column];
      if (value == 0) continue;
      sparse.columns.push_back(column);
      sparse.values.push_back(value);
    }
    sparse.row_offsets.push_back(static_cast<int32_t>(sparse.values.size()));
  }
  GraphSet graphs(schema, features);
  const auto copy = [](std::span<const int32_t> values) { return std::vector(values.begin(), values.end()); };
  for (int index = 0; index < dense.size(); ++index) {
    const GraphView graph = dense[index];
    graphs.add_edges({copy(graph.incoming.row_offsets), copy(graph.incoming.neighbours)},
                     copy(graph.edge_codes));
  }
  return graphs;
}

// A bundle runs these cases away from the sources, and says in the environment where their files are.
const char* fixtures() {
  const char* folder = std::getenv("GRAFT_FIXTURES");
  return folder ? folder : GRAFT_FIXTURES;
}

std::vector<std::string> case_names() {
  std::vector<std::string> names;
  for (const auto& [family, count] : {std::pair("case", 33), {"grover", 4}, {"compt", 5}}) {
    for (int index = 0; index < count; ++index) names.push_back(fmt::format("{}{:02}", family, index));
  }
  return names;
}

ModelSize size_in(const nlohmann::json& text) {
  const std::vector<int> size = text.at("size");
  return {size[0], size[1], size[2], size[3], size[4]};
}

ModelConfig transformer_in(const nlohmann::json& text) {
  return {.architecture = parse_architecture(text.at("arch").get<std::string>()),
          .size = size_in(text),
          .readout = from_name<Readout>(text.at("readout")),
          .mask_hops = text.at("mask_hops"),
          .schema = {text.at("node_vocab"), text.at("node_dense"), text.at("edge_vocab")},
          .plain = text.value("plain", false),
          .sampling = {text.value("depth", 1), kMaxAttendedNodes},
          .top_k = text.value("top_k", 0)};
}

ModelConfig backbone_in(const nlohmann::json& text) {
  return backbone_config(
      from_name<Backbone>(text.at("backbone")), size_in(text),
      {text.value("head_layers", 1), from_name<DistanceKernel>(text.value("distance_kernel", "exp")),
       from_name<Norm>(text.value("norm", "layer"))});
}

struct GoldenCase {
  explicit GoldenCase(const std::string& name)
      : file(fmt::format("{}/golden/{}.safetensors", fixtures(), name)) {
    const auto text = nlohmann::json::parse(file.metadata("config"));
    config = text.contains("backbone") ? backbone_in(text) : transformer_in(text);
    config.outputs = text.at("outputs");
    seed = text.value("seed", seed);
    class_weights = text.value("class_weights", class_weights);
    loss = from_name<LossKind>(text.at("loss"));
    graphs = graphs_of(file, config.schema);
    if (text.contains("sparse")) graphs = made_sparse(graphs);
    config.schema = graphs.schema();
    all.resize(config.readout == Readout::root ? graphs.nodes() : graphs.size());
    std::iota(all.begin(), all.end(), 0);
    labels = file.values<float>("batch.target");
    if (config.backbone != Backbone::transformer) return;
    // Eigenvectors are not unique, so those come from the case.
    encodings = {file.values<float>("batch.le"), file.values<float>("batch.svd")};
    add_encodings(graphs, {.random_walk = true}, 1, encodings);
  }

  Examples examples() const {
    return {&graphs, &encodings, labels, static_cast<int>(file.shape("batch.target")[1]), 2};
  }

  SafetensorsFile file;
  ModelConfig config;
  LossKind loss;
  uint64_t seed = 0;  // of GROVER's depths
  GraphSet graphs;
  std::vector<int> all;
  std::vector<float> labels, class_weights;
  NodeEncodings encodings;
};

// Their gradients are sums that cancel: wholly for a key's bias, which shifts all of a query's scores alike.
bool cancels(const std::string& tensor) {
  return tensor.ends_with(".key.bias") || tensor.ends_with(".decay");
}

TEST_CASE("golden cases match in output, loss and every gradient") {
  const auto backend = make_target_backend();
  for (const std::string& name : case_names()) {
    const GoldenCase golden(name);
    INFO(name, ": ", to_string(golden.config));
    Runner runner(*backend, golden.config, golden.examples(), static_cast<int>(golden.all.size()),
                  StepOptions{.loss = golden.loss,
                              .seed = golden.seed,
                              .redraw = false,
                              .class_weights = golden.class_weights});
    runner.set_weights(golden.file.flat(runner.parameters(), "weight."));
    runner.step(golden.all, {});
    CHECK_EQ(disagreement(std::vector{runner.take_mean_loss()}, golden.file.values<float>("loss"),
                          kGoldenTolerance),
             "");
    const std::vector<float> gradient = runner.gradient();
    const std::vector<float> expected = golden.file.flat(runner.parameters(), "gradient.");
    for (const auto& tensor : runner.parameters().tensors()) {
      INFO(tensor.name);
      CHECK_EQ(disagreement(rows_of(gradient, tensor.offset, tensor.size, 1),
                            rows_of(expected, tensor.offset, tensor.size, 1),
                            cancels(tensor.name) ? Tolerance{1e-4, 1e-2} : kGoldenTolerance),
               "");
    }

    // A model without backward shares its buffers among layers, and here sees smaller batches too.
    Runner forward_only(*backend, golden.config, golden.examples(), 3, std::nullopt, Precision::fp32,
                        golden.loss);
    forward_only.set_weights(golden.file.flat(forward_only.parameters(), "weight."));
    CHECK_EQ(
        disagreement(forward_only.outputs(golden.all), golden.file.values<float>("output"), kGoldenTolerance),
        "");
  }
}

// NaN where either holds one.
double relative_error(const std::vector<float>& actual, const std::vector<float>& expected) {
  REQUIRE(actual.size() == expected.size());
  double errors = 0, squares = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    errors += std::pow(actual[i] - expected[i], 2);
    squares += std::pow(expected[i], 2);
  }
  return errors == 0 ? 0 : std::sqrt(errors / squares);
}

// docs/testing.md sets these tolerances beside the measured errors, which --success prints.
TEST_CASE("golden cases match in fp16, once the loss scale has stopped overflowing") {
  constexpr double kForwardTolerance = 5e-3, kGradientTolerance = 3e-2, kTensorTolerance = 0.15;
  constexpr uint32_t kMostSkippedSteps = 8;
  const auto backend = make_target_backend();
  for (const std::string& name : case_names()) {
    const GoldenCase golden(name);
    if (golden.config.top_k > 0) continue;  // rounding can swap the K-th value with the next
    INFO(name, ": ", to_string(golden.config));
    Runner runner(*backend, golden.config, golden.examples(), static_cast<int>(golden.all.size()),
                  StepOptions{.loss = golden.loss,
                              .seed = golden.seed,
                              .redraw = false,
                              .precision = Precision::fp16,
                              .class_weights = golden.class_weights});
    runner.set_weights(golden.file.flat(runner.parameters(), "weight."));
    const double output_error =
        relative_error(runner.outputs(golden.all), golden.file.values<float>("output"));
    CHECK(output_error <= kForwardTolerance);
    if (backend->kind() == "cuda") CHECK(output_error > 1e-5);  // or nothing was rounded

    while (runner.loss_scale().steady_steps == 0) {
      REQUIRE(runner.loss_scale().skipped_steps <= kMostSkippedSteps);
      runner.step(golden.all, {});
    }
    const std::vector loss{static_cast<float>(runner.take_mean_loss())};
    CHECK(relative_error(loss, golden.file.values<float>("loss")) <= kForwardTolerance);
    const std::vector<float> gradient = runner.gradient();
    const std::vector<float> expected = golden.file.flat(runner.parameters(), "gradient.");
    CHECK(relative_error(gradient, expected) <= kGradientTolerance);
    for (const auto& tensor : runner.parameters().tensors()) {
      INFO(tensor.name);
      if (cancels(tensor.name)) continue;
      CHECK(relative_error(rows_of(gradient, tensor.offset, tensor.size, 1),
                           rows_of(expected, tensor.offset, tensor.size, 1)) <= kTensorTolerance);
    }
  }
}

TEST_CASE("the golden graphs' encodings match") {
  const auto backend = make_target_backend();
  const GoldenCase golden("case00");
  CHECK_EQ(disagreement(golden.encodings.random_walk, golden.file.values<float>("batch.rwse")), "");

  MemoryPlan memory;
  Batch batch(golden.config, golden.examples(), golden.graphs.size(), memory);
  const BatchLimits& limits = batch.limits();
  memory.commit(*backend, {limits.nodes, limits.graphs, limits.edges, limits.largest_graph});
  batch.upload_dataset(*backend);
  batch.select(*backend, golden.all, std::nullopt);
  batch.assemble(*backend);
  std::vector<uint8_t> distance(limits.pairs);
  std::vector<float> powers(kProximityPowers * limits.pairs);
  backend->download(distance.data(), batch.view().pairs.distance, distance.size());
  backend->download(powers.data(), batch.view().pairs.proximity, powers.size() * sizeof(float));
  CHECK(distance == golden.file.values<uint8_t>("batch.distance"));

  std::vector<float> by_pair;
  int64_t first = 0;
  for (const int graph : golden.all) {
    const int64_t pairs = int64_t{golden.graphs[graph].nodes} * golden.graphs[graph].nodes;
    for (int64_t pair = 0; pair < pairs; ++pair) {
      by_pair.push_back(distance[first + pair] == 0 ? 1 : 0);
      for (int k = 0; k < kProximityPowers; ++k)
        by_pair.push_back(powers[kProximityPowers * first + k * pairs + pair]);
    }
    first += pairs;
  }
  CHECK_EQ(disagreement(by_pair, golden.file.values<float>("batch.proximity")), "");
}

}  // namespace
}  // namespace graft::test
