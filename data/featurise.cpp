#include "data/featurise.hpp"

// clang-format off
#include "data/rdkit.hpp"
// clang-format on

#include <GraphMol/PartialCharges/GasteigerCharges.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "data/atom_roles.hpp"
#include "data/input_error.hpp"

namespace graft {
namespace {

using RDKit::Atom;
using RDKit::Bond;

constexpr std::initializer_list<Atom::HybridizationType> kHybridisations{Atom::SP, Atom::SP2, Atom::SP3,
                                                                         Atom::SP3D, Atom::SP3D2};
constexpr int kOneHotElements = 100;

bool is_in_ring(const Atom& atom) {
  return atom.getOwningMol().getRingInfo()->numAtomRings(atom.getIdx()) > 0;
}
bool is_in_ring(const Bond& bond) {
  return bond.getOwningMol().getRingInfo()->numBondRings(bond.getIdx()) > 0;
}

// Positions in tables of values, each of which ends with "other". Whole atoms and bonds get OGB's.
struct FeatureCoder {
  int rare_values = 0;

  int in_range(int64_t value, int first, int last) {
    if (value >= first && value <= last) return static_cast<int>(value - first);
    ++rare_values;
    return last - first + 1;
  }

  template <class Value>
  int among(Value value, std::initializer_list<Value> table) {
    return in_range(std::ranges::find(table, value) - table.begin(), 0, static_cast<int>(table.size()) - 1);
  }

  std::array<int32_t, 9> operator()(const Atom& atom) {
    return {in_range(atom.getAtomicNum(), 1, 118),
            in_range(atom.getChiralTag(), Atom::CHI_UNSPECIFIED, Atom::CHI_OTHER),
            in_range(atom.getTotalDegree(), 0, 10),
            in_range(atom.getFormalCharge(), -5, 5),
            in_range(atom.getTotalNumHs(), 0, 8),
            in_range(atom.getNumRadicalElectrons(), 0, 4),
            among(atom.getHybridization(), kHybridisations),
            atom.getIsAromatic(),
            is_in_ring(atom)};
  }

  std::array<int32_t, 3> operator()(const Bond& bond) {
    return {among(bond.getBondType(), {Bond::SINGLE, Bond::DOUBLE, Bond::TRIPLE, Bond::AROMATIC}),
            among(bond.getStereo(),
                  {Bond::STEREONONE, Bond::STEREOZ, Bond::STEREOE, Bond::STEREOCIS, Bond::STEREOTRANS}),
            bond.getIsConjugated()};
  }
};

// Appends atoms' real features.
struct AtomWriter {
  void add(std::initializer_list<double> values) {
    for (const double value : values) rows.push_back(std::isfinite(value) ? static_cast<float>(value) : 0);
  }
  void flag(bool holds) { rows.push_back(holds ? 1 : 0); }
  void one_hot(int position, int size) {
    for (int slot = 0; slot < size; ++slot) flag(slot == position);
  }
  void in_range(int64_t value, int first, int last) {
    one_hot(code.in_range(value, first, last), last - first + 2);
  }
  void hybridisation(const Atom& atom) {
    one_hot(code.among(atom.getHybridization(), kHybridisations), std::ssize(kHybridisations) + 1);
  }

  void grover(const Atom& atom) {
    constexpr int kCharges = 6;
    in_range(atom.getAtomicNum(), 1, kOneHotElements);
    in_range(atom.getTotalDegree(), 0, 5);
    one_hot((atom.getFormalCharge() % kCharges + kCharges) % kCharges, kCharges);
    in_range(atom.getChiralTag(), Atom::CHI_UNSPECIFIED, Atom::CHI_OTHER);
    in_range(atom.getTotalNumHs(), 0, 4);
    hybridisation(atom);
    flag(atom.getIsAromatic());
    add({atom.getMass() / 100});
    in_range(atom.getImplicitValence(), 0, 6);
    for (const auto role : {is_acceptor, is_donor, is_acidic, is_basic}) flag(role(atom));
    for (int size = 3; size <= 8; ++size)
      flag(atom.getOwningMol().getRingInfo()->isAtomInRingOfSize(atom.getIdx(), size));
  }

