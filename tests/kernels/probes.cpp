// Probes of weights and of activations, and their estimates, against directions that are drawn in float64.
#include <doctest/doctest.h>

#include <numeric>

#include "tests/kernels/rig/rig.hpp"

namespace graft::test {
namespace {

double signed_size(const Rig& rig, int probe, int sides) {
  return sides == 2 && probe % 2 == 1 ? -rig.step().probe_size : rig.step().probe_size;
}

int drawn_coordinate(const Rig& rig, const Coordinates& among, int k) {
  const int64_t begin = k * among.size / among.count, end = (k + 1) * among.size / among.count;
  return among.first + begin + rig.draw(k, among.first).word[0] % (end - begin);
}

// Their differences are lost in float32. The center's come last.
struct ProbeLosses {
  ProbeLosses(Rig& rig, int directions, int sides, int per_probe)
      : sides(sides), per_probe(per_probe), values((directions * sides + 1) * per_probe) {
    Random random(directions, Purpose::generated_data);
    for (double& loss : values) loss = 3 + 1e-7 * random.normal();
    device = DeviceBuffer<double>(rig.backend(), values);
  }

  const double* center() const { return device.data() + values.size() - per_probe; }
  double slope(const Rig& rig, int k, int index = 0) const {
    const double other = values[(sides == 2 ? (2 * k + 1) * per_probe : values.size() - per_probe) + index];
    return (values[sides * k * per_probe + index] - other) / (sides * double{rig.step().probe_size});
  }

