// The values that each gene may take in a search, and their text form: scale=mini,gnn=gcn/gin
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "engine/architecture.hpp"

namespace graft {

class SearchSpace {
 public:
  static SearchSpace paper();
  static SearchSpace extended();

  // Throws InputError if that leaves the gene without a value.
  SearchSpace without(Gene gene, int value) const;
  SearchSpace with_only(Gene gene, int value) const;
  // A gene that the text names takes exactly the values listed there, whether this space has them or not;
  // the other genes keep theirs. Ignores letter case and blanks. Throws InputError.
  SearchSpace restricted_by(std::string_view text) const;

  // Ascending, and never empty.
  const std::vector<int>& values(Gene gene) const { return values_[static_cast<int>(gene)]; }

  // `combine` has no effect with gnn=none: of those codes, the one with the first allowed `combine` stands
  // for the model.
  Architecture canonical(Architecture architecture) const;
  // The canonical code of every distinct model, ascending.
  std::vector<Architecture> models() const;

  bool operator==(const SearchSpace&) const = default;

 private:
  SearchSpace() = default;

  std::array<std::vector<int>, kGenes> values_;
};

// Names every gene, so that any space restricted by the result equals `space`.
std::string to_string(const SearchSpace& space);

// Macro varies only topology and combine, and micro only the other genes.
enum class Ablation { none, macro, micro };
std::vector<Gene> fixed_genes(Ablation ablation);

struct SpaceRequest {
  SearchSpace space;
  Ablation ablation = Ablation::none;
  bool names_scale = false;
};

// From the paper's space. Beside what restricted_by() takes, the items may be "extended" and an ablation's
// name.
SpaceRequest parse_space(std::string_view text);
std::string to_string(const SpaceRequest& request);

}  // namespace graft
