#include "engine/architecture.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <set>
#include <vector>

#include "data/input_error.hpp"

namespace graft {
namespace {

constexpr std::array<std::string_view, kGenes> kNames{"topology", "combine", "gnn", "pe", "attn", "scale"};
constexpr std::array<int, kGenes> kPaperCounts{4, 3, 6, 8, 8, 4};

constexpr std::string_view kTopologies[]{"vanilla", "jk", "residual", "gcnii"};
constexpr std::string_view kCombinations[]{"before", "alternate", "parallel"};
constexpr std::string_view kGnns[]{"gcn", "sage", "gat", "gatv2", "gin", "none", "gine"};
constexpr std::string_view kEncodings[]{
    "none", "le",      "svd",      "dc",      "le+svd",      "le+dc",      "svd+dc",      "le+svd+dc",
    "rwse", "le+rwse", "svd+rwse", "dc+rwse", "le+svd+rwse", "le+dc+rwse", "svd+dc+rwse", "le+svd+dc+rwse"};
constexpr std::string_view kAttentionTerms[]{"none",   "pem",      "se",      "mask",
                                             "pem+se", "pem+mask", "se+mask", "pem+se+mask"};
constexpr std::string_view kScales[]{"mini", "small", "middle", "large"};

// Trimmed and in lower case; empty pieces are left out.
std::vector<std::string> pieces(std::string_view text, char separator) {
  std::vector<std::string> parts;
  boost::split(parts, boost::to_lower_copy(std::string(text)), [=](char c) { return c == separator; });
  for (std::string& part : parts) boost::trim(part);
  std::erase(parts, "");
  return parts;
}

std::set<std::string> members(std::string_view value) {
  const auto parts = pieces(value, '+');
  return {parts.begin(), parts.end()};
}

}  // namespace

std::string_view gene_name(Gene gene) { return kNames[static_cast<int>(gene)]; }

std::span<const std::string_view> gene_values(Gene gene) {
  static constexpr std::array<std::span<const std::string_view>, kGenes> kValues{
      kTopologies, kCombinations, kGnns, kEncodings, kAttentionTerms, kScales};
  return kValues[static_cast<int>(gene)];
}

int paper_value_count(Gene gene) { return kPaperCounts[static_cast<int>(gene)]; }

Gene parse_gene(std::string_view name) {
  const std::string trimmed = boost::trim_copy(std::string(name));
  for (const Gene gene : kAllGenes) {
    if (boost::iequals(trimmed, gene_name(gene))) return gene;
  }
  throw InputError(fmt::format("no gene \"{}\"; the genes are {}", trimmed, fmt::join(kNames, ", ")));
}

int parse_gene_value(Gene gene, std::string_view value) {
  const auto values = gene_values(gene);
  auto wanted = members(value);
  if (wanted.size() > 1) wanted.erase("none");
  const auto found = std::ranges::find(values, wanted, members);
  if (found == values.end()) {
    throw InputError(fmt::format("the gene {} has no value \"{}\"; its values are {}", gene_name(gene), value,
                                 fmt::join(values, ", ")));
  }
  return static_cast<int>(found - values.begin());
}

bool Architecture::has(Gene gene, std::string_view member) const {
  return members(gene_values(gene)[(*this)[gene]]).contains(std::string(member));
}

Architecture parse_architecture(std::string_view text, Architecture architecture) {
  std::set<Gene> given;
  for (const std::string& item : pieces(text, ',')) {
    const size_t equals = item.find('=');
    if (equals == std::string::npos) {
      throw InputError(fmt::format("\"{}\" is not of the form gene=value, as in gnn=gat,pe=le+dc", item));
    }
    const Gene gene = parse_gene(item.substr(0, equals));
    if (!given.insert(gene).second)
      throw InputError(fmt::format("the gene {} is given twice", gene_name(gene)));
    architecture[gene] = parse_gene_value(gene, item.substr(equals + 1));
  }
  return architecture;
}

std::string to_string(const Architecture& architecture) {
  std::vector<std::string> items;
  items.reserve(kGenes);
  for (const Gene gene : kAllGenes) {
    items.push_back(fmt::format("{}={}", gene_name(gene), gene_values(gene)[architecture[gene]]));
  }
  return fmt::format("{}", fmt::join(items, ","));
}

}  // namespace graft
