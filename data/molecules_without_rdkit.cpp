// Stands in for molecules.cpp where RDKit was not found.
#include "data/input_error.hpp"
#include "data/molecules.hpp"

namespace graft {
namespace {

[[noreturn]] void refuse() {
  throw InputError(
      "this build cannot read SMILES, as it has no RDKit; install librdkit-dev and libboost-dev, "
      "then build again with GRAFT_RDKIT=ON");
}

}  // namespace

std::optional<std::string> rdkit_version() { return std::nullopt; }
Molecule parse_molecule(std::string_view, MoleculeFeatures) { refuse(); }
bool looks_like_smiles(std::string_view) { refuse(); }
std::string scaffold_of(const std::string&) { refuse(); }

}  // namespace graft
