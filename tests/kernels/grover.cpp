// Messages along bonds, attention within a row, and the draws of a network's depth.
#include <doctest/doctest.h>

#include "tests/kernels/rig/rig.hpp"
#include "tests/support/target.hpp"

namespace graft::test {
namespace {

struct MessageCase {
  Route route;
  std::vector<Graph> graphs;
  int width;
};

void messages(Rig& rig, const MessageCase& c) {
  const PackedGraphs graphs = rig.graphs(c.graphs);
  const Extent &rows = c.route == Route::bonds ? rig.edge_rows() : rig.node_rows(),
               &input_rows = c.route == Route::atoms ? rig.node_rows() : rig.edge_rows();
  const bool copies = c.route != Route::bonds_to_atoms;
  Array &input = rig.input("input", input_rows, c.width),
        &other = rig.input("other", rows, c.width).only_if(copies);
  Array &sums = rig.output("sums", rows, c.width), &copy = rig.output("copy", rows, c.width).only_if(copies);
  const Messages op{graphs, rows.rows, input_rows.rows, rig.replicas(), c.width, c.route, {input, other},
                    sums,   copy};
  const MessageGradients gradients{rig.given_gradient(sums), rig.gradient(input),
                                   copies ? rig.given_gradient(copy) : nullptr, rig.gradient(other, true)};
  const auto oracle = [&] {
    const Batch& batch = rig.batch();
    const auto add = [&](int row, int term, double weight = 1) {
      for (int column = 0; column < c.width; ++column) sums(row, column) += weight * input(term, column);
    };
    std::ranges::fill(sums.values(), 0);
    if (copies) copy.values() = other.values();
    for (int target = 0; target < batch.nodes(); ++target) {
      for (const int source : batch.incoming[target]) {
        const int edge = batch.edge_number(source, target);
        if (c.route != Route::bonds) add(target, c.route == Route::atoms ? source : edge);
        if (c.route != Route::bonds) continue;
        for (const int earlier : batch.incoming[source]) add(edge, batch.edge_number(earlier, source));
        add(edge, batch.edge_number(target, source), -1);
      }
    }
  };
  rig.run({.forward = [&] { rig.backend().pass_messages(op); },
           .backward = [&] { rig.backend().pass_messages_backward(op, gradients); },
           .oracle = oracle});
}

struct RowAttentionCase {
  int rows, head_width;
  float dropout = 0;
};

void row_attention(Rig& rig, const RowAttentionCase& c) {
  const Extent& rows = rig.rows(c.rows);
  const int token_width = kRowTokens * c.head_width, width = kRowTokens * token_width;
  Array &query = rig.input("query", rows, width), &key = rig.input("key", rows, width),
        &value = rig.input("value", rows, width);
  Array& output = rig.output("output", rows, width);
  const RowAttention op{rows.rows,
                        rig.replicas(),
                        c.head_width,
                        query,
                        key,
                        value,
                        {c.dropout, rig.random_site()},
                        output,
                        rig.saved(rows, kRowTokens * kRowTokens * kRowTokens)};
  const RowAttentionGradients gradients{rig.given_gradient(output), rig.gradient(query), rig.gradient(key),
                                        rig.gradient(value)};
  const auto attend = [&](int row, int token, int head) {
    const auto part = [&](Array& array, int of) {
      return array.row(row).subspan(of * token_width + head * c.head_width, c.head_width);
    };
    std::vector<Real> scores(kRowTokens);
    for (int other = 0; other < kRowTokens; ++other)
      scores[other] = dot(part(query, token), part(key, other)) / std::sqrt(c.head_width);
    const std::vector<Real> shares = softmax(scores);
    for (int other = 0; other < kRowTokens; ++other) {
      const Real weight =
          shares[other] *
          rig.dropout_factor(c.dropout, (row * kRowTokens + token) * kRowTokens + head, other);
      for (int i = 0; i < c.head_width; ++i) part(output, token)[i] += weight * part(value, other)[i];
    }
  };
  const auto oracle = [&] {
    std::ranges::fill(output.values(), 0);
    for (int i = 0; i < rows.count * kRowTokens * kRowTokens; ++i)
      attend(i / kRowTokens / kRowTokens, i / kRowTokens % kRowTokens, i % kRowTokens);
  };
  rig.run({.forward = [&] { rig.backend().attend_within_rows(op); },
           .backward = [&] { rig.backend().attend_within_rows_backward(op, gradients); },
           .oracle = oracle});
}

TEST_SUITE_BEGIN("kernels");

TEST_CASE("messages") {
  for (const Route route : {Route::atoms, Route::bonds, Route::bonds_to_atoms}) {
    CAPTURE(static_cast<int>(route));
    check(messages, {route, {edgeless(1), star(14), disjoint(path(2), molecule(9))}, 3});
    check(messages, {route, molecules(12, 13), 100});
    check(messages, {route, {molecule(7), path(4)}, 8}, all_variants());
  }
}

TEST_CASE("attention within rows") {
  check(row_attention, {70, 1}, {kReplayed});
  check(row_attention, {5, 25, 0.3F});
  check(row_attention, {3, kMaxHeadWidth}, {kTraining});
  check(row_attention, {3, 4, 0.5F}, all_variants());
}

TEST_CASE("a network's depth is drawn from a truncated normal, and it takes its last steps") {
  constexpr int kNetworks = 4000, kDepth = 5, kSteps = kDepth + 1, kRows = 7;
  const auto backend = make_target_backend();
  const DeviceBuffer<int32_t> rows(*backend, std::vector{kRows}),
      counts(*backend, int64_t{kNetworks} * kSteps);
  const DeviceBuffer<StepState> state(*backend, std::vector{StepState{3}});
  backend->draw_depths({{kRows, rows.data()}, kDepth, 0, kNetworks, {1, 2, state.data()}, counts.data()});
  const std::vector<int32_t> found = counts.download();
  double tally[kSteps + 1] = {};
  for (auto first = found.begin(); first != found.end(); first += kSteps) {
    REQUIRE(std::is_sorted(first, first + kSteps));
    ++tally[std::count(first, first + kSteps, kRows)];
  }
  const auto below = [](double z) { return std::erfc(-z / std::sqrt(2)) / 2; };
  for (int z = -3; z < 3; ++z) {
    const double expected = kNetworks * (below(z + 1) - below(z)) / (below(3) - below(-3));
    CHECK(std::abs(tally[kDepth + z - 1] - expected) < 4 * std::sqrt(expected));
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace graft::test
