// One of GROVER's two views, whose rows are atoms or directed bonds, from its features to a vector a graph.
#pragma once

#include "engine/backbones/message_network.hpp"
#include "engine/backbones/parts.hpp"
#include "engine/backbones/token_merger.hpp"

namespace graft {

// Xavier-normal weights and, unless it has none, a bias of zeros.
Dense grover_dense(Planner& planner, DenseSpec spec);

class GroverView {
 public:
  GroverView(Planner& atoms, bool of_bonds);

  const std::string& name() const { return name_; }

  void reset(Backend& backend) const { merger_.reset(backend); }
  Input forward(const Pass& atoms);
  // Spoils `given`.
  void backward(const Pass& pass, float* given) const;

 private:
  // The queries, the keys or the values: a token from each network, and their shared projection.
  struct Tokens {
    std::vector<MessageNetwork> networks;
    Buffer<float> stacked;
    Dense projection;
    Buffer<float> gradient;
  };

  std::vector<Tokens> plan_tokens();
  Input features(const Pass& atoms) const;
  Input attend(const Pass& atoms, const Pass& rows, Input first);
  Input read_out(const Pass& atoms, Input attended);
  void attend_backward(const Pass& pass) const;

  bool of_bonds_;
  std::string name_;
  int width_, depth_, feature_width_;
  RowSpace rows_, token_rows_;
  Dense input_;
  std::vector<Tokens> tokens_;
  TokenMerger merger_;
  Dense widening_, narrowing_;
  LoneDropout input_dropout_, outer_dropout_, atom_dropout_, pooled_dropout_;
  DropoutSite attention_dropout_;
  Buffer<int32_t> counts_;
  Buffer<float> features_, mixed_, saved_shares_, sums_, joined_, pooled_;
  struct {
    Buffer<float> atoms, hidden, joined, rows, first, tokens;
  } gradients_;
  RowAttention attention_;
  Messages to_atoms_;
  Pooling pooling_;
};

}  // namespace graft
