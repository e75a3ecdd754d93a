#include "engine/backbones/grover_view.hpp"

#include "data/molecule_features.hpp"

namespace graft {
namespace {

constexpr int kNetworks = 3 * kRowTokens;

}  // namespace

Dense grover_dense(Planner& planner, DenseSpec spec) {
  spec.result = planner.result(spec.name, planner.node_matrix(spec.outputs));
  spec.start = Start::normal_glorot(spec.inputs, spec.outputs);
  if (spec.bias) spec.zero_bias = spec.name + ".bias";
  return {planner, spec};
}

GroverView::GroverView(Planner& atoms, bool of_bonds)
    : of_bonds_(of_bonds),
      name_(of_bonds ? "bond" : "atom"),
      width_(atoms.config.size.width),
      depth_(atoms.config.size.layers),
      feature_width_(kGroverAtomWidth + (of_bonds ? kGroverBondFlags : 0)),
      rows_(atoms, of_bonds, 1),
      token_rows_(atoms, of_bonds, kRowTokens),
      input_(grover_dense(rows_.planner(), {.name = name_ + ".input",
                                            .inputs = feature_width_,
                                            .outputs = width_,
                                            .bias = false,
                                            .activation = Activation::relu,
                                            .norm = name_ + ".input_norm"})),
      tokens_(plan_tokens()),
      merger_(rows_.planner(), name_),
      widening_(grover_dense(atoms, {.name = name_ + ".ffn1",
                                     .inputs = kGroverAtomWidth + width_,
                                     .outputs = atoms.config.size.ffn_width,
                                     .activation = Activation::relu,
                                     .dropout = atoms.dropout.ffn})),
      narrowing_(grover_dense(atoms, {.name = name_ + ".ffn2",
                                      .inputs = atoms.config.size.ffn_width,
                                      .outputs = width_,
                                      .norm = name_ + ".ffn_norm"})),
      input_dropout_(atoms, width_, atoms.dropout.gnn),
      outer_dropout_(atoms, width_, atoms.dropout.ffn),
      atom_dropout_(atoms, width_, atoms.dropout.ffn),
      pooled_dropout_(atoms, width_, atoms.dropout.ffn),
      attention_dropout_(atoms.dropout_site(atoms.dropout.attention)),
      counts_(atoms.own<int32_t>(int64_t{kNetworks} * DepthDraws{.depth = depth_}.steps())) {
  Planner &rows = rows_.planner(), &tokens = token_rows_.planner();
  if (of_bonds) features_ = rows.single("features", rows.node_matrix(feature_width_));
  mixed_ = tokens.result("mixed", tokens.node_matrix(width_));
  saved_shares_ = tokens.saved(tokens.node_matrix(kRowTokens * kRowTokens));
  sums_ = atoms.passing("atom sums", atoms.node_matrix(width_));
  joined_ = atoms.result("joined", atoms.node_matrix(kGroverAtomWidth + width_));
  pooled_ = atoms.result(name_ + " pooled", int64_t{atoms.limits.batch.graphs} * width_);
  gradients_ = {atoms.gradient("atoms", atoms.node_matrix(width_)),
                atoms.gradient("hidden", atoms.node_matrix(atoms.config.size.ffn_width)),
                atoms.gradient("joined", atoms.node_matrix(kGroverAtomWidth + width_)),
                rows.gradient("rows", rows.node_matrix(width_)),
                rows.gradient("first", rows.node_matrix(width_)),
                tokens.gradient("tokens", tokens.node_matrix(width_))};
}

std::vector<GroverView::Tokens> GroverView::plan_tokens() {
  Planner& planner = token_rows_.planner();
  const int64_t size = planner.node_matrix(width_);
  std::vector<Tokens> all;
  for (int number = 0; const std::string role : {"query", "key", "value"}) {
    std::vector<MessageNetwork> networks;
    while (networks.size() < kRowTokens)
      networks.emplace_back(rows_.planner(), name_ + ".messages." + std::to_string(number++),
                            of_bonds_ ? Route::bonds : Route::atoms);
    all.push_back({std::move(networks), planner.result("stacked", size),
                   grover_dense(planner, {.name = name_ + "." + role, .inputs = width_, .outputs = width_}),
                   planner.gradient("of " + role, size)});
  }
  return all;
}

Input GroverView::features(const Pass& atoms) const {
  if (!of_bonds_) return atoms.batch.dense;
  atoms.backend.describe_bonds({atoms.batch.graphs, atoms.batch.edges, kGroverAtomWidth, kGroverBondFlags,
                                atoms.batch.dense.data, features_.data()});
  return {features_.data()};
}

Input GroverView::attend(const Pass& atoms, const Pass& rows, Input first) {
  const DepthDraws draws{
      rows.nodes(),  depth_, of_bonds_ ? kNetworks : 0, kNetworks, {rows.seed, kDepthSite, rows.state},
      counts_.data()};
  rows.backend.draw_depths(draws);
  const Pass token_rows = token_rows_.enter(atoms);
  const int32_t* counts = draws.counts;
  for (Tokens& tokens : tokens_) {
    Output place = tokens.stacked.replicas();
    for (MessageNetwork& network : tokens.networks) {
      rows.backend.transfer({rows.nodes(), rows.replicas, width_, network.forward(rows, first, counts),
                             width_, place, kRowTokens * width_});
      counts += draws.steps();
      place.data += width_;
    }
    tokens.projection.forward(token_rows, tokens.stacked.replicas());
  }
  attention_ = {rows.nodes(),
                rows.replicas,
                width_ / kRowTokens,
                tokens_[0].projection.result(),
                tokens_[1].projection.result(),
                tokens_[2].projection.result(),
                rows.dropout(attention_dropout_),
                mixed_.replicas(),
                rows.saved(saved_shares_)};
  rows.backend.attend_within_rows(attention_);
  const Output merged = merger_.forward(rows, attention_.output);
  outer_dropout_.forward(rows, merged);
  return merged;
}

Input GroverView::read_out(const Pass& atoms, Input attended) {
  Backend& backend = atoms.backend;
  const int joined_width = kGroverAtomWidth + width_;
  const Output joined = joined_.replicas();
  to_atoms_ = {atoms.batch.graphs, atoms.nodes(),   attention_.rows,
               atoms.replicas,     width_,          of_bonds_ ? Route::bonds_to_atoms : Route::atoms,
               {attended},         sums_.replicas()};
  backend.pass_messages(to_atoms_);
  backend.transfer({atoms.nodes(),
                    atoms.replicas,
                    kGroverAtomWidth,
                    {atoms.batch.dense},
                    kGroverAtomWidth,
                    joined,
                    joined_width});
  backend.transfer({atoms.nodes(),
                    atoms.replicas,
                    width_,
                    {to_atoms_.sums},
                    width_,
                    {joined.data + kGroverAtomWidth, joined.stride},
                    joined_width});
  atom_dropout_.forward(atoms, narrowing_.forward(atoms, widening_.forward(atoms, joined)));
  pooling_ = {atoms.batch.graphs, atoms.replicas,      width_,
              Pool::mean,         narrowing_.result(), pooled_.replicas()};
  backend.pool(pooling_);
  pooled_dropout_.forward(over_graphs(atoms), pooling_.output);
  return pooling_.output;
}

Input GroverView::forward(const Pass& atoms) {
  const Pass rows = rows_.enter(atoms);
  input_dropout_.forward(rows, input_.forward(rows, features(atoms)));
  return read_out(atoms, attend(atoms, rows, input_.result()));
}

// From the gradient of the rows to that of the first state.
void GroverView::attend_backward(const Pass& pass) const {
  float *rows = gradients_.rows.data(), *first = gradients_.first.data(), *stacked = gradients_.tokens.data();
  outer_dropout_.backward(pass, rows);
  merger_.backward(pass, rows, stacked);
  pass.backend.attend_within_rows_backward(
      attention_,
      {stacked, tokens_[0].gradient.data(), tokens_[1].gradient.data(), tokens_[2].gradient.data()});
  pass.backend.zero(first, sizeof(float) * attention_.rows.capacity * width_);
  for (const Tokens& tokens : tokens_) {
    tokens.projection.backward(pass, tokens.gradient.data(), {.input = stacked});
    for (const float* place = stacked; const MessageNetwork& network : tokens.networks) {
      pass.backend.transfer({attention_.rows, 1, width_, {{place}}, kRowTokens * width_, {rows}, width_});
      network.backward(pass, rows, first);
      place += width_;
    }
  }
}

void GroverView::backward(const Pass& pass, float* given) const {
  float *atoms = gradients_.atoms.data(), *joined = gradients_.joined.data();
  pass.backend.defer_sums([&] {
    pooled_dropout_.backward(pass, given);
    pass.backend.pool_backward(pooling_, given, atoms);
    atom_dropout_.backward(pass, atoms);
    narrowing_.backward(pass, atoms, {.input = gradients_.hidden.data()});
    widening_.backward(pass, gradients_.hidden.data(), {.input = joined});
    pass.backend.transfer(
        {pass.nodes(), 1, width_, {{joined + kGroverAtomWidth}}, kGroverAtomWidth + width_, {atoms}, width_});
    pass.backend.pass_messages_backward(to_atoms_, {atoms, gradients_.rows.data()});
    attend_backward(pass);
    input_dropout_.backward(pass, gradients_.first.data());
    input_.backward(pass, gradients_.first.data());
  });
  merger_.backward_to_weights(pass);
}

}  // namespace graft
