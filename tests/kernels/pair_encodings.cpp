// Shortest paths and proximities. Cells past the last graph's are not looked at.
#include <doctest/doctest.h>

#include "tests/kernels/rig/rig.hpp"

namespace graft::test {
namespace {

template <typename T>
std::vector<double> leading(const std::vector<T>& values, int64_t count) {
  return {values.begin(), values.begin() + count};
}

void shortest_paths_within(Rig& rig, const std::vector<Graph>& list, int declared_largest) {
  PackedGraphs graphs = rig.graphs(list);
  graphs.largest_graph = std::max(graphs.largest_graph, declared_largest);
  const DeviceBuffer<uint8_t> distance(rig.backend(), rig.batch().pair_offsets.back());
  const auto verify = [&] {
    const int64_t pairs = rig.batch().pair_offsets.back();
    rig.expect("distance", leading(distance.download(), pairs), leading(rig.batch().distances(), pairs), {0});
  };
  rig.run({.workload = {.largest_graph = declared_largest},
           .forward = [&] { rig.backend().shortest_paths(graphs, distance.data()); },
           .prepare = [&] { distance.upload({}, 77); },
           .verify = verify});
}

void shortest_paths(Rig& rig, const std::vector<Graph>& list) { shortest_paths_within(rig, list, 0); }

// Backends choose their method by the declared bound, so small graphs can test the one for huge graphs.
void shortest_paths_as_if_huge(Rig& rig, const std::vector<Graph>& list) {
  shortest_paths_within(rig, list, 6200);
}

void proximity(Rig& rig, const std::vector<Graph>& list) {
  const PackedGraphs graphs = rig.graphs(list);
  const DeviceBuffer<float> powers(rig.backend(), kProximityPowers * rig.batch().pair_offsets.back());
  const auto verify = [&] {
    const std::vector<double> expected = rig.batch().proximities();
    rig.expect("proximity", leading(powers.download(), std::ssize(expected)), expected, {2e-6});
  };
  rig.run({.forward = [&] { rig.backend().proximity(graphs, powers.data()); },
           .prepare = [&] { powers.upload({}, kNan); },
           .verify = verify});
}

TEST_SUITE_BEGIN("kernels");

TEST_CASE("the oracle's pair encodings of 0 -> 1 <- 2 beside an isolated node") {
  const Batch batch({{4, {{0, 1}, {2, 1}}}}, 0, 0);
  CHECK(batch.distances() ==
        std::vector<uint8_t>{0, 1, 2, 255, 1, 0, 1, 255, 2, 1, 0, 255, 255, 255, 255, 0});
  const std::vector<double> powers = batch.proximities();
  const auto from_node_0 = [&](int power) {
    return std::vector(&powers[16 * power], &powers[16 * power + 4]);
  };
  CHECK(disagreement(from_node_0(0), std::vector{1 / 2., 1 / 2., 0., 0.}) == "");
  CHECK(disagreement(from_node_0(1), std::vector{5 / 12., 5 / 12., 1 / 6., 0.}) == "");
  CHECK(disagreement(from_node_0(2), std::vector{25 / 72., 31 / 72., 16 / 72., 0.}) == "");
}

TEST_CASE("pair encodings") {
  for (const auto encoding : {shortest_paths, proximity}) {
    check(encoding, {edgeless(1)}, {kReplayed});
    check(encoding, {edgeless(5), edgeless(2)}, {kReplayed});
    check(encoding, assorted_graphs(), {kReplayed});
    check(encoding, {path(31), molecule(32), path(33), molecule(64), path(65)}, {kReplayed});
    check(encoding, {star(90), complete(35), directed(130, 140)}, {kReplayed});
    check(encoding, molecules(70, 12), {kReplayed});
    check(encoding, {path(2), disjoint(molecule(270), star(20))}, {kReplayed});
  }
}

TEST_CASE("shortest paths: saturation, and a large graph") {
  check(shortest_paths, {disjoint(path(300), path(2))}, {kReplayed});
  check(shortest_paths, {path(3), directed(1100, 2000)}, {kReplayed});
  check(shortest_paths_as_if_huge, {directed(300, 500), path(2), star(9), edgeless(1), molecule(40)},
        {kReplayed});
  // Enough searches that one GPU block runs two, of different sizes.
  check(shortest_paths_as_if_huge, {molecule(70), directed(2020, 300)}, {kReplayed});
}

TEST_CASE("proximity: a large graph among small ones") {
  check(proximity, {path(2), disjoint(directed(480, 700), star(40)), edgeless(1), molecule(33)}, {kReplayed});
}

TEST_SUITE_END();

}  // namespace
}  // namespace graft::test
