// All pairs' distances by breadth-first search, and the three powers of the proximity matrix.
#include <cmath>

#include "bench/suite/formula.hpp"
#include "bench/suite/placed_sample.hpp"

namespace graft::bench {
namespace {

void run(Backend& backend, const Sample& sample, bool proximity, const Measure& measure) {
  const PlacedSample placed(backend, sample, parse_architecture("attn=none"), {});
  const PackedGraphs& graphs = placed.view().graphs;
  Arrays arrays(backend);
  const double links = static_cast<double>(sample.edges) + placed.nodes();
  const std::vector<int> rows =
      rows_to_check(placed.nodes(), links / sample.graphs.size(), placed.node_of_largest());
  const auto error_over_rows = [&](const auto& compare) {
    return [&rows, &placed, compare](const Work& work) {
      work();
      RelativeError error;
      for (const int row : rows) compare(placed.node(row), error);
      return error.value();
    };
  };
  const auto pairs = static_cast<double>(sample.pairs);

  if (!proximity) {
    auto* distance = arrays.zeros<uint8_t>(sample.pairs);
    const auto compare = [&](const HostNode& node, RelativeError& error) {
      const int64_t n = node.graph.nodes;
      const std::vector<uint8_t> found = arrays.download(distance + node.first_pair + node.number * n, n);
      const std::vector<int> expected = node.distances();
      for (int key = 0; key < n; ++key) error.add(found[key], expected[key]);
    };
    return measure({.pass = "forward",
                    .cost = {pairs + 4 * links},
                    .work = [&] { backend.shortest_paths(graphs, distance); },
                    .check = error_over_rows(compare),
                    .tolerance = 0});
  }
  float* powers = arrays.zeros(kProximityPowers * sample.pairs);
  const auto compare = [&](const HostNode& node, RelativeError& error) {
    const int64_t n = node.graph.nodes;
    const std::vector<double> expected = node.proximities();
    for (int power = 0; power < kProximityPowers; ++power) {
      const std::vector<float> found =
          arrays.download(powers + kProximityPowers * node.first_pair + (power * n + node.number) * n, n);
      for (int key = 0; key < n; ++key) error.add(found[key], expected[power * n + key]);
    }
  };
  measure({.pass = "forward",
           .cost = {4 * (kProximityPowers * pairs + links)},
           .work = [&] { backend.proximity(graphs, powers); },
           .check = error_over_rows(compare)});
}

}  // namespace

Case pair_encoding_case(const std::string& name, const Sample& sample) {
  return {name, &sample, {}, {"forward"}, [name, &sample](Backend& backend, const Measure& measure) {
            run(backend, sample, name == "proximity", measure);
          }};
}

}  // namespace graft::bench
