// Numbers nodes by their ids, in time and memory that do not depend on how large those are.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "data/cells.hpp"

namespace graft {

class NodeIds {
 public:
  // The next node's. False, adding nothing, for an id already there. Throws InputError past kMaxNodes.
  bool add(std::string_view id);

  struct Match {
    int32_t node = 0;
    bool respelled = false;  // the same whole number in other text, as 007 and 7.0 are 7
  };
  // An id spelled exactly so comes first. Another spelling counts only if it leaves no doubt.
  std::optional<Match> find(std::string_view id) const;

  void prefetch(std::string_view id) const;  // ahead of find()

  int size() const { return static_cast<int>(ids_.size()); }
  bool all_whole_numbers() const { return all_whole_numbers_; }
  const Cells& cells() const& { return ids_; }
  Cells cells() && { return std::move(ids_); }

 private:
  // A number in its plain spelling is its own key, so finding it never touches the text.
  enum class Kind : uint8_t { vacant, number, text, respelled };
  struct Slot {
    uint64_t key = 0;
    int32_t node = 0;  // negative where several ids respell one number
    Kind kind = Kind::vacant;
  };

  static Slot slot_for(std::string_view id);
  size_t home_of(uint64_t key) const;
  size_t place_of(const Slot& wanted,
                  std::string_view id = {}) const;  // or the vacant one that it would take
  void grow();

  std::vector<Slot> slots_ = std::vector<Slot>(16);  // open addressing; a power of two
  size_t used_ = 0;
  Cells ids_;
  bool all_whole_numbers_ = true;
};

}  // namespace graft
