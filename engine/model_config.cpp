#include "engine/model_config.hpp"

#include <fmt/format.h>

#include "data/input_error.hpp"
#include "data/limits.hpp"
#include "engine/names.hpp"
#include "kernels/message_ops.hpp"

namespace graft {
namespace {

// Their product bounds an embedding table's rows, which must fit 32 bits.
constexpr int kMaxCodeColumns = 1 << 10;
constexpr int kMaxCodeValues = 1 << 20;

constexpr int kMaxGroverDepth = 16;

void within(std::string_view name, int value, int least, int most) {
  if (value < least || value > most)
    throw InputError(fmt::format("{} must be from {} to {}, not {}", name, least, most, value));
}

void check_backbone(const ModelConfig& config) {
  const ModelSize& size = config.size;
  const ModelConfig plain = backbone_config(config.backbone, size);
  if (config.architecture != plain.architecture || config.schema != plain.schema ||
      config.readout != plain.readout || config.plain || config.top_k != 0)
    throw InputError(to_string(config) + " has its own features and readout, and takes no genes or top-K");
  within("the number of heads", size.heads, 1, kMaxWidth);
  if (size.heads * int64_t{size.head_width} != size.width || size.head_width > kMaxHeadWidth) {
    throw InputError(fmt::format("{}'s {} heads must divide its width, {}, into parts of at most {}",
                                 to_string(config), size.heads, size.width, kMaxHeadWidth));
  }
  if (config.backbone == Backbone::grover) {
    if (size.heads != kRowTokens)
      throw InputError(fmt::format("grover has {} heads, not {}", kRowTokens, size.heads));
    return within("grover's depth", size.layers, 1, kMaxGroverDepth);
  }
  within("compt's width", size.width, 2, kMaxRecurrentWidth);
  within("the number of layers in the head", config.compt.head_layers, 0, kMaxLayers);
}

}  // namespace

ModelConfig backbone_config(Backbone backbone, ModelSize size, ComptOptions compt) {
  size.head_width = size.width / std::max(1, size.heads);
  if (backbone == Backbone::compt) size.ffn_width = size.width;
  return {.architecture = parse_architecture("gnn=none,pe=none,attn=none"),
          .size = size,
          .schema = molecule_schema(features_of(backbone)),
          .backbone = backbone,
          .compt = compt};
}

std::string to_string(const ModelConfig& config) {
  return config.backbone == Backbone::transformer ? to_string(config.architecture) : name_of(config.backbone);
}

ModelSize size_of(Scale scale) {
  constexpr ModelSize kSizes[]{
      {3, 64, 4, 5, 64}, {6, 80, 8, 10, 80}, {12, 80, 8, 10, 80}, {12, 512, 32, 16, 512}};
  return kSizes[static_cast<int>(scale)];
}

void check(const ModelConfig& config) {
  if (config.backbone != Backbone::transformer) check_backbone(config);
  const ModelSize& size = config.size;
  within("the number of layers", size.layers, 1, kMaxLayers);
  within("the width", size.width, 1, kMaxWidth);
  within("the head width", size.head_width, 1, kMaxHeadWidth);
  within("the number of heads", size.heads, 1, kMaxWidth / size.head_width);
  within("the FFN width", size.ffn_width, 1, kMaxWidth);
  if (config.top_k != 0) within("top-K, which counts a node's activations,", config.top_k, 1, size.width);
  if (config.top_k != 0 && config.plain)
    throw InputError("top-K comes before attention, and a plain GNN has none");
  within("the number of outputs", config.outputs, 1, kMaxWidth);
  within("the mask's hops", config.mask_hops, 0, kFarthest - 1);
  within("the number of real-valued features", config.schema.node_dense, config.schema.sparse ? 1 : 0,
         config.schema.sparse ? kMaxSparseColumns : kMaxDenseColumns);
  within("the depth of sampling", config.sampling.depth, 1, kMaxDepth);
  within("the fanout", config.sampling.fanout, 1, kMaxAttendedNodes);
  for (const std::vector<int>* vocab : {&config.schema.node_vocab, &config.schema.edge_vocab}) {
    within("the number of categorical features", static_cast<int>(vocab->size()), 0, kMaxCodeColumns);
    for (const int values : *vocab) within("the number of a feature's values", values, 1, kMaxCodeValues);
  }
  const Gnn gnn = config.architecture.gnn();
  if (config.plain && (gnn == Gnn::none || !config.has_attention_term("none") ||
                       config.architecture.combine() != Combine::alternate)) {
    throw InputError("a plain GNN's blocks are the GNN alone, so it takes no other gnn, attn or combine");
  }
  if ((gnn == Gnn::gat || gnn == Gnn::gatv2) && size.width % kGatHeads != 0) {
    throw InputError(
        fmt::format("gat and gatv2 have {0} heads, so the width must be a multiple of {0}, not {1}",
                    kGatHeads, size.width));
  }
}

EncodingChoice encodings_of(const Architecture& architecture) {
  return {.laplacian = architecture.has(Gene::pe, "le"),
          .svd = architecture.has(Gene::pe, "svd"),
          .random_walk = architecture.has(Gene::pe, "rwse")};
}

}  // namespace graft
