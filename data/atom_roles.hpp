// The pharmacophore roles among GROVER's features.
#pragma once

namespace RDKit {
class Atom;
}

namespace graft {

bool is_acceptor(const RDKit::Atom& atom);
bool is_donor(const RDKit::Atom& atom);
bool is_acidic(const RDKit::Atom& atom);
bool is_basic(const RDKit::Atom& atom);

}  // namespace graft
