// Published models as points of the search space, and the plain GNN baselines.
#pragma once

#include <string>
#include <vector>

#include "engine/architecture.hpp"

namespace graft {

struct NamedModel {
  Architecture architecture;
  bool plain = false;
};

std::vector<std::string> model_names();
// The name must be one of those.
NamedModel named_model(std::string_view name, bool has_edge_features);

}  // namespace graft
