#include "data/formats/edge_cleaning.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <type_traits>

#include "data/cell_text.hpp"
#include "data/limits.hpp"
#include "data/parallel_for.hpp"

namespace graft {
namespace {

constexpr int kRowsPerTask = 4096;

// An entry's key is twice its source, plus one if it is the reverse of a listed edge, so that a row sorts by
// source with the listed edges first. Where edges have codes, the edge's number follows in 32 more bits.
template <class Entry>
constexpr int kEdgeBits = std::is_same_v<Entry, int64_t> ? 32 : 0;
static_assert(2 * kMaxNodes <= INT32_MAX && 2 * kMaxEdges <= INT32_MAX);

// A counting sort by target. `offsets[row + 1]` comes in as the row's start, and so leaves as its end.
template <class Entry>
std::vector<Entry> entries_by_target(std::span<const Edge> edges, bool directed,
                                     std::vector<int32_t>& offsets) {
  std::vector<Entry> entries(offsets.back());
  for (size_t edge = 0; edge < edges.size(); ++edge) {
    const auto [source, target] = edges[edge];
    if (source == target) continue;
    const Entry number = kEdgeBits<Entry> > 0 ? static_cast<Entry>(edge) : 0;
    entries[offsets[target + 1]++] = Entry{2 * source} << kEdgeBits<Entry> | number;
    if (!directed) entries[offsets[source + 1]++] = Entry{2 * target + 1} << kEdgeBits<Entry> | number;
  }
  offsets.pop_back();
  return entries;
}

template <class Entry>
void sort_rows(const std::vector<int32_t>& offsets, std::vector<Entry>& entries, int threads) {
  const int rows = static_cast<int>(offsets.size()) - 1;
  const auto sort_block = [&](int block) {
    for (int row = block * kRowsPerTask; row < std::min(rows, (block + 1) * kRowsPerTask); ++row)
      std::sort(entries.begin() + offsets[row], entries.begin() + offsets[row + 1]);
  };
  if (rows <= kRowsPerTask) return sort_block(0);
  parallel_for((rows + kRowsPerTask - 1) / kRowsPerTask, threads, sort_block);
}

}  // namespace

// In place: the sources that are kept overwrite the entries already passed.
template <class Entry>
CleanEdges EdgeCleaner::merge(std::vector<int32_t> row_offsets, std::vector<Entry> entries,
                              std::span<const int32_t> codes) {
  sort_rows(row_offsets, entries, threads_);
  CleanEdges result;
  int32_t kept = 0;
  for (int32_t row = 0, at = 0; row + 1 < std::ssize(row_offsets); ++row) {
    for (int32_t last_source = -1; at < row_offsets[row + 1]; ++at) {
      const auto key = static_cast<int32_t>(entries[at] >> kEdgeBits<Entry>);
      const bool reverse = key % 2 == 1;
      const auto own = codes.subspan(static_cast<uint32_t>(entries[at]) * code_columns_, code_columns_);
      if (key / 2 != last_source) {
        entries[kept++] = last_source = key / 2;
        reverses_ += reverse;
        if constexpr (kEdgeBits<Entry> > 0) result.codes.insert(result.codes.end(), own.begin(), own.end());
      } else if (!reverse) {
        ++repeats_;
        conflicts_ += !std::ranges::equal(own, std::span(result.codes).last(code_columns_));
      }
    }
    row_offsets[row + 1] = kept;
  }
  entries.resize(kept);
  result.incoming.row_offsets = std::move(row_offsets);
  if constexpr (kEdgeBits<Entry> > 0) {
    result.incoming.neighbours.assign(entries.begin(), entries.end());
  } else {
    if (entries.size() < entries.capacity() / 4 * 3) entries.shrink_to_fit();
    result.incoming.neighbours = std::move(entries);
  }
  return result;
}

CleanEdges EdgeCleaner::clean(int nodes, std::span<const Edge> edges, std::span<const int32_t> codes) {
  std::vector<int32_t> offsets(nodes + 2);
  for (const auto [source, target] : edges) {
    if (source == target) {
      ++loops_;
    } else {
      ++offsets[target + 2];
      if (!directed_) ++offsets[source + 2];
    }
  }
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  if (code_columns_ == 0) {
    auto entries = entries_by_target<int32_t>(edges, directed_, offsets);
    return merge(std::move(offsets), std::move(entries), codes);
  }
  auto entries = entries_by_target<int64_t>(edges, directed_, offsets);
  return merge(std::move(offsets), std::move(entries), codes);
}

void EdgeCleaner::add_notes(std::vector<std::string>& notes) const {
  if (loops_ > 0) notes.push_back("set aside " + counted(loops_, "self loop"));
  if (repeats_ > 0) notes.push_back("set aside " + counted(repeats_, "repeated edge"));
  if (conflicts_ > 0)
    notes.back() += fmt::format(", {} with other features than the first, which is kept", conflicts_);
  if (reverses_ > 0)
    notes.push_back(
        fmt::format("added {}, as edges are taken to be undirected", counted(reverses_, "reverse edge")));
}

}  // namespace graft
