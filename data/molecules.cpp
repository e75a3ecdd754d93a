#include "data/molecules.hpp"

// clang-format off
#include "data/rdkit.hpp"
// clang-format on

#include <GraphMol/ChemTransforms/ChemTransforms.h>
#include <GraphMol/MolOps.h>
#include <GraphMol/SmilesParse/SmilesParse.h>
#include <GraphMol/SmilesParse/SmilesWrite.h>
#include <RDGeneral/versions.h>
#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "data/cell_text.hpp"
#include "data/deep_stack.hpp"
#include "data/featurise.hpp"
#include "data/input_error.hpp"

namespace graft {
namespace {

using RDKit::Atom;
using RDKit::Bond;
using MolPointer = std::unique_ptr<RDKit::ROMol>;

// RDKit stops at a byte that it does not expect, and would return the molecule up to there.
bool has_foreign_bytes(std::string_view text) {
  const std::string_view smiles = text.substr(0, text.find_first_of(" \t"));
  return text.find('\n') != std::string_view::npos ||
         std::ranges::any_of(smiles, [](unsigned char byte) { return byte < ' ' || byte > '~'; });
}

MolPointer read_syntax(const std::string& text) {
  return MolPointer(RDKit::SmilesToMol(text, {.sanitize = false, .removeHs = false, .skipCleanup = true}));
}

MolPointer read_chemistry(const std::string& text) {
  MolPointer mol(RDKit::SmilesToMol(text));
  if (!mol || mol->getNumAtoms() == 0) throw InputError("not valid SMILES");
  return mol;
}

void require_at_most(int limit, int64_t count, std::string_view what) {
  if (count > limit)
    throw InputError(fmt::format("too large: {} {}, and the limit is {}", count, what, limit));
}

// Runs before ring perception and canonical ranking, whose cost it bounds.
void check_size(const std::string& text) {
  require_at_most(kMaxSmilesBytes, std::ssize(text), "characters");
  if (text.size() <= 2 * kMaxRings) return;  // a ring takes two digits
  const MolPointer mol = read_syntax(text);
  if (!mol) return;
  int atoms = 0;
  for (const Atom* atom : mol->atoms()) atoms += atom->getAtomicNum() != 1;
  require_at_most(kMaxAtoms, atoms, "atoms");
  std::vector<int> fragment_of_atom;
  const int64_t fragments = RDKit::MolOps::getMolFrags(*mol, fragment_of_atom);
  require_at_most(kMaxRings, fragments + mol->getNumBonds() - mol->getNumAtoms(), "rings");
}

Molecule canonical_molecule(const std::string& text, MoleculeFeatures features) {
  if (has_foreign_bytes(text)) throw InputError("not valid SMILES: it holds a character outside plain ASCII");
  check_size(text);
  MolPointer mol = read_chemistry(text);
  require_at_most(kMaxAtoms, mol->getNumAtoms(), "atoms");  // now with the hydrogens that stay
  const bool named = mol->hasProp(RDKit::common_properties::_Name);
  std::string smiles = RDKit::MolToSmiles(*mol);
  if (smiles != text) mol = read_chemistry(smiles);
  Molecule molecule = featurise(*mol, features);
  molecule.smiles = std::move(smiles);
  molecule.named = named;
  return molecule;
}

Molecule molecule_or_problem(std::string_view text, MoleculeFeatures features) {
  const auto refuse = [&](std::string_view why) {
    return Molecule{.problem = fmt::format("{} is {}", in_quotes(text), why)};
  };
  try {
    return canonical_molecule(std::string(text), features);
  } catch (const InputError& error) {
    return refuse(error.what());
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {  // RDKit's own share no narrower base
    return refuse(fmt::format("refused by RDKit: {}", shortened(trimmed(error.what()), 100)));
  }
}

std::string scaffold_smiles(const std::string& smiles) {
  const MolPointer mol = read_chemistry(smiles);
  if (mol->getRingInfo()->numRings() == 0) return "";
  const MolPointer scaffold(RDKit::MurckoDecompose(*mol));
  // A bond marked cis or trans may have lost the atoms that the mark refers to, and the writer would crash.
  for (Bond* bond : scaffold->bonds()) {
    if (bond->getStereo() >= Bond::STEREOCIS && bond->getStereoAtoms().size() != 2)
      bond->setStereo(Bond::STEREONONE);
  }
  scaffold->clearComputedProps();
  scaffold->updatePropertyCache(false);
  RDKit::MolOps::symmetrizeSSSR(*scaffold);
  return RDKit::MolToSmiles(*scaffold);
}

// RDKit recurses along a molecule, with nearly 1 KB of stack an atom.
template <class Work>
auto with_stack_for(std::string_view smiles, const Work& work) {
  constexpr size_t kShortSmiles = 200, kStackBytes = size_t{8192} * kMaxAtoms;
  return smiles.size() <= kShortSmiles ? work() : on_deep_stack(kStackBytes, work);
}

}  // namespace

std::optional<std::string> rdkit_version() { return RDKit::rdkitVersion; }

Molecule parse_molecule(std::string_view text, MoleculeFeatures features) {
  text = trimmed(text);
  if (is_missing(text)) return {.problem = "no SMILES"};
  return with_stack_for(text, [&] { return molecule_or_problem(text, features); });
}

bool looks_like_smiles(std::string_view text) {
  text = trimmed(text);
  if (is_missing(text) || has_foreign_bytes(text) || text.size() > kMaxSmilesBytes) return false;
  const size_t space = text.find_first_of(" \t");
  if (space <= 2) return false;  // more likely prose, as in "I agree", than a named molecule
  if (text.size() <= 4) return parse_molecule(text).problem.empty();  // "no" has the syntax of one
  try {
    return read_syntax(std::string(text.substr(0, space))) != nullptr;
  } catch (const Invar::Invariant&) {
    return false;
  }
}

std::string scaffold_of(const std::string& smiles) {
  return with_stack_for(smiles, [&] { return scaffold_smiles(smiles); });
}

}  // namespace graft
