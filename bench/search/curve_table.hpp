// A table of learning curves that bench/search_table.py wrote, standing in for training.
#pragma once

#include <array>
#include <filesystem>
#include <map>

#include "nas/strategy.hpp"

namespace graft::bench {

inline constexpr int kTableSeeds = 2;

// Scores are signed so that higher is better.
struct TabulatedRun {
  std::vector<double> valid;  // after each epoch
  double test = 0;            // at the best of those
};

struct CurveTable {
  // Throws InputError unless every model has a run for each seed, and all are of one length.
  explicit CurveTable(const std::filesystem::path& path);

  const TabulatedRun& run(const Architecture& architecture, int seed) const {
    return runs.at(SearchSpace::paper().canonical(architecture))[seed];
  }
  // Over the table's models.
  SearchProblem problem(int budget, uint64_t seed) const;

  std::map<Architecture, std::array<TabulatedRun, kTableSeeds>> runs;
  std::string metric;
  double sign = 1;  // back to the metric's terms
  int epochs = 0;
};

class TableEvaluator final : public Evaluator {
 public:
  TableEvaluator(const CurveTable& table, int seed) : table_(table), seed_(seed) {}

  std::vector<Outcome> advance(std::span<const Request> round) override;

 private:
  const CurveTable& table_;
  int seed_;
};

}  // namespace graft::bench
