// All that fixes a model's parameters and its forward pass. docs/model.md gives the mathematics.
#pragma once

#include "data/dataset.hpp"
#include "data/encodings/node_encodings.hpp"
#include "data/molecule_features.hpp"
#include "engine/architecture.hpp"
#include "engine/neighbourhood.hpp"
#include "kernels/sequence_ops.hpp"

namespace graft {

inline constexpr int kDegreeRows = 64;  // larger degrees take the last row
inline constexpr int kMaxLayers = 255;
inline constexpr int kMaxWidth = 8192;
inline constexpr int kMaxDepth = 16;

struct ModelSize {
  int layers = 0;
  int width = 0;
  int heads = 0;
  int head_width = 0;
  int ffn_width = 0;
};

ModelSize size_of(Scale scale);

// A result for each graph, for each node of whole graphs, or for the root of each sampled neighbourhood.
enum class Readout { mean, sum, node, root };

constexpr bool suits(Readout readout, Level level) {
  if (readout == Readout::root) return level == Level::node;
  return (readout == Readout::node) == (level != Level::graph);
}

// The last two take no genes. docs/backbones.md describes them.
enum class Backbone { transformer, grover, compt };

constexpr MoleculeFeatures features_of(Backbone backbone) {
  if (backbone == Backbone::transformer) return MoleculeFeatures::ogb;
  return backbone == Backbone::grover ? MoleculeFeatures::grover : MoleculeFeatures::compt;
}

struct ComptOptions {
  int head_layers = 1;
  DistanceKernel kernel = DistanceKernel::exp;
  Norm norm = Norm::layer;

  bool operator==(const ComptOptions&) const = default;
};

struct ModelConfig {
  Architecture architecture;
  ModelSize size;
  Readout readout = Readout::mean;
  int mask_hops = 2;
  FeatureSchema schema;
  int outputs = 1;
  bool plain = false;  // each block is the GNN alone
  Sampling sampling;   // under Readout::root
  int top_k = 0;       // activations of a node that reach Q, K and V; 0 for all
  Backbone backbone = Backbone::transformer;
  ComptOptions compt;

  int views() const { return backbone == Backbone::grover ? 2 : 1; }  // each with outputs of its own
  int embedding_width() const { return views() * size.width; }
  bool has_distances() const { return backbone == Backbone::compt || !has_attention_term("none"); }
  bool has_degrees() const { return architecture.has(Gene::pe, "dc"); }
  bool has_attention_term(std::string_view term) const { return architecture.has(Gene::attn, term); }
  int visible_hops() const { return has_attention_term("mask") ? mask_hops : kNoMask; }
};

// With the genes that ask for nothing, and the backbone's own features. Its heads divide its width.
ModelConfig backbone_config(Backbone backbone, ModelSize size, ComptOptions compt = {});
// The genes, or the backbone's name.
std::string to_string(const ModelConfig& config);

// Throws InputError for sizes that are out of range or do not suit the architecture.
void check(const ModelConfig& config);

EncodingChoice encodings_of(const Architecture& architecture);

struct DropoutRates {
  double attention = 0;
  double ffn = 0;  // also covers attention's output
  double gnn = 0;
  double features = 0;  // of the real ones
};

}  // namespace graft
