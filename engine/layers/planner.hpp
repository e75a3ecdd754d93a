// What a layer is built from: it names its parameters and asks for its buffers here. A copy adds to the
// same plan, and may be given other limits.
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
  bool layerwise = false;  // a layer's own backward, straight after its forward
  bool whitens = false;    // and on its whitened input
  bool probes = false;     // many passes of a step share its dropout
  bool resumes = false;    // passes start at a later stage
};

struct DropoutSite {
  float rate = 0;
  uint32_t site = 0;
  Buffer<uint8_t> drawn;  // optional
  int width = 0;          // of the matrix that it is drawn for
};

class Planner {
 public:
  Planner(const ModelConfig& config, const DropoutRates& dropout, const PassLimits& limits,
          ParameterLayout& parameters, MemoryPlan& memory)
      : config(config), dropout(dropout), limits(limits), parameters(parameters), memory_(memory) {}

  const ModelConfig& config;
  const DropoutRates& dropout;
  PassLimits limits;
  ParameterLayout& parameters;

  int64_t node_matrix(int width) const { return int64_t{limits.batch.nodes} * width; }

  // A layer's result. Backward needs each one kept; without it, the results of one role share a buffer.
  Buffer<float> result(const std::string& role, int64_t size) {
    return limits.backward ? memory_.add<float>(size, limits.replicas) : shared(role, size, limits.replicas);
  }

  // One that backward does not read.
  Buffer<float> passing(const std::string& role, int64_t size) { return shared(role, size, limits.replicas); }

  // These two are null where there is no backward. The gradients of one role share a buffer.
  template <typename T = float>
  Buffer<T> saved(int64_t size) {
    return limits.backward ? memory_.add<T>(size) : Buffer<T>();
  }
  Buffer<float> gradient(const std::string& role, int64_t size, int copies = 1) {
    return limits.backward ? shared(role, size, copies) : Buffer<float>();
  }

  // The same two, for what a layerwise pass needs as well. There, nothing is kept past its layer.
  Buffer<float> saved_in_layer(const std::string& role, int64_t size) {
    return limits.layerwise ? shared("saved " + role, size, 1) : saved(size);
  }
  Buffer<float> gradient_in_layer(const std::string& role, int64_t size) {
    return limits.layerwise ? single(role, size) : gradient(role, size);
  }
  template <typename T>
  Buffer<T> own(int64_t size) {
    return memory_.add<T>(size);
  }
  // One for all replicas, and all layers of a role.
  Buffer<float> single(const std::string& role, int64_t size) { return shared("single " + role, size, 1); }

  // With the width of a matrix of nodes, the site joins those that are drawn once a step.
  DropoutSite dropout_site(double rate, int width = 0) {
    const DropoutSite site{static_cast<float>(rate), state_->next_site++};
    if (!limits.probes || rate == 0 || width == 0) return site;
    const auto drawn = memory_.add<uint8_t>(DropoutDraws::bytes(limits.batch.nodes, width));
    return state_->drawn_sites.emplace_back(DropoutSite{site.rate, site.site, drawn, width});
  }
  const std::vector<DropoutSite>& drawn_sites() const { return state_->drawn_sites; }
  uint32_t jitter_site() { return state_->next_jitter_site++; }

 private:
  Buffer<float> shared(const std::string& role, int64_t size, int replicas) {
    const auto [entry, added] = state_->shared.try_emplace({role, size, replicas});
    if (added) entry->second = memory_.add<float>(size, replicas);
    return entry->second;
  }

  MemoryPlan& memory_;
  struct State {
    std::map<std::tuple<std::string, int64_t, int>, Buffer<float>> shared;
    uint32_t next_site = kFirstDropoutSite, next_jitter_site = kFirstJitterSite;
    std::vector<DropoutSite> drawn_sites;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace graft
