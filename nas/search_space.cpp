#include "nas/search_space.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <map>
#include <numeric>
#include <set>

#include "data/input_error.hpp"

namespace graft {
namespace {

std::vector<std::string> split_at(std::string_view text, char separator) {
  std::vector<std::string> parts;
  boost::split(parts, text, [=](char c) { return c == separator; });
  for (std::string& part : parts) boost::trim(part);
  return parts;
}

std::map<Gene, std::set<int>> parse_listed_values(std::string_view text) {
  std::map<Gene, std::set<int>> listed;
  for (const std::string& item : split_at(text, ',')) {
    if (item.empty()) continue;
    const auto sides = split_at(item, '=');
    if (sides.size() != 2) {
      throw InputError(
          fmt::format("\"{}\" is not of the form gene=value/value, as in scale=mini,gnn=gcn/gin, nor macro, "
                      "micro or extended",
                      item));
    }
    const Gene gene = parse_gene(sides[0]);
    if (listed.contains(gene)) {
      throw InputError(
          fmt::format("the gene {} is given twice; list its values once, with / between", gene_name(gene)));
    }
    for (const std::string& value : split_at(sides[1], '/')) {
      listed[gene].insert(parse_gene_value(gene, value));
    }
  }
  return listed;
}

}  // namespace

SearchSpace SearchSpace::paper() {
  SearchSpace space;
  for (const Gene gene : kAllGenes) {
    auto& values = space.values_[static_cast<int>(gene)];
    values.resize(paper_value_count(gene));
    std::iota(values.begin(), values.end(), 0);
  }
  return space;
}

SearchSpace SearchSpace::extended() {
  SearchSpace space = paper();
  for (const Gene gene : kAllGenes) {
    for (int value = paper_value_count(gene); value < std::ssize(gene_values(gene)); ++value)
      space.values_[static_cast<int>(gene)].push_back(value);
  }
  return space;
}

SearchSpace SearchSpace::with_only(Gene gene, int value) const {
  SearchSpace space = *this;
  space.values_[static_cast<int>(gene)] = {value};
  return space;
}

SearchSpace SearchSpace::without(Gene gene, int value) const {
  SearchSpace space = *this;
  std::erase(space.values_[static_cast<int>(gene)], value);
  if (space.values(gene).empty()) {
    throw InputError(fmt::format("without {}, the gene {} has no value left; allow it another",
                                 gene_values(gene)[value], gene_name(gene)));
  }
  return space;
}

SearchSpace SearchSpace::restricted_by(std::string_view text) const {
  SearchSpace space = *this;
  for (const auto& [gene, values] : parse_listed_values(text)) {
    space.values_[static_cast<int>(gene)].assign(values.begin(), values.end());
  }
  return space;
}

Architecture SearchSpace::canonical(Architecture architecture) const {
  if (architecture.gnn() == Gnn::none) architecture[Gene::combine] = values(Gene::combine).front();
  return architecture;
}

std::vector<Architecture> SearchSpace::models() const {
  std::vector<Architecture> codes(1);
  for (const Gene gene : kAllGenes) {
    std::vector<Architecture> extended;
    extended.reserve(codes.size() * values(gene).size());
    for (Architecture code : codes) {
      for (const int value : values(gene)) {
        code[gene] = value;
        extended.push_back(code);
      }
    }
    codes = std::move(extended);
  }
  std::erase_if(codes, [&](const Architecture& code) { return code != canonical(code); });
  return codes;
}

std::string to_string(const SearchSpace& space) {
  std::vector<std::string> items;
  for (const Gene gene : kAllGenes) {
    std::vector<std::string_view> names;
    for (const int value : space.values(gene)) names.push_back(gene_values(gene)[value]);
    items.push_back(fmt::format("{}={}", gene_name(gene), fmt::join(names, "/")));
  }
  return fmt::format("{}", fmt::join(items, ","));
}

std::vector<Gene> fixed_genes(Ablation ablation) {
  if (ablation == Ablation::macro) return {Gene::gnn, Gene::pe, Gene::attn, Gene::scale};
  if (ablation == Ablation::micro) return {Gene::topology, Gene::combine};
  return {};
}

SpaceRequest parse_space(std::string_view text) {
  std::vector<std::string> items = split_at(text, ',');
  const auto take = [&](const char* word) {
    return std::erase_if(items, [&](const std::string& item) { return boost::iequals(item, word); }) > 0;
  };
  const bool macro = take("macro"), micro = take("micro"), extended = take("extended");
  if (macro && micro)
    throw InputError("a space is macro or micro, not both; with neither, all the genes vary");
  const std::string genes = fmt::format("{}", fmt::join(items, ","));
  return {(extended ? SearchSpace::extended() : SearchSpace::paper()).restricted_by(genes),
          macro   ? Ablation::macro
          : micro ? Ablation::micro
                  : Ablation::none,
          parse_listed_values(genes).contains(Gene::scale)};
}

std::string to_string(const SpaceRequest& request) {
  constexpr const char* kPrefixes[]{"", "macro,", "micro,"};
  return kPrefixes[static_cast<int>(request.ablation)] + to_string(request.space);
}

}  // namespace graft
