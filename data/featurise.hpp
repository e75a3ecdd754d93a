// From RDKit's molecule to a graph. docs/backbones.md lists the backbones' features.
#pragma once

#include "data/molecules.hpp"

namespace RDKit {
class ROMol;
}

namespace graft {

// Gives the graph and its rare values. Throws InputError for a molecule that these features cannot hold.
Molecule featurise(const RDKit::ROMol& mol, MoleculeFeatures features);

}  // namespace graft
