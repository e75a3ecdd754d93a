// Building a batch from a dataset that stays in the backend's memory. kernels/backend.hpp has the rules
// that all operations follow.
#pragma once

#include "kernels/operands.hpp"

namespace graft {

// What an array has a row for. A link is an entry of the undirected adjacency.
enum class Item : uint8_t { graph, node, edge, link, none };
inline constexpr int kItems = 4;

template <typename T>
struct PerItem {
  T of[kItems] = {};

  GRAFT_HOST_DEVICE T& operator[](Item item) { return of[static_cast<int>(item)]; }
  GRAFT_HOST_DEVICE const T& operator[](Item item) const { return of[static_cast<int>(item)]; }
};

// Where one graph's rows start, in the dataset and in the batch. They end where the next slot's start.
struct BatchSlot {
  PerItem<int64_t> stored;
  PerItem<int32_t> packed;
  int64_t first_pair = 0;
  uint64_t flipped_signs = 0;
};

inline constexpr uint32_t kSignBit = 0x80000000;

// A matrix of 32-bit words, either integers or floats, of which each graph has a run of rows.
struct GatheredArray {
  const uint32_t* stored = nullptr;  // null stands for zeros
  uint32_t* packed = nullptr;
  int columns = 0;
  int rows = 0;  // those from the batch's last up to here are filled as for one more graph of zeros
  Item row = Item::node;
  Item shift = Item::none;  // integers: adds the graph's first such item in the batch
  int8_t first_sign = -1;   // floats, unless -1: bit first_sign + c of `flipped_signs` negates column c
  const int32_t* picks = nullptr;  // optional: a graph's run is one of these, which name rows of `stored`
};

inline constexpr int kMaxGatheredArrays = 16;

struct Gather {
  int graph_capacity = 0;
  int largest_graph = 0;             // in nodes
  const BatchSlot* slots = nullptr;  // [graph_capacity + 1]; from the last graph on, all hold the totals
  int64_t* pair_offsets = nullptr;   // [graph_capacity + 1]: each slot's first pair
  int array_count = 0;
  GatheredArray arrays[kMaxGatheredArrays];
};

// The words of one array that one slot fills. The last slot fills the tail.
struct GatheredRun {
  GRAFT_HOST_DEVICE GatheredRun(const Gather& op, const GatheredArray& array, int slot_index) {
    const BatchSlot& slot = op.slots[slot_index];
    const bool tail = slot_index == op.graph_capacity;
    const int first = slot.packed[array.row];
    size = int64_t{(tail ? array.rows : op.slots[slot_index + 1].packed[array.row]) - first} * array.columns;
    picks = tail || !array.picks ? nullptr : array.picks + slot.stored[array.row];
    from =
        tail || !array.stored ? nullptr : array.stored + (picks ? 0 : slot.stored[array.row] * array.columns);
    to = array.packed + int64_t{first} * array.columns;
    shift = array.shift == Item::none ? 0 : slot.packed[array.shift];
    flipped = tail || array.first_sign < 0 ? 0 : slot.flipped_signs >> array.first_sign;
  }

  int64_t size;          // may be negative
  const uint32_t* from;  // null for zeros
  const int32_t* picks;  // rows of `from`, or null for all in order; a picked run has under 2^31 words
  uint32_t* to;
  uint32_t shift;
  uint64_t flipped;  // a bit per column
};

}  // namespace graft
