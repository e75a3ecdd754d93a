// Usage: export_graphs DATA [TARGET] [--features grover|compt]. Prints a table of molecules as JSON,
// featurised by graft's own reader, so that the peers get the very same graphs and need no RDKit. exported.py
// reads it.
#include <fmt/format.h>

#include <cmath>

#include "data/input_error.hpp"
#include "data/molecule_table.hpp"
#include "engine/names.hpp"

namespace graft {
namespace {

void print_graph(const GraphView& graph, std::span<const double> labels) {
  std::vector<std::string> cells;
  for (const double label : labels) cells.push_back(std::isnan(label) ? "null" : fmt::to_string(label));
  fmt::print(
      R"({{"codes":[{}],"dense":[{}],"row_offsets":[{}],"sources":[{}],"edge_codes":[{}],"labels":[{}]}})",
      fmt::join(graph.node_codes, ","), fmt::join(graph.node_dense, ","),
      fmt::join(graph.incoming.row_offsets, ","), fmt::join(graph.incoming.neighbours, ","),
      fmt::join(graph.edge_codes, ","), fmt::join(cells, ","));
}

void print_dataset(const Dataset& dataset) {
  const size_t targets = dataset.targets.size();
  const size_t outputs = dataset.task == Task::multiclass ? dataset.targets[0].classes.size() : targets;
  const FeatureSchema& schema = dataset.graphs.schema();
  fmt::print(R"({{"task":"{}","outputs":{},"node_vocab":[{}],"edge_vocab":[{}],"graphs":[)",
             to_string(dataset.task), outputs, fmt::join(schema.node_vocab, ","),
             fmt::join(schema.edge_vocab, ","));
  for (int graph = 0; graph < dataset.graphs.size(); ++graph) {
    fmt::print("{}\n", graph > 0 ? "," : "");
    print_graph(dataset.graphs[graph], std::span(dataset.labels).subspan(graph * targets, targets));
  }
  fmt::print("]}}\n");
}

}  // namespace
}  // namespace graft

int main(int count, char** arguments) {
  try {
    graft::ReadOptions options;
    if (count > 3 && std::string_view(arguments[count - 2]) == "--features") {
      options.molecule_features = features_of(graft::from_name<graft::Backbone>(arguments[count - 1]));
      count -= 2;
    }
    if (count < 2 || count > 3)
      throw graft::InputError("usage: export_graphs DATA [TARGET] [--features grover|compt]");
    options.targets = {arguments + 2, arguments + count};
    graft::print_dataset(graft::read_molecules(arguments[1], options));
    return std::fflush(stdout) == 0 ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return dynamic_cast<const graft::InputError*>(&error) ? 2 : 1;
  }
}
