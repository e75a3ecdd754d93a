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

  // Throws InputError if that leaves the gene without a value.
  SearchSpace without(Gene gene, int value) const;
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
  int model_count() const { return static_cast<int>(models().size()); }

  bool operator==(const SearchSpace&) const = default;

 private:
  SearchSpace() = default;

  std::array<std::vector<int>, kGenes> values_;
};

// Whether a text for `restricted_by` lists values for the gene. Throws InputError as that does.
bool names_gene(std::string_view text, Gene gene);

// Names every gene, so that any space restricted by the result equals `space`.
std::string to_string(const SearchSpace& space);

}  // namespace graft
