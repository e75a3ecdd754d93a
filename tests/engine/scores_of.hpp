#pragma once

#include "engine/metrics.hpp"

namespace graft::test {

inline Scores scores_of(const LabelSpace& space, std::span<const double> labels,
                        std::span<const double> predictions) {
  Scorer scorer(space);
  scorer.add(labels, predictions);
  return scorer.scores();
}

}  // namespace graft::test
