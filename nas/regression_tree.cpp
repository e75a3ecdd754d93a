#include "nas/regression_tree.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

namespace graft {
namespace {

struct Cut {
  int feature;
  double threshold;

  bool sends_left(std::span<const double> features) const { return features[feature] <= threshold; }
};

struct Node {
  double mean;
  std::optional<Cut> split;
  int left = 0;
  int right = 0;
};

// Rows are only ever reordered stably, so sums round alike with every standard library.
class TreeGrower {
 public:
  TreeGrower(const Observations& observations, TreeOptions options, Random& random)
      : observations_(observations),
        options_(options),
        random_(random),
        feature_order_(observations.features.front().size()) {
    std::iota(feature_order_.begin(), feature_order_.end(), 0);
  }

  // Appends the subtree of `rows` to `nodes`, and returns the index of its root.
  int grow(std::span<int> rows, int depth, std::vector<Node>& nodes) {
    const int root = static_cast<int>(nodes.size());
    const bool pure = std::ranges::all_of(rows, [&](int row) { return score(row) == score(rows[0]); });
    const double total =
        std::accumulate(rows.begin(), rows.end(), 0.0, [&](double sum, int row) { return sum + score(row); });
    nodes.push_back({.mean = pure ? score(rows[0]) : total / rows.size()});
    if (pure || depth == options_.max_depth) return root;

    const std::optional<Cut> split = best_split(rows, total);
    if (!split) return root;
    const auto middle = std::stable_partition(
        rows.begin(), rows.end(), [&](int row) { return split->sends_left(observations_.features[row]); });
    const int left = grow({rows.begin(), middle}, depth + 1, nodes);
    const int right = grow({middle, rows.end()}, depth + 1, nodes);
    nodes[root] = {nodes[root].mean, split, left, right};
    return root;
  }

 private:
  double score(int row) const { return observations_.scores[row]; }

  // Empty if the rows all have the same features.
  std::optional<Cut> best_split(std::span<int> rows, double total) {
    const int count = static_cast<int>(rows.size());
    std::optional<Cut> best;
    double best_gain = -1;
    random_.shuffle(feature_order_);
    for (const int feature : feature_order_) {
      const auto value = [&](int row) { return observations_.features[row][feature]; };
      std::ranges::stable_sort(rows, {}, value);
      const double drawn = std::lerp(value(rows.front()), value(rows.back()), random_.uniform());
      double left_sum = 0;
      for (int left_count = 1; left_count < count; ++left_count) {
        left_sum += score(rows[left_count - 1]);
        const double below = value(rows[left_count - 1]);
        const double above = value(rows[left_count]);
        const double threshold = options_.random_thresholds ? drawn : std::midpoint(below, above);
        if (threshold < below || threshold >= above) continue;
        // The fall in squared error, plus a constant.
        const double right_sum = total - left_sum;
        const double gain = left_sum * left_sum / left_count + right_sum * right_sum / (count - left_count);
        if (gain > best_gain) {
          best_gain = gain;
          best = {feature, threshold};
        }
      }
    }
    return best;
  }

  const Observations& observations_;
  TreeOptions options_;
  Random& random_;
  std::vector<int> feature_order_;
};

}  // namespace

Regressor fit_tree(const Observations& observations, std::vector<int> rows, TreeOptions options,
                   Random& random) {
  std::vector<Node> nodes;
  TreeGrower(observations, options, random).grow(rows, 0, nodes);
  return [nodes = std::move(nodes)](std::span<const double> features) {
    const Node* node = &nodes.front();
    while (node->split) node = &nodes[node->split->sends_left(features) ? node->left : node->right];
    return node->mean;
  };
}

}  // namespace graft
