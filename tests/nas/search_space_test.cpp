#include "nas/search_space.hpp"

#include <doctest/doctest.h>

#include <set>

#include "data/input_error.hpp"

namespace graft {
namespace {

SearchSpace restricted(std::string_view text) { return SearchSpace::paper().restricted_by(text); }

SearchSpace without_large() {
  return SearchSpace::paper().without(Gene::scale, static_cast<int>(Scale::large));
}

TEST_CASE("codes that differ only in combine are one model when there is no GNN") {
  const auto models = SearchSpace::paper().models();
  CHECK(models.size() == 16384);
  CHECK(std::set(models.begin(), models.end()).size() == 16384);
  CHECK(without_large().models().size() == 12288);
  CHECK(restricted("gnn=none").models().size() == 4 * 8 * 8 * 4);

  const SearchSpace space = restricted("combine=alternate/parallel");
  CHECK(space.canonical(parse_architecture("gnn=none,combine=parallel")).combine() == Combine::alternate);
  CHECK(space.canonical(parse_architecture("gnn=gat,combine=parallel")).combine() == Combine::parallel);
}

TEST_CASE("a text sets the values of the genes that it names") {
  const SearchSpace space = restricted(" Scale = MINI , gnn = gine / gcn/gcn , pe=RWSE + le,");
  CHECK(space.values(Gene::scale) == std::vector{0});
  CHECK(space.values(Gene::gnn) == std::vector{0, 6});
  CHECK(space.values(Gene::pe) == std::vector{9});
  CHECK(space.values(Gene::topology) == std::vector{0, 1, 2, 3});
  CHECK(restricted(" ") == SearchSpace::paper());
}

TEST_CASE("the words extended, macro and micro stand among the genes") {
  CHECK(parse_space("Extended").space.models().size() == 4 * (3 * 6 + 1) * 16 * 8 * 4);
  const SpaceRequest request = parse_space("scale=mini, MACRO ,extended");
  CHECK(request.ablation == Ablation::macro);
  CHECK(request.space == SearchSpace::extended().restricted_by("scale=mini"));
  CHECK(parse_space(to_string(request)).space == request.space);
  CHECK(parse_space(to_string(request)).ablation == Ablation::macro);
  CHECK_THROWS_AS(parse_space("macro,micro"), InputError);
  CHECK_THROWS_AS(parse_space("makro"), InputError);
}

TEST_CASE("a removed value comes back only if the text lists it") {
  CHECK(without_large().restricted_by("gnn=gin").values(Gene::scale) == std::vector{0, 1, 2});
  CHECK(without_large().restricted_by("scale=large/mini").values(Gene::scale) == std::vector{0, 3});
  CHECK(parse_space("gnn=gin, SCALE=mini").names_scale);
  CHECK(!parse_space("gnn=gin").names_scale);
  CHECK_THROWS_AS(restricted("scale=mini").without(Gene::scale, 0), InputError);
}

TEST_CASE("a space's text parses back") {
  for (const SearchSpace& space :
       {SearchSpace::paper(), without_large(), restricted("gnn=gine,pe=rwse/none")}) {
    CHECK(restricted("topology=jk,scale=large").restricted_by(to_string(space)) == space);
  }
}

TEST_CASE("a faulty text is refused with its cause") {
  const std::pair<const char*, const char*> faults[]{{"size=mini", "no gene \"size\""},
                                                     {"gnn=gcn/gcnn", "no value \"gcnn\""},
                                                     {"gnn=", "no value \"\""},
                                                     {"gnn=gcn,gin", "gene=value/value"},
                                                     {"gnn=gcn scale=mini", "gene=value/value"},
                                                     {"gnn=gcn,GNN=gin", "given twice"}};
  for (const auto& fault : faults) {
    CHECK_THROWS_WITH_AS(restricted(fault.first), doctest::Contains(fault.second), InputError);
  }
}

}  // namespace
}  // namespace graft