  int sides, per_probe;
  std::vector<double> values;
  DeviceBuffer<double> device;
};

struct PerturbationCase {
  int size, first_probe;
  int sides = 2;
  Coordinates coordinates;
  bool masked = false;
};

void perturbation(Rig& rig, const PerturbationCase& c) {
  Array& center = rig.parameter("center", 1, c.size).shared();
  Array& mask = rig.parameter("mask", 1, c.size).only_if(c.masked).shared().drawn([](Random& random) {
    return random.below(2);
  });
  Array& probes = rig.output("probes", rig.fixed_rows(1), c.size);
  const Perturbation op{c.size, rig.replicas(), c.first_probe, rig.random_site(), center.data(),
                        probes, {c.sides},      c.coordinates, mask.data()};
  const auto oracle = [&] {
    const int probe = c.first_probe + rig.replica(), k = probe / c.sides;
    for (int i = 0; i < c.size; ++i) {
      const double along =
          c.coordinates.count > 0 ? i == drawn_coordinate(rig, c.coordinates, k) : rig.normal_draw(k, i);
      probes(0, i) = center(0, i) + signed_size(rig, probe, c.sides) * along * (mask ? mask(0, i) : 1);
    }
  };
  rig.run({.forward = [&] { rig.backend().perturb(op); }, .oracle = oracle});
}

struct EstimateCase {
  int size, directions;
  int sides = 2;
  Coordinates coordinates;
};

void gradient_estimate(Rig& rig, const EstimateCase& c) {
  const ProbeLosses losses(rig, c.directions, c.sides, 1);
  const bool by_coordinate = c.coordinates.count > 0;
  const DeviceBuffer<double> total(rig.backend(), 1);
  Array& gradient = rig.output("gradient", rig.fixed_rows(1), c.size, by_coordinate).scaled(1e-7);
  const GradientEstimate op{c.size,          c.directions, rig.random_site(), losses.device.data(),
                            gradient.data(), {c.sides},    c.coordinates,     losses.center(),
                            total.data()};
  const auto oracle = [&] {
    if (!by_coordinate) std::ranges::fill(gradient.values(), 0);
    for (int k = 0; k < c.directions; ++k) {
      if (by_coordinate) gradient(0, drawn_coordinate(rig, c.coordinates, k)) = losses.slope(rig, k);
      for (int i = 0; !by_coordinate && i < c.size; ++i)
        gradient(0, i) += losses.slope(rig, k) * rig.normal_draw(k, i) / c.directions;
    }
  };
  const double expected_total = std::accumulate(losses.values.begin(), losses.values.end() - 1, 0.5);
  rig.run({.forward = [&] { rig.backend().estimate_gradient(op); },
           .oracle = oracle,
           .prepare = [&] { total.upload({0.5}); },
           .verify = [&] { rig.expect("total", total.download(), {expected_total}, {0}); }});
}

double jitter_sign(const Rig& rig, int width, int direction, int row, int column) {
  const PhiloxBlock block = rig.draw(row, direction * ((width + 127) / 128) + column / 128);
  return block.word[column % 128 / 32] & 1U << column % 32 ? 1 : -1;
}

struct JitterCase {
  int rows, width, first_probe, sides;
};

void jitter(Rig& rig, const JitterCase& c) {
  const Extent& rows = rig.rows(c.rows);
  Array& values = rig.output("values", rows, c.width, true);
  const Jitter op{rows.rows, rig.replicas(), c.width, c.first_probe, {c.sides}, rig.random_site(), values};
  const auto oracle = [&] {
    const int probe = c.first_probe + rig.replica();
    for (int row = 0; row < rows.count; ++row) {
      for (int i = 0; i < c.width; ++i)
        values(row, i) +=
            signed_size(rig, probe, c.sides) * jitter_sign(rig, c.width, probe / c.sides, row, i);
    }
  };
  rig.run({.forward = [&] { rig.backend().jitter(op); }, .oracle = oracle});
}

struct JitterEstimateCase {
  std::vector<Graph> graphs;
  int width, directions, sides;
};

void jitter_estimate(Rig& rig, const JitterEstimateCase& c) {
  const PackedGraphs graphs = rig.graphs(c.graphs);
  const ProbeLosses shares(rig, c.directions, c.sides, graphs.graphs.capacity);
  Array& gradient = rig.output("gradient", rig.node_rows(), c.width);
  const JitterEstimate op{graphs,          c.width,           c.directions,
                          {c.sides},       rig.random_site(), shares.device.data(),
                          shares.center(), gradient.data()};
  const auto oracle = [&] {
    std::ranges::fill(gradient.values(), 0);
    for (int node = 0; node < rig.batch().nodes(); ++node) {
      for (int k = 0; k < c.directions; ++k) {
        const double slope = shares.slope(rig, k, rig.batch().node_graph[node]) / c.directions;
        for (int i = 0; i < c.width; ++i) gradient(node, i) += slope * jitter_sign(rig, c.width, k, node, i);
      }
    }
  };
  rig.run({.forward = [&] { rig.backend().estimate_jitter(op); }, .oracle = oracle});
}

struct SharesCase {
  std::vector<Graph> graphs;
  int width;
  bool by_node;
};

void graph_shares(Rig& rig, const SharesCase& c) {
  const PackedGraphs graphs = rig.graphs(c.graphs);
  const Extent& rows = c.by_node ? rig.node_rows() : rig.graph_rows();
  Array& output = rig.input("output", rows, c.width);
  Array& gradient = rig.input("gradient", rows, c.width).shared();
  const int capacity = graphs.graphs.capacity;
  const DeviceBuffer<double> shares(rig.backend(), rig.replicas() * capacity);
  const GraphShares op{graphs, rig.replicas(), c.width, c.by_node, output, gradient.data(), shares.data()};
  std::vector<double> expected(shares.size());
  const auto oracle = [&] {
    double* own = &expected[rig.replica() * capacity];
    std::fill_n(own, capacity, 0);
    for (int row = 0; row < rows.count; ++row)
      own[c.by_node ? rig.batch().node_graph[row] : row] += dot(output.row(row), gradient.row(row)).value;
  };
  rig.run({.forward = [&] { rig.backend().share_by_graph(op); },
           .oracle = oracle,
           .prepare = [&] { shares.upload({}, kNan); },
           .verify = [&] { rig.expect("shares", shares.download(), expected, {1e-12}); }});
}

TEST_SUITE_BEGIN("kernels");

TEST_CASE("perturbation") {
  const Variants variants{{.name = "2 probes", .replayed = true, .replicas = 2},
                          {.name = "padded", .replicas = 6, .strides = Strides::padded},
                          {.name = "odd strides", .replicas = 4, .strides = Strides::odd},
                          {.name = "one array misaligned", .replicas = 2, .misaligned = kEachArrayInTurn}};
  check(perturbation, {1, 0}, variants);
  check(perturbation, {7, 2}, variants);
  check(perturbation, {64, 0}, variants);
  check(perturbation, {130, 6}, variants);
  check(perturbation, {5001, 600}, variants);
  check(perturbation, {130, 3}, {kReplayed, kReplicas});
  check(perturbation, {133, 5, 1, {}, true}, variants);
  check(perturbation, {5001, 7, 2, {4000, 1001, 9}}, variants);
  check(perturbation, {7, 0, 1, {1, 6, 6}}, variants);
}

TEST_CASE("gradient estimate") {
  const Variants variants{kReplayed, kMisaligned};
  check(gradient_estimate, {1, 1}, variants);
  check(gradient_estimate, {7, 300}, variants);
  check(gradient_estimate, {64, 1}, variants);
  check(gradient_estimate, {130, 33}, variants);
  check(gradient_estimate, {5001, 3}, variants);
  check(gradient_estimate, {130, 5, 1}, variants);
  check(gradient_estimate, {900, 300, 2, {40, 777, 300}}, variants);
  check(gradient_estimate, {7, 6, 1, {1, 6, 6}}, variants);
}

TEST_CASE("jitter") {
  check(jitter, {1, 1, 0, 1});
  check(jitter, {70, 60, 3, 2});
  check(jitter, {19, 131, 700, 1});
  check(jitter, {5, 512, 2, 2});
  check(jitter, {5, 16, 1, 2}, all_variants());
}

TEST_CASE("jitter's estimate") {
  const Variants variants{kReplayed, kMisaligned};
  check(jitter_estimate, {assorted_graphs(), 1, 1, 1}, variants);
  check(jitter_estimate, {molecules(12, 9), 60, 19, 1}, variants);
  check(jitter_estimate, {molecules(3, 5), 260, 5, 2}, variants);
}

TEST_CASE("graphs' shares of the loss") {
  check(graph_shares, {molecules(20, 3), 1, false});
  check(graph_shares, {assorted_graphs(), 70, false});
  check(graph_shares, {assorted_graphs(), 7, true}, all_variants());
}

TEST_SUITE_END();

}  // namespace
}  // namespace graft::test
