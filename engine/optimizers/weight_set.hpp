// Some of a model's weights, chosen by name.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/parameters.hpp"
#include "kernels/backend.hpp"

namespace graft {

class WeightSet {
 public:
  struct Run {
    int64_t first = 0;
    int64_t size = 0;
    int stage = 0;
  };

  // Those that one of `active` names, or all if it is empty, less those that one of `frozen` names. A pattern
  // names a tensor if it matches whole parts of its name, with * for any text. The thirds of a qkv weight
  // are also query, key and value; head is both its layers, and input is all before the first block.
  // Throws InputError for a pattern that names nothing, or if no weight is left.
  WeightSet(const ParameterLayout& layout, std::span<const std::string> active,
            std::span<const std::string> frozen);

  WeightSet without_layerwise(const ParameterLayout& layout) const;

  // In order, each within one stage.
  const std::vector<Run>& runs() const { return runs_; }
  int64_t count() const;
  int64_t model_size() const { return model_size_; }
  bool is_whole() const { return count() == model_size_; }
  bool has_any(int64_t first, int64_t end) const;  // of the offsets from one up to the other
  int first_stage() const { return runs_.front().stage; }

  // Of a flat vector in the backend's memory. Can be recorded.
  void zero_others(Backend& backend, float* values) const;
  // 1 for these weights, and 0 for the others.
  void upload_mask(Backend& backend, float* mask) const;

 private:
  explicit WeightSet(int64_t model_size) : model_size_(model_size) {}
  void add(const Run& run);

  int64_t model_size_;
  std::vector<Run> runs_;
};

}  // namespace graft
