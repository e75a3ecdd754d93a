// An architecture as six genes, and its text form:
// topology=jk,combine=alternate,gnn=gin,pe=le+dc,attn=pem+se,scale=mini
#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

namespace graft {

enum class Gene { topology, combine, gnn, pe, attn, scale };
inline constexpr int kGenes = 6;
inline constexpr std::array<Gene, kGenes> kAllGenes{Gene::topology, Gene::combine, Gene::gnn,
                                                    Gene::pe,       Gene::attn,    Gene::scale};

// In the order of the genes' values.
enum class Topology { vanilla, jk, residual, gcnii };
enum class Combine { before, alternate, parallel };
enum class Gnn { gcn, sage, gat, gatv2, gin, none, gine };
enum class Scale { mini, small, middle, large };

std::string_view gene_name(Gene gene);
// The paper's values in its order, then those of the extended space.
std::span<const std::string_view> gene_values(Gene gene);
int paper_value_count(Gene gene);

// Both ignore letter case and blanks, and throw an InputError that lists the choices. The members of a
// value such as le+dc may come in any order.
Gene parse_gene(std::string_view name);
int parse_gene_value(Gene gene, std::string_view value);

struct Architecture {
  std::array<int, kGenes> genes{0, 1, 4, 3, 4, 0};  // vanilla, alternate, gin, dc, pem+se, mini

  int& operator[](Gene gene) { return genes[static_cast<int>(gene)]; }
  int operator[](Gene gene) const { return genes[static_cast<int>(gene)]; }
  auto operator<=>(const Architecture&) const = default;

  Topology topology() const { return static_cast<Topology>((*this)[Gene::topology]); }
  Combine combine() const { return static_cast<Combine>((*this)[Gene::combine]); }
  Gnn gnn() const { return static_cast<Gnn>((*this)[Gene::gnn]); }
  Scale scale() const { return static_cast<Scale>((*this)[Gene::scale]); }
  bool has(Gene gene, std::string_view member) const;  // has(Gene::pe, "le")
};

// Genes that the text leaves out are those of `architecture`. Throws InputError.
Architecture parse_architecture(std::string_view text, Architecture architecture = {});
std::string to_string(const Architecture& architecture);

}  // namespace graft
