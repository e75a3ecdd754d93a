#include "engine/named_models.hpp"

namespace graft {

std::vector<std::string> model_names() {
  return {"graphormer", "gmt", "gps", "gcn", "sage", "gat", "gatv2", "gin", "grover", "compt"};
}

NamedModel named_model(std::string_view name, bool has_edge_features) {
  if (name == "grover" || name == "compt") {
    const Backbone backbone = name == "grover" ? Backbone::grover : Backbone::compt;
    return {backbone_config(backbone, {}).architecture, false, backbone};
  }
  if (name == "graphormer") return {parse_architecture("gnn=none,pe=dc,attn=pem+se")};
  if (name == "gmt") return {parse_architecture("gnn=none,pe=none,attn=mask")};
  if (name == "gps") {
    const std::string gnn = has_edge_features ? "gine" : "gin";
    return {parse_architecture("combine=parallel,pe=le+rwse,attn=none,gnn=" + gnn)};
  }
  return {parse_architecture("pe=none,attn=none,gnn=" + std::string(name)), true};
}

}  // namespace graft
