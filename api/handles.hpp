// What the public classes hold. Within graft::engine a bare name is the public one, and graft:: the engine's.
#pragma once

#include "engine/checkpoint.hpp"
#include "graft/model.hpp"

namespace graft::engine {

struct Dataset::State {
  std::shared_ptr<const graft::Dataset> data;
  MoleculeFeatures features = MoleculeFeatures::ogb;
  std::optional<graft::Split> split;
};

struct Model::State : Checkpoint {};

struct Access {
  static const auto& state(const Dataset& dataset) { return *dataset.state_; }
  static const Checkpoint& checkpoint(const Model& model) { return *model.state_; }
  static Model model(Checkpoint checkpoint) {
    return Model(std::make_shared<const Model::State>(Model::State{std::move(checkpoint)}));
  }
};

// Throws InputError unless a code means in this data what it meant in the model's.
void check_coding(const graft::Dataset& dataset, const Checkpoint& checkpoint);

}  // namespace graft::engine