  void compt(const Atom& atom) {
    in_range(atom.getAtomicNum(), 1, kOneHotElements);
    hybridisation(atom);
    add({atom.getTotalNumHs() / 8.0, atom.getDegree() / 4.0, atom.getFormalCharge() / 8.0,
         atom.getTotalValence() / 8.0, atom.getProp<double>(RDKit::common_properties::_GasteigerCharge),
         atom.getProp<double>(RDKit::common_properties::_GasteigerHCharge)});
    flag(atom.getIsAromatic());
    flag(is_in_ring(atom));
  }

  FeatureCoder& code;
  std::vector<float>& rows;
};

int32_t bits_of(std::initializer_list<bool> flags) {
  int32_t bits = 0;
  for (int bit = 0; const bool flag : flags) bits |= static_cast<int32_t>(flag) << bit++;
  return bits;
}

std::vector<int32_t> bond_codes(const Bond& bond, MoleculeFeatures features, FeatureCoder& code) {
  if (features == MoleculeFeatures::ogb) {
    const auto codes = code(bond);
    return {codes.begin(), codes.end()};
  }
  const Bond::BondType type = bond.getBondType();
  const int32_t kind =
      bits_of({type == Bond::SINGLE, type == Bond::DOUBLE, type == Bond::TRIPLE, type == Bond::AROMATIC});
  if (features == MoleculeFeatures::grover) {
    const int stereo = code.in_range(bond.getStereo(), Bond::STEREONONE, Bond::STEREOTRANS);
    return {kind << 1 | bits_of({bond.getIsConjugated(), is_in_ring(bond)}) << 5 | 1 << (7 + stereo)};
  }
  const Bond::BondStereo stereo = bond.getStereo();
  return {kind | bits_of({stereo == Bond::STEREOANY, stereo == Bond::STEREOCIS, stereo == Bond::STEREOE,
                          stereo == Bond::STEREONONE, stereo == Bond::STEREOTRANS, stereo == Bond::STEREOZ,
                          bond.getIsConjugated(), bond.getIsAromatic(), is_in_ring(bond)})
                     << 4};
}

}  // namespace

Molecule featurise(const RDKit::ROMol& mol, MoleculeFeatures features) {
  FeatureCoder code;
  Graph graph{.nodes = static_cast<int>(mol.getNumAtoms())};
  if (features == MoleculeFeatures::compt) {
    if (graph.nodes >= kComptPositions)
      throw InputError(fmt::format("too large for CoMPT: {} atoms, and its limit is {}", graph.nodes,
                                   kComptPositions - 1));
    RDKit::computeGasteigerCharges(mol);
  }
  AtomWriter writer{code, graph.node_dense};
  for (const Atom* atom : mol.atoms()) {
    if (features == MoleculeFeatures::ogb) {
      std::ranges::copy(code(*atom), std::back_inserter(graph.node_codes));
    } else if (features == MoleculeFeatures::grover) {
      writer.grover(*atom);
    } else {
      writer.compt(*atom);
      graph.node_codes.push_back(static_cast<int32_t>(atom->getIdx()));
    }
  }
  for (const Bond* bond : mol.bonds()) {
    const std::vector<int32_t> codes = bond_codes(*bond, features, code);
    const auto begin = static_cast<int32_t>(bond->getBeginAtomIdx());
    const auto end = static_cast<int32_t>(bond->getEndAtomIdx());
    for (const Edge edge : {Edge{begin, end}, Edge{end, begin}}) {
      graph.edges.push_back(edge);
      std::ranges::copy(codes, std::back_inserter(graph.edge_codes));
    }
  }
  return {.graph = std::move(graph), .rare_values = code.rare_values};
}

}  // namespace graft
