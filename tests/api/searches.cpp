#include <doctest/doctest.h>

#include <cmath>
#include <set>

#include "tests/api/made_up_data.hpp"

namespace graft::engine {
namespace {

bool has(const std::string& architecture, const char* genes) {
  return architecture.find(genes) != std::string::npos;
}

}  // namespace

TEST_CASE("each strategy finds what the caller's objective favours") {
  for (const char* strategy : {"adaptive", "egtas", "random"}) {
    CAPTURE(strategy);
    int calls = 0;
    const SearchResult result = search({{"strategy", strategy}, {"space", "scale=mini"}, {"budget", 40}},
                                       [&](const Candidate& candidate) {
                                         CHECK_EQ(candidate.id, calls++);
                                         return has(candidate.architecture, "gnn=sage") ? 1.0 : 0.0;
                                       });
    CHECK(has(result.winner, "gnn=sage"));
    CHECK_EQ(result.trials.size(), calls);
    CHECK_LE(calls, 40);
  }
}

TEST_CASE("epochs come in order, the weak are dropped, and each candidate is released once") {
  std::map<int, int> alive;
  std::set<int> released;
  const auto evaluate = [&](const Candidate& candidate) {
    CHECK_FALSE(released.contains(candidate.id));
    CHECK_EQ(candidate.epoch, ++alive[candidate.id]);
    if (candidate.id == 0) throw Diverged("");
    return candidate.id == 1 ? NAN : static_cast<double>(candidate.architecture.size()) + candidate.epoch;
  };
  const SearchResult result = search({{"epochs", 8}, {"budget", 10}}, evaluate, [&](int id) {
    CHECK_EQ(alive.erase(id), 1);
    released.insert(id);
  });
  CHECK(alive.empty());
  CHECK_GT(result.trials.size(), 10);
  CHECK(has(result.trials[0].failure, "diverged"));
  CHECK_EQ(result.trials[1].failure, "its score is nan");
  const Trial& winner = result.trials.at(result.winner_id.value());
  CHECK_EQ(winner.architecture, result.winner);
  CHECK_EQ(winner.scores.size(), 8);
}

TEST_CASE("a search ends on the caller's own exception, or when every candidate fails") {
  CHECK_THROWS_AS(search({}, [](const Candidate&) -> double { throw std::out_of_range("mine"); }),
                  std::out_of_range);
  CHECK_THROWS_WITH(search({{"budget", 3}}, [](const Candidate&) { return NAN; }),
                    doctest::Contains("no candidate"));
  CHECK_REFUSED("gnn", search({{"space", "gnn=mlp"}}, [](const Candidate&) { return 0; }));
}

}  // namespace graft::engine
