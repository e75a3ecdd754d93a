// Once each node capacity has been recorded, a training step is two small uploads and one graph launch.
#include <doctest/doctest.h>

#include <cmath>

#include "data/generated_graphs.hpp"
#include "engine/runner.hpp"
#include "tests/emulator/counters.hpp"
#include "tests/support/target.hpp"

namespace graft::test {
namespace {

void check_steady_steps(Method method) {
  constexpr int kSteps = 12;
  const FeatureSchema schema{.node_vocab = {5}, .node_dense = 7, .edge_vocab = {3}};
  const Dataset data = generate_graphs(std::vector{3, 5, 30, 41}, schema, Task::binary, 1, 1);
  const std::vector<float> labels(data.labels.begin(), data.labels.end());
  const NodeEncodings encodings;
  const ModelConfig config{.architecture = parse_architecture("gnn=gine,pe=dc,attn=pem+se"),
                           .size = {.layers = 1, .width = 8, .heads = 2, .head_width = 5, .ffn_width = 8},
                           .schema = schema};
  const auto backend = make_target_backend();
  Runner runner(*backend, config, {&data.graphs, &encodings, labels, 1}, 2,
                StepOptions{.dropout = {0.1, 0.1, 0.1}, .optimizer = {.method = method, .queries = 2}});
  std::vector<float> start(runner.parameters().size());
  for (size_t i = 0; i < start.size(); ++i) start[i] = 0.1F * std::sin(static_cast<float>(i));
  runner.set_weights(start);

  uint32_t step = 0;
  const auto take_step = [&] {
    const int first = step % 2 == 0 ? 0 : 2;
    runner.step(std::array{first, first + 1}, {.step = step, .learning_rate = 1e-3F, .probe_size = 1e-3F});
    ++step;
  };
  take_step();
  take_step();
  emulator::counters = {};
  for (int i = 0; i < kSteps; ++i) take_step();
  const emulator::Counters counted = emulator::counters;

  CHECK(counted.allocations == 0);
  CHECK(counted.host_waits == 0);
  CHECK(counted.graph_launches == kSteps);
  CHECK(counted.event_waits == 0);
  CHECK(counted.launches == 2 * kSteps);  // the uploads of the slots and of the step's state
  CHECK(std::isfinite(runner.take_mean_loss()));
  CHECK(runner.weights() != start);
}

TEST_CASE("an AdamW step allocates nothing and never drains the device") {
  check_steady_steps(Method::adamw);
}
TEST_CASE("an SZO step allocates nothing and never drains the device") { check_steady_steps(Method::szo); }
TEST_CASE("nor does a step of jitter or SAM") {
  check_steady_steps(Method::jitter);
  check_steady_steps(Method::sam);
}

TEST_CASE("a step on sampled neighbourhoods allocates nothing and never drains the device") {
  const FeatureSchema schema{.node_dense = 3};
  const Dataset data = generate_graphs(std::vector{40}, schema, Task::binary, 1, 1);
  const std::vector<float> labels(40, 1);
  const NodeEncodings encodings;
  const ModelConfig config{
      .size = {1, 8, 2, 5, 8}, .readout = Readout::root, .schema = schema, .sampling = {2, 2}};
  const auto backend = make_target_backend();
  Runner runner(*backend, config, {&data.graphs, &encodings, labels, 1}, 2, StepOptions{});
  runner.set_weights(runner.parameters().initial_weights(0));
  for (int step = 0; step < 5; ++step) {
    if (step == 1) emulator::counters = {};
    runner.step(std::array{step, step + 20}, {.step = static_cast<uint32_t>(step), .learning_rate = 1e-3F});
  }
  const emulator::Counters counted = emulator::counters;
  CHECK(counted.allocations == 0);
  CHECK(counted.host_waits == 0);
  CHECK(counted.graph_launches == 4);
  CHECK(std::isfinite(runner.take_mean_loss()));
}

TEST_CASE("an AdamW step of the mini model is one graph of at most 80 nodes") {
  const FeatureSchema schema{.node_vocab = {119, 5, 12, 12, 10, 6, 6, 2, 2}, .edge_vocab = {5, 6, 2}};
  const Dataset data = generate_graphs(std::vector{9, 20}, schema, Task::binary, 1, 1);
  const std::vector<float> labels(data.labels.begin(), data.labels.end());
  const NodeEncodings encodings;
  const ModelConfig config{.architecture = parse_architecture("gnn=gin,pe=dc,attn=pem+se"),
                           .size = size_of(Scale::mini),
                           .schema = schema};
  const auto backend = make_target_backend();
  Runner runner(*backend, config, {&data.graphs, &encodings, labels, 1}, 2,
                StepOptions{.dropout = {0.1, 0.1, 0.1}});
  runner.set_weights(runner.parameters().initial_weights(1));
  emulator::counters = {};
  runner.step(std::array{0, 1}, {.learning_rate = 1e-3F});
  MESSAGE("nodes in the graph: ", emulator::counters.graph_nodes);
  CHECK(emulator::counters.graph_launches == 1);
  CHECK(emulator::counters.graph_nodes <= 80);
  CHECK(emulator::counters.ranges_opened > 50);
  CHECK(emulator::counters.ranges_closed == emulator::counters.ranges_opened);
  CHECK(std::isfinite(runner.take_mean_loss()));
}

TEST_CASE("uploads that go round the pinned ring wait only for old ones") {
  const std::vector<std::byte> host(600'000);
  const auto backend = make_target_backend();
  backend->reserve({.upload_bytes = host.size()});
  const DeviceMemory device = backend->allocate(host.size());
  emulator::counters = {};
  for (int i = 0; i < 12; ++i) backend->upload(device.get(), host.data(), host.size());
  CHECK(emulator::counters.event_waits > 0);
  CHECK(emulator::counters.host_waits == 0);
}

}  // namespace
}  // namespace graft::test
