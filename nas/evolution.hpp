// A genetic algorithm over the genes of a search space, with the settings of the EGTAS paper.
#pragma once

#include <functional>
#include <vector>

#include "data/random.hpp"
#include "nas/search_space.hpp"

namespace graft {

inline constexpr int kPopulation = 20;
inline constexpr int kGenerations = 20;

struct Individual {
  Architecture architecture;
  double fitness;
};

// Higher is better; never NaN.
using Fitness = std::function<double(const Architecture&)>;

// Two-point crossover: the two swap a run of neighbouring genes, at least one and not all.
void cross(Architecture& first, Architecture& second, Random& random);

// Polynomial mutation of the gene's position among its allowed values. It always moves the gene, unless
// the space allows only one value. `architecture` must lie in the space.
void mutate(Architecture& architecture, Gene gene, const SearchSpace& space, Random& random);

// The last population, fittest first. It holds the fittest of all that were scored, the earliest among
// equals, and may hold an architecture more than once.
std::vector<Individual> evolve(const SearchSpace& space, const Fitness& fitness, Random& random);

}  // namespace graft
