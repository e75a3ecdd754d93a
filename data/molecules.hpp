// SMILES as graphs, through RDKit: atoms in canonical order, with the features that are asked for.
// In a build without RDKit, whatever takes a SMILES throws InputError.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "data/molecule_features.hpp"

namespace graft {

// These bound the time and the stack that RDKit and the node encodings need for one molecule.
inline constexpr int kMaxSmilesBytes = 30'000;
inline constexpr int kMaxAtoms = 1500;  // ordinary hydrogens aside
inline constexpr int kMaxRings = 100;   // independent ones: bonds - atoms + fragments

std::optional<std::string> rdkit_version();

struct Molecule {
  std::string problem;  // why there is no graph; empty if there is one
  Graph graph;
  std::string smiles;   // canonical
  int rare_values = 0;  // features that took their table's "other" entry
  bool named = false;   // text after the SMILES was taken for a name
};

Molecule parse_molecule(std::string_view text, MoleculeFeatures features = MoleculeFeatures::ogb);

// A quick test, mostly of syntax, for telling a column of molecules from other text.
bool looks_like_smiles(std::string_view text);

// The Bemis-Murcko scaffold, with stereochemistry, of text that parse_molecule() accepts; empty
// without rings. Which double bonds keep their stereochemistry can depend on the spelling.
std::string scaffold_of(const std::string& smiles);

}  // namespace graft
