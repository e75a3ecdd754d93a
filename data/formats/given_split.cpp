#include "data/formats/given_split.hpp"

#include <algorithm>
#include <array>

#include "data/cell_text.hpp"

namespace graft {

Split GivenSplit::finish(std::span<const int64_t> rows) const {
  Split split;
  const std::array<std::vector<int>*, kParts> lists{&split.train, &split.valid, &split.test};
  const int64_t examples = rows.empty() ? std::ssize(parts_) : std::ssize(rows);
  int64_t unused = 0;
  for (int example = 0; example < examples; ++example) {
    const uint8_t part = parts_[rows.empty() ? example : rows[example]];
    if (part == kNoPart) {
      ++unused;
    } else {
      lists[part]->push_back(example);
    }
  }
  const int64_t lost = std::ssize(parts_) - std::ranges::count(parts_, kNoPart) - (examples - unused);
  if (repeats_ > 0)
    split.notes.push_back("set aside " + counted(repeats_, "repeat") + " within a part of the split");
  if (unused > 0) split.notes.push_back("the split leaves out " + counted(unused, "example"));
  if (lost > 0) split.notes.push_back("the split lacks " + counted(lost, "skipped row"));
  return split;
}

}  // namespace graft
