// The ways of calling an operation that are the same for all: which passes, how many replicas, and
// where the operands lie.
#pragma once

#include <vector>

namespace graft::test {

enum class Sharing { none, inputs, parameters };  // which operands have one array for all replicas
enum class Strides { packed, padded, odd };       // the last two give each operand a stride of its own

// Otherwise the number of the one array that has only 4-byte alignment.
inline constexpr int kNoArray = -1, kAllArrays = -2, kEachArrayInTurn = -3;

struct Variant {
  const char* name;
  bool training = false;  // with saved buffers and the backward pass
  // Run on full capacities, then as a recording on fewer rows and a later step, then again for the
  // same bits. Other variants run once, on the fewer rows.
  bool replayed = false;
  int replicas = 1;
  Sharing sharing = Sharing::none;
  Strides strides = Strides::packed;
  int misaligned = kNoArray;
};

using Variants = std::vector<Variant>;

inline constexpr Variant kTraining{.name = "training", .training = true};
inline constexpr Variant kReplayed{.name = "training", .training = true, .replayed = true};
inline constexpr Variant kMisaligned{.name = "misaligned", .training = true, .misaligned = kAllArrays};
inline constexpr Variant kEachMisaligned{
    .name = "one array misaligned", .training = true, .misaligned = kEachArrayInTurn};
inline constexpr Variant kReplicas{.name = "3 replicas", .replicas = 3};

inline Variants usual_variants() { return {kReplayed, kMisaligned, kReplicas}; }

// For a small case of each operation, with widths that allow vector loads.
inline Variants all_variants() {
  return {kReplayed,
          kEachMisaligned,
          {.name = "forward only"},
          {.name = "3 replicas", .replayed = true, .replicas = 3, .strides = Strides::padded},
          {.name = "odd strides", .replicas = 3, .strides = Strides::odd},
          {.name = "shared inputs", .replicas = 3, .sharing = Sharing::inputs},
          {.name = "shared parameters", .replicas = 3, .sharing = Sharing::parameters}};
}

}  // namespace graft::test
