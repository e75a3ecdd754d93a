#include "nas/evolution.hpp"

#include <algorithm>
#include <cmath>

namespace graft {
namespace {

constexpr double kCrossoverProbability = 0.7;
constexpr double kMutationProbability = 1.0 / kGenes;
constexpr double kDistributionIndex = 20;

// Deb's bounded polynomial mutation of a point in [0, 1].
double perturb(double point, Random& random) {
  constexpr double kPower = kDistributionIndex + 1;
  const auto step = [](double room, double draw) {
    return 1 - std::pow(draw + (1 - draw) * std::pow(1 - room, kPower), 1 / kPower);
  };
  const double draw = 2 * random.uniform();
  return draw < 1 ? point - step(point, draw) : point + step(1 - point, 2 - draw);
}

// Two distinct numbers below `bound`, the smaller first.
std::pair<int, int> draw_pair(int bound, Random& random) {
  const int first = random.below(bound);
  const int second = (first + 1 + random.below(bound - 1)) % bound;
  return std::minmax(first, second);
}

Architecture draw_architecture(const SearchSpace& space, Random& random) {
  Architecture architecture;
  for (const Gene gene : kAllGenes) {
    const auto& values = space.values(gene);
    architecture[gene] = values[random.below(static_cast<int>(values.size()))];
  }
  return architecture;
}

Architecture binary_tournament(const std::vector<Individual>& population, Random& random) {
  const Individual& first = population[random.below(kPopulation)];
  const Individual& second = population[random.below(kPopulation)];
  return (second.fitness > first.fitness ? second : first).architecture;
}

std::vector<Architecture> breed(const std::vector<Individual>& population, const SearchSpace& space,
                                Random& random) {
  static_assert(kPopulation % 2 == 0, "parents mate in pairs");
  std::vector<Architecture> offspring(kPopulation);
  for (Architecture& child : offspring) child = binary_tournament(population, random);
  for (int first = 0; first < kPopulation; first += 2) {
    if (random.uniform() < kCrossoverProbability) cross(offspring[first], offspring[first + 1], random);
  }
  for (Architecture& child : offspring) {
    for (const Gene gene : kAllGenes) {
      if (random.uniform() < kMutationProbability) mutate(child, gene, space, random);
    }
  }
  return offspring;
}

}  // namespace

void cross(Architecture& first, Architecture& second, Random& random) {
  const auto [begin, end] = draw_pair(kGenes, random);
  std::swap_ranges(first.genes.begin() + begin, first.genes.begin() + end, second.genes.begin() + begin);
}

// Each position owns an equal cell of [0, 1], which widens the range by half a step at either end. Most
// draws at this distribution index stay inside their cell, so they are repeated until one leaves it.
void mutate(Architecture& architecture, Gene gene, const SearchSpace& space, Random& random) {
  const auto& values = space.values(gene);
  const int count = static_cast<int>(values.size());
  if (count == 1) return;
  const int from = std::ranges::find(values, architecture[gene]) - values.begin();
  int to = from;
  while (to == from)
    to = std::min(static_cast<int>(perturb((from + 0.5) / count, random) * count), count - 1);
  architecture[gene] = values[to];
}

std::vector<Individual> evolve(const SearchSpace& space, const Fitness& fitness, Random& random) {
  std::vector<Individual> population;
  const auto admit = [&](const std::vector<Architecture>& newcomers) {
    for (const Architecture& newcomer : newcomers) population.push_back({newcomer, fitness(newcomer)});
    std::ranges::stable_sort(population, std::ranges::greater(), &Individual::fitness);
    population.resize(kPopulation);
  };
  std::vector<Architecture> founders(kPopulation);
  for (Architecture& founder : founders) founder = draw_architecture(space, random);
  admit(founders);
  for (int generation = 0; generation < kGenerations; ++generation) admit(breed(population, space, random));
  return population;
}

}  // namespace graft
