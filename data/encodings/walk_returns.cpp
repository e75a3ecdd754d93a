// With P = D⁻¹S, a walk is reversible: d(i) Pᵃ(i,j) = d(j) Pᵃ(j,i). So the chance of a return in a + b steps
// is the sum over j of Pᵃ(i,j) Pᵇ(i,j) d(i) / d(j), and both methods go only half the way.
#include "data/encodings/walk_returns.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <bit>

#include "data/encodings/components.hpp"
#include "data/encodings/node_encodings.hpp"
#include "data/parallel_for.hpp"
#include "data/random.hpp"

namespace graft {
namespace {

static_assert(kWalkSteps % 2 == 0);

constexpr int kLanes = 16;       // starts that are followed at once: a cache line for each node
constexpr int kFloatTerms = 32;  // summed before a sum moves to double
constexpr int kTaskNodes = 256;  // starts that a thread takes at once; each such task has its own draws

using Lanes = Eigen::Array<float, kLanes, 1>;
using Sums = Eigen::Array<double, kLanes, 1>;

float* row_of(std::span<float> rows, int64_t node) { return &rows[node * kWalkSteps]; }

// For the starts from `first` to `end` of a connected graph, whose rows are those of `nodes`.
void exact_returns(const AdjacencyView& graph, std::span<const int32_t> nodes, int first, int end,
                   std::span<float> rows) {
  std::vector<Lanes> power(graph.nodes()), next(graph.nodes());  // lane i of node j is Pᵃ(j,i)
  for (; first < end; first += kLanes) {
    const int starts = std::min(kLanes, end - first);
    std::ranges::fill(power, Lanes::Zero());
    for (int lane = 0; lane < starts; ++lane) power[first + lane][lane] = 1;
    for (int step = 0; step < kWalkSteps; step += 2) {
      Sums odd = Sums::Zero(), even = Sums::Zero();
      for (int from = 0; from < graph.nodes(); from += kFloatTerms) {
        Lanes some_odd = Lanes::Zero(), some_even = Lanes::Zero();
        for (int node = from; node < std::min(from + kFloatTerms, graph.nodes()); ++node) {
          Lanes sum = Lanes::Zero();
          for (const int32_t neighbour : graph.row(node)) sum += power[neighbour];
          next[node] = sum * (1.0F / graph.degree(node));
          some_odd += sum * power[node];
          some_even += sum * next[node];
        }
        odd += some_odd.cast<double>();
        even += some_even.cast<double>();
      }
      for (int lane = 0; lane < starts; ++lane) {
        float* row = row_of(rows, nodes[first + lane]);
        row[step] = static_cast<float>(odd[lane] / graph.degree(first + lane));
        row[step + 1] = static_cast<float>(even[lane] / graph.degree(first + lane));
      }
      std::swap(power, next);
    }
  }
}

// How many walks stand on each node: a hash table, since an array over the nodes would not stay in the cache.
class Crowd {
 public:
  void clear(int walks) { slots_.assign(std::bit_ceil(4U * walks), {}); }
  int count(int32_t node) { return slot(node).count; }
  // Returns the count before.
  int enter(int32_t node) {
    Slot& found = slot(node);
    found.node = node;
    return found.count++;
  }

 private:
  struct Slot {
    int32_t node = 0, count = 0;
  };

  Slot& slot(int32_t node) {
    size_t place = (node * 2654435769U * slots_.size()) >> 32;
    // One branch, seldom taken: whether a slot is empty could not be predicted.
    while (int64_t{slots_[place].count} * (slots_[place].node - node) != 0)
      place = (place + 1) & (slots_.size() - 1);
    return slots_[place];
  }

  std::vector<Slot> slots_;
};

// Counts the pairs of walks that meet, not the walks that return: w walks give w² / 2 samples, and no bias.
// A start's walks advance together, so that their cache misses overlap.
void sampled_returns(const AdjacencyView& graph, std::span<const int32_t> starts, int least_walks,
                     Random random, std::span<float> rows) {
  std::vector<int32_t> walks;  // each one's node, or the entry that it is about to follow
  Crowd before, now;
  for (const int32_t start : starts) {
    // A meeting weighs d(i) / d(j), so a hub needs more of them.
    const int count = least_walks + graph.degree(start);
    const double weight = graph.degree(start) / (count * (count - 1.0));
    float* row = row_of(rows, start);
    walks.assign(count, start);
    before.clear(count);
    for (int step = 0; step < kWalkSteps; step += 2) {
      for (int32_t& walk : walks) {
        walk = graph.row_offsets[walk] + static_cast<int>(random.uniform() * graph.degree(walk));
        __builtin_prefetch(&graph.neighbours[walk]);
      }
      for (int32_t& walk : walks) {
        walk = graph.neighbours[walk];
        __builtin_prefetch(&graph.row_offsets[walk]);
      }
      now.clear(count);
      double odd = 0, even = 0;
      for (const int32_t node : walks) {
        const double share = 1.0 / graph.degree(node);
        odd += share * before.count(node);  // without self loops, a walk never meets its own last step
        even += 2 * share * now.enter(node);
      }
      row[step] = static_cast<float>(std::min(weight * odd, 1.0));
      row[step + 1] = static_cast<float>(std::min(weight * even, 1.0));
      std::swap(before, now);
    }
    double back = 0;
    for (const int32_t neighbour : graph.row(start)) back += 1.0 / graph.degree(neighbour);
    row[1] = static_cast<float>(back / graph.degree(start));
  }
}

}  // namespace

bool walk_returns(const AdjacencyView& undirected, int threads, std::span<float> rows, WalkEffort effort) {
  const Components components(undirected);
  const int64_t most_exact = effort.exact_work / (undirected.nodes() + std::ssize(undirected.neighbours));
  const auto walks = static_cast<int>(std::clamp<int64_t>(effort.walks / undirected.nodes(), 32, 512));
  struct Task {
    int component, first, end;
  };
  std::vector<Task> tasks;
  bool exact = true;
  for (int component = 0; component < components.size(); ++component) {
    const auto size = static_cast<int>(components.nodes(component).size());
    if (size == 1) continue;
    exact = exact && size <= most_exact;
    for (int first = 0; first < size; first += kTaskNodes)
      tasks.push_back({component, first, std::min(size, first + kTaskNodes)});
  }
  parallel_for(static_cast<int>(tasks.size()), threads, [&](int index) {
    const auto [component, first, end] = tasks[index];
    const auto nodes = components.nodes(component);
    if (std::ssize(nodes) <= most_exact) {
      exact_returns(components.subgraph(component).view(), nodes, first, end, rows);
    } else {
      sampled_returns(undirected, nodes.subspan(first, end - first), walks,
                      Random(0, Purpose::generated_data, index), rows);
    }
  });
  return exact;
}

}  // namespace graft
