// What a layer is built from: it names its parameters and asks for its buffers here.
#pragma once

#include <map>
#include <string>

#include "engine/batch.hpp"
#include "engine/parameters.hpp"
#include "engine/random_sites.hpp"

namespace graft {

// The passes that a model must have room for.
struct PassLimits {
  BatchLimits batch;
  int replicas = 1;
  bool backward = false;
};

struct DropoutSite {
  float rate = 0;
  uint32_t site = 0;
};

class Planner {
 public:
  Planner(const ModelConfig& config, const DropoutRates& dropout, const PassLimits& limits,
          ParameterLayout& parameters, MemoryPlan& memory)
      : config(config), dropout(dropout), limits(limits), parameters(parameters), memory_(memory) {}

  const ModelConfig& config;
  const DropoutRates& dropout;
  const PassLimits& limits;
  ParameterLayout& parameters;

  int64_t node_matrix(int width) const { return int64_t{limits.batch.nodes} * width; }

  // A layer's result. Backward needs each one kept; without it, the results of one role share a buffer.
  Buffer<float> result(const std::string& role, int64_t size) {
    return limits.backward ? memory_.add<float>(size, limits.replicas) : shared(role, size, limits.replicas);
  }

  // These two are null where there is no backward. The gradients of one role share a buffer.
  template <typename T = float>
  Buffer<T> saved(int64_t size) {
    return limits.backward ? memory_.add<T>(size) : Buffer<T>();
  }
  Buffer<float> gradient(const std::string& role, int64_t size) {
    return limits.backward ? shared(role, size, 1) : Buffer<float>();
  }

  DropoutSite dropout_site(double rate) { return {static_cast<float>(rate), next_site_++}; }

 private:
  Buffer<float> shared(const std::string& role, int64_t size, int replicas) {
    const auto [entry, added] = shared_.try_emplace({role, size});
    if (added) entry->second = memory_.add<float>(size, replicas);
    return entry->second;
  }

  MemoryPlan& memory_;
  std::map<std::pair<std::string, int64_t>, Buffer<float>> shared_;
  uint32_t next_site_ = kFirstDropoutSite;
};

}  // namespace graft
