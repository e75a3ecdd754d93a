// Gathering a batch, against appending each graph's rows by hand.
#include <doctest/doctest.h>

#include <deque>

#include "tests/support/device_buffer.hpp"
#include "tests/support/target.hpp"

namespace graft::test {
namespace {

using Words = std::vector<uint32_t>;

constexpr uint32_t kUntouched = 0xDEADBEEF;
constexpr int kGraphCapacity = 5, kRoom = 400;

// Graphs, nodes, edges and links.
constexpr PerItem<int> kSizes[]{
    {{1, 3, 4, 6}}, {{1, 1, 0, 0}}, {{1, 150, 298, 300}}, {{1, 7, 2, 4}}, {{1, 2, 2, 2}}};

constexpr GatheredArray kShapes[]{
    {.columns = 1, .rows = kGraphCapacity + 1, .row = Item::graph, .shift = Item::node},
    {.columns = 1, .rows = 177, .row = Item::node, .shift = Item::link},
    {.columns = 1, .row = Item::link, .shift = Item::node},
    {.columns = 3, .row = Item::edge},
    {.columns = 5, .rows = 176, .row = Item::node, .first_sign = 2},
    {.columns = 19, .rows = 176, .row = Item::node, .first_sign = 1}};
constexpr int kPickedArray = 5;

int32_t picked_row(int64_t place) { return static_cast<int32_t>(place * place % 101); }

uint32_t stored_word(int array, int64_t index) { return array == 0 ? 0 : 1000 * array + 7 * index; }

std::vector<BatchSlot> slots_of(const std::vector<int>& graphs) {
  std::vector<BatchSlot> slots;
  BatchSlot totals;
  for (const int graph : graphs) {
    BatchSlot& slot = slots.emplace_back(totals);
    slot.flipped_signs = 0x35 + 11 * graph;
    for (int item = 0; item < kItems; ++item) {
      for (int earlier = 0; earlier < graph; ++earlier) slot.stored.of[item] += kSizes[earlier].of[item];
      totals.packed.of[item] += kSizes[graph].of[item];
    }
    totals.first_pair += (int64_t{1} << 32) + graph;
  }
  slots.resize(kGraphCapacity + 1, totals);
  return slots;
}

Words expected_words(int array, const std::vector<int>& graphs, const std::vector<BatchSlot>& slots) {
  const GatheredArray& shape = kShapes[array];
  const auto shift = [&](const BatchSlot& slot) {
    return shape.shift == Item::none ? 0 : slot.packed[shape.shift];
  };
  Words words;
  for (size_t i = 0; i < graphs.size(); ++i) {
    for (int row = 0; row < kSizes[graphs[i]][shape.row]; ++row) {
      for (int column = 0; column < shape.columns; ++column) {
        const int64_t place = slots[i].stored[shape.row] + row;
        const uint32_t word =
            stored_word(array, (array == kPickedArray ? picked_row(place) : place) * shape.columns + column);
        const bool flips =
            shape.first_sign >= 0 && (slots[i].flipped_signs & (1U << (shape.first_sign + column))) != 0;
        words.push_back(word + shift(slots[i]) + (flips ? 1U << 31 : 0));
      }
    }
  }
  while (std::ssize(words) < shape.rows * shape.columns) words.push_back(shift(slots.back()));
  words.resize(kRoom * shape.columns, kUntouched);
  return words;
}

TEST_SUITE_BEGIN("kernels");

TEST_CASE("gather: one recording packs any choice of graphs, and writes nothing else") {
  const auto backend = make_target_backend();
  backend->reserve({});
  const DeviceBuffer<BatchSlot> device_slots(*backend, kGraphCapacity + 1);
  const DeviceBuffer<int64_t> pair_offsets(*backend, kGraphCapacity + 1);
  std::deque<DeviceBuffer<uint32_t>> stored, packed;
  std::vector<int32_t> picks(kRoom);
  for (int place = 0; place < kRoom; ++place) picks[place] = picked_row(place);
  const DeviceBuffer<int32_t> device_picks(*backend, picks);
  Gather op{kGraphCapacity, 150, device_slots.data(), pair_offsets.data()};
  for (GatheredArray array : kShapes) {
    int rows = 0;
    for (const auto& sizes : kSizes) rows += sizes[array.row];
    Words words(rows * array.columns);
    for (int64_t i = 0; i < std::ssize(words); ++i) words[i] = stored_word(op.array_count, i);
    if (op.array_count > 0) array.stored = stored.emplace_back(*backend, words).data();
    if (op.array_count == kPickedArray) array.picks = device_picks.data();
    array.packed = packed.emplace_back(*backend, kRoom * array.columns).data();
    op.arrays[op.array_count++] = array;
  }
  const auto replay = backend->record([&] { backend->gather(op); });

  for (const std::vector<int>& graphs : {std::vector{4, 2, 0, 1, 3}, {1}, {3, 0}}) {
    CAPTURE(graphs.size());
    const std::vector<BatchSlot> slots = slots_of(graphs);
    device_slots.upload(slots);
    for (const auto& array : packed) array.upload({}, kUntouched);
    replay();
    for (int array = 0; array < op.array_count; ++array) {
      CAPTURE(array);
      CHECK(packed[array].download() == expected_words(array, graphs, slots));
    }
    CHECK(std::ranges::equal(pair_offsets.download(), slots, {}, {}, &BatchSlot::first_pair));
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace graft::test
