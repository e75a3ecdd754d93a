// GROVER's and CoMPT's features, against those that bench/peers/backbone_features.py finds by SMARTS.
#include <doctest/doctest.h>

#include <fstream>
#include <set>
#include <sstream>

#include "data/molecules.hpp"
#include "tests/support/compare.hpp"

namespace graft {
namespace {

std::vector<std::string> fields_of(const std::string& text, char separator) {
  std::vector<std::string> fields;
  std::istringstream stream(text);
  for (std::string field; std::getline(stream, field, separator);) fields.push_back(field);
  return fields;
}

TEST_CASE("the backbones' features match an independent featuriser") {
  std::ifstream file(GRAFT_FIXTURES "/backbone-features.tsv");
  int lines = 0;
  for (std::string line; std::getline(file, line); ++lines) {
    std::vector<std::string> fields = fields_of(line, '\t');
    fields.resize(4);
    INFO(fields[0], " ", fields[1]);
    const auto features = fields[0] == "grover" ? MoleculeFeatures::grover : MoleculeFeatures::compt;
    const Graph graph = parse_molecule(fields[1], features).graph;
    std::vector<float> expected;
    for (const std::string& atom : fields_of(fields[2], ' ')) {
      const size_t first = expected.size();
      expected.resize(first + molecule_schema(features).node_dense);
      for (const std::string& entry : fields_of(atom, ','))
        expected.at(first + std::stoi(entry)) = std::stof(entry.substr(entry.find(':') + 1));
    }
    CHECK_EQ(test::disagreement(graph.node_dense, expected), "");
    std::multiset<std::string> edges;
    for (auto code = graph.edge_codes.begin(); const auto [source, target] : graph.edges)
      edges.insert(std::to_string(source) + "," + std::to_string(target) + "," + std::to_string(*code++));
    const std::vector<std::string> listed = fields_of(fields[3], ' ');
    CHECK(edges == std::multiset(listed.begin(), listed.end()));
  }
  CHECK(lines == 70);
}

TEST_CASE("CoMPT numbers its atoms, and takes fewer than a hundred") {
  CHECK(parse_molecule("OCC", MoleculeFeatures::compt).graph.node_codes == std::vector{0, 1, 2});
  CHECK(parse_molecule(std::string(99, 'C'), MoleculeFeatures::compt).problem.empty());
  CHECK(parse_molecule(std::string(100, 'C'), MoleculeFeatures::compt).problem.ends_with("its limit is 99"));
}

}  // namespace
}  // namespace graft
