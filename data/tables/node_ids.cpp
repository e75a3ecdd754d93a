#include "data/tables/node_ids.hpp"

#include <fmt/core.h>

#include <bit>
#include <utility>

#include "data/input_error.hpp"
#include "data/limits.hpp"
#include "data/number_text.hpp"

namespace graft {

NodeIds::Slot NodeIds::slot_for(std::string_view id) {
  const std::optional<int64_t> number = parsed<int64_t>(id);
  if (number && (id.size() == 1 || id[id[0] == '-' ? 1 : 0] != '0'))
    return {.key = static_cast<uint64_t>(*number), .kind = Kind::number};
  return {.key = std::hash<std::string_view>()(id), .kind = Kind::text};
}

// Two rounds, since one multiplication crowds ids that step by certain amounts.
size_t NodeIds::home_of(uint64_t key) const {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  key *= kGoldenRatio;
  return (key ^ key >> 32) * kGoldenRatio >> (64 - std::countr_zero(slots_.size()));
}

size_t NodeIds::place_of(const Slot& wanted, std::string_view id) const {
  for (size_t place = home_of(wanted.key);; place = (place + 1) & (slots_.size() - 1)) {
    const Slot& slot = slots_[place];
    if (slot.kind == Kind::vacant) return place;
    if (slot.kind == wanted.kind && slot.key == wanted.key &&
        (slot.kind != Kind::text || ids_[slot.node] == id))
      return place;
  }
}

void NodeIds::grow() {
  for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
    if (slot.kind == Kind::vacant) continue;
    size_t place = home_of(slot.key);
    while (slots_[place].kind != Kind::vacant) place = (place + 1) & (slots_.size() - 1);
    slots_[place] = slot;
  }
}

bool NodeIds::add(std::string_view id) {
  if (3 * used_ > 2 * slots_.size()) grow();
  Slot exact = slot_for(id);
  Slot& place = slots_[place_of(exact, id)];
  if (place.kind != Kind::vacant) return false;
  if (size() == kMaxNodes)
    throw InputError(fmt::format("there are more nodes than the limit of {}", kMaxNodes));
  exact.node = size();
  place = exact;
  ++used_;
  ids_.add(id);
  if (exact.kind == Kind::number) return true;

  const std::optional<int64_t> number = whole_number(id);
  all_whole_numbers_ &= number.has_value();
  if (!number) return true;
  const Slot respelled{static_cast<uint64_t>(*number), exact.node, Kind::respelled};
  if (Slot& other = slots_[place_of(respelled)]; other.kind == Kind::vacant) {
    other = respelled;
    ++used_;
  } else {
    other.node = -1;
  }
  return true;
}

std::optional<NodeIds::Match> NodeIds::find(std::string_view id) const {
  if (const Slot& slot = slots_[place_of(slot_for(id), id)]; slot.kind != Kind::vacant)
    return Match{slot.node};
  const std::optional<int64_t> number = whole_number(id);
  if (!number) return std::nullopt;
  for (const Kind kind : {Kind::number, Kind::respelled}) {
    const Slot& slot = slots_[place_of({.key = static_cast<uint64_t>(*number), .kind = kind})];
    if (slot.kind != Kind::vacant && slot.node >= 0) return Match{slot.node, true};
  }
  return std::nullopt;
}

void NodeIds::prefetch(std::string_view id) const { __builtin_prefetch(&slots_[home_of(slot_for(id).key)]); }

}  // namespace graft
