// Published models as points of the search space, the plain GNN baselines, and the two backbones.
#pragma once

#include <string>
#include <vector>

#include "engine/model_config.hpp"

namespace graft {

struct NamedModel {
  Architecture architecture;
  bool plain = false;
  Backbone backbone = Backbone::transformer;

  bool operator==(const NamedModel&) const = default;
};

std::vector<std::string> model_names();
// The name must be one of those.
NamedModel named_model(std::string_view name, bool has_edge_features);

}  // namespace graft
