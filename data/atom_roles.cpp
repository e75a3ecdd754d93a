#include "data/atom_roles.hpp"

#include <algorithm>

#include "data/rdkit.hpp"

namespace graft {
namespace {

using RDKit::Atom;
using RDKit::Bond;

enum Element { kCarbon = 6, kNitrogen = 7, kOxygen = 8, kPhosphorus = 15, kSulfur = 16 };
using Elements = std::initializer_list<int>;

bool is_of(const Atom& atom, Elements elements) {
  return std::ranges::count(elements, atom.getAtomicNum()) > 0;
}
bool is_aliphatic(const Atom& atom, Elements elements) {
  return !atom.getIsAromatic() && is_of(atom, elements);
}
bool is_aromatic(const Atom& atom, Elements elements) {
  return atom.getIsAromatic() && is_of(atom, elements);
}

int count_neighbours(const Atom& atom, Bond::BondType type, const auto& qualifies) {
  int count = 0;
  for (const Bond* bond : atom.getOwningMol().atomBonds(&atom))
    count += bond->getBondType() == type && qualifies(*bond->getOtherAtom(&atom));
  return count;
}

bool is_double_bonded_to(const Atom& atom, Elements elements) {
  return count_neighbours(atom, Bond::DOUBLE,
                          [&](const Atom& other) { return is_aliphatic(other, elements); }) > 0;
}

bool is_beside_acyl(const Atom& atom) {
  return count_neighbours(atom, Bond::SINGLE, [](const Atom& other) {
           return is_double_bonded_to(other, {kOxygen, kNitrogen, kPhosphorus, kSulfur});
         }) > 0;
}

bool is_beside_ring_nitrogen(const Atom& atom) {
  return count_neighbours(atom, Bond::AROMATIC,
                          [](const Atom& other) { return is_aromatic(other, {kNitrogen}); }) > 0;
}

bool is_near_ring_nitrogen(const Atom& atom) {
  return is_beside_ring_nitrogen(atom) ||
         count_neighbours(atom, Bond::AROMATIC, [](const Atom& other) {
           return is_aromatic(other, {kCarbon}) && is_beside_ring_nitrogen(other);
         }) > 0;
}

}  // namespace

bool is_acceptor(const Atom& atom) {
  const unsigned hydrogens = atom.getTotalNumHs(true), valence = atom.getTotalValence();
  const int charge = atom.getFormalCharge();
  if (is_aliphatic(atom, {kOxygen, kSulfur}))
    return charge == -1 || (valence == 2 && (hydrogens == 0 || (hydrogens == 1 && !is_beside_acyl(atom))));
  if (is_aliphatic(atom, {kNitrogen})) return valence == 3 && !is_beside_acyl(atom);
  if (is_aromatic(atom, {kNitrogen})) return charge == 0 && hydrogens == 0;
  return is_aromatic(atom, {kOxygen, kSulfur}) && charge == 0 && !is_near_ring_nitrogen(atom);
}

bool is_donor(const Atom& atom) {
  const unsigned hydrogens = atom.getTotalNumHs(true), valence = atom.getTotalValence();
  const int charge = atom.getFormalCharge();
  if (is_aliphatic(atom, {kNitrogen}))
    return hydrogens > 0 && (valence == 3 || (valence == 4 && charge == 1));
  return (is_aliphatic(atom, {kOxygen, kSulfur}) || is_aromatic(atom, {kNitrogen})) && hydrogens == 1 &&
         charge == 0;
}

bool is_acidic(const Atom& atom) {
  const auto is_hydroxyl = [](const Atom& other) {
    return is_aliphatic(other, {kOxygen}) &&
           (other.getTotalNumHs(true) == 1 || other.getFormalCharge() == -1);
  };
  return is_aliphatic(atom, {kCarbon, kSulfur}) &&
         is_double_bonded_to(atom, {kOxygen, kSulfur, kPhosphorus}) &&
         count_neighbours(atom, Bond::SINGLE, is_hydroxyl) > 0;
}

bool is_basic(const Atom& atom) {
  if (atom.getFormalCharge() != 0) return is_of(atom, {kNitrogen}) && atom.getFormalCharge() == 1;
  const auto hydrogens = static_cast<int>(atom.getTotalNumHs(true));
  const auto qualifies = [&](const Atom& other) {
    return (is_aliphatic(other, {kCarbon}) || (other.getIsAromatic() && hydrogens > 0)) &&
           !is_double_bonded_to(other, {kOxygen});
  };
  return is_aliphatic(atom, {kNitrogen}) && hydrogens < 3 &&
         count_neighbours(atom, Bond::SINGLE, qualifies) == 3 - hydrogens;
}

}  // namespace graft
