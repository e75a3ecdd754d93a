// The features that a molecule can be given: OGB's, or those of one of the two backbones.
#pragma once

#include "data/graph_set.hpp"

namespace graft {

enum class MoleculeFeatures { ogb, grover, compt };

// A backbone's bond has one code, with a bit for each feature.
inline constexpr int kGroverAtomWidth = 151, kGroverBondFlags = 14;
inline constexpr int kComptAtomWidth = 115, kComptBondFlags = 13;
inline constexpr int kComptPositions = 100;  // an atom's one code; a molecule has fewer atoms than this

inline FeatureSchema molecule_schema(MoleculeFeatures features = MoleculeFeatures::ogb) {
  if (features == MoleculeFeatures::grover) return {{}, kGroverAtomWidth, {1 << kGroverBondFlags}};
  if (features == MoleculeFeatures::compt)
    return {{kComptPositions}, kComptAtomWidth, {1 << kComptBondFlags}};
  return {.node_vocab = {119, 5, 12, 12, 10, 6, 6, 2, 2}, .edge_vocab = {5, 6, 2}};
}

}  // namespace graft
