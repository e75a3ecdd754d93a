// RDKit's molecules, atoms and bonds.
#pragma once

#ifdef __clang__  // which rejects casts in the Boost 1.74 headers that RDKit includes
#pragma clang diagnostic ignored "-Wenum-constexpr-conversion"
#endif

#include <GraphMol/ROMol.h>
