#include "nas/evolution.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace graft {
namespace {

SearchSpace with_gaps() {
  return SearchSpace::paper().restricted_by("gnn=gcn/gat/gine,pe=le/rwse,scale=small");
}

bool lies_in(const SearchSpace& space, const Architecture& architecture) {
  return std::ranges::all_of(kAllGenes, [&](Gene gene) {
    return std::ranges::binary_search(space.values(gene), architecture[gene]);
  });
}

TEST_CASE("mutation moves its gene alone, to another allowed value") {
  Random random(0, Purpose::search);
  for (const SearchSpace& space : {SearchSpace::paper(), with_gaps()}) {
    Architecture architecture = space.models().front();
    for (const Gene gene : kAllGenes) {
      std::set<int> visited;
      for (int step = 0; step < 300; ++step) {
        Architecture before = architecture;
        mutate(architecture, gene, space, random);
        CHECK((architecture[gene] != before[gene]) == (space.values(gene).size() > 1));
        before[gene] = architecture[gene];
        CHECK(architecture == before);
        visited.insert(architecture[gene]);
      }
      CHECK(std::ranges::equal(visited, space.values(gene)));
    }
  }
}

// Far from the bounds, a step of more than d ranges has probability (1 - d)^21.
TEST_CASE("mutation's steps follow the polynomial distribution of index 20") {
  constexpr int kDraws = 20000;
  Random random(1, Purpose::search);
  const SearchSpace space = SearchSpace::paper();
  double upward = 0;
  double beyond_neighbours = 0;
  for (int draw = 0; draw < kDraws; ++draw) {
    Architecture architecture;
    architecture[Gene::pe] = 4;
    mutate(architecture, Gene::pe, space, random);
    upward += architecture[Gene::pe] > 4;
    beyond_neighbours += std::abs(architecture[Gene::pe] - 4) > 1;
  }
  CHECK(std::abs(upward / kDraws - 0.5) < 0.015);
  CHECK(std::abs(beyond_neighbours / kDraws - std::pow((1 - 1.5 / 8) / (1 - 0.5 / 8), 21)) < 0.006);
}

TEST_CASE("crossover swaps one run of genes, between any two cuts") {
  Random random(2, Purpose::search);
  std::set<Architecture> children;
  for (int draw = 0; draw < 300; ++draw) {
    Architecture first{{0, 0, 0, 0, 0, 0}};
    Architecture second{{1, 1, 1, 1, 1, 1}};
    cross(first, second, random);
    int cuts = 0;
    for (int gene = 0; gene < kGenes; ++gene) {
      CHECK(first.genes[gene] + second.genes[gene] == 1);
      cuts += first.genes[gene] != first.genes[(gene + 1) % kGenes];
    }
    CHECK(cuts == 2);
    children.insert(first);
  }
  CHECK(children.size() == kGenes * (kGenes - 1) / 2);
}

TEST_CASE("the last population is the best of all that were scored, and all lay in the space") {
  const SearchSpace space = with_gaps();
  Random random(3, Purpose::search);
  std::vector<double> scored;
  const auto noise = [&](const Architecture& architecture) {
    CHECK(lies_in(space, architecture));
    return scored.emplace_back(random.uniform());
  };
  const auto population = evolve(space, noise, random);
  CHECK(scored.size() == 20 + 20 * 20);
  std::ranges::sort(scored, std::ranges::greater());
  scored.resize(20);
  CHECK(std::ranges::equal(population, scored, {}, &Individual::fitness));
}

TEST_CASE("evolution finds a single peak, which as many random draws would find once in 44 runs") {
  const Architecture peak{{2, 0, 4, 7, 1, 3}};
  const auto closeness = [&](const Architecture& architecture) {
    double distance = 0;
    for (const Gene gene : kAllGenes) distance += std::abs(architecture[gene] - peak[gene]);
    return -distance;
  };
  int found = 0;
  for (int seed = 0; seed < 20; ++seed) {
    Random random(seed, Purpose::search);
    found += evolve(SearchSpace::paper(), closeness, random).front().architecture == peak;
  }
  CHECK(found >= 18);
}

}  // namespace
}  // namespace graft
