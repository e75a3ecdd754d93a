#include "engine/layers/input.hpp"

#include <numeric>

namespace graft {
namespace {

// The projection of sparse features leaves its bias to the norm.
EpilogueSpec norm_of(const FeatureSchema& schema) {
  if (!schema.sparse) return {.norm = "input_norm"};
  return {.bias = "node_dense.bias", .bias_start = Start::linear(schema.node_dense), .norm = "input_norm"};
}

}  // namespace

InputLayer::InputLayer(Planner& planner)
    : width_(planner.config.size.width),
      real_columns_(planner.config.schema.node_dense),
      feature_dropout_{static_cast<float>(planner.dropout.features), kFeatureDropoutSite},
      result_(planner.result("input", planner.node_matrix(width_))),
      norm_(planner, planner.limits.batch.nodes, width_, norm_of(planner.config.schema)) {
  const ModelConfig& config = planner.config;
  const auto add_table = [&](const char* name, int rows) {
    const Parameter table = planner.parameters.add(name, {rows, width_}, Start::embedding());
    if (!table_) table_ = table;
  };
  const std::vector<int>& vocab = config.schema.node_vocab;
  if (!vocab.empty()) add_table("node_codes.weight", std::reduce(vocab.begin(), vocab.end()));
  if (config.has_degrees()) {
    add_table("in_degree.weight", kDegreeRows);
    add_table("out_degree.weight", kDegreeRows);
  }

  const auto project = [&](const char* name, Input BatchView::* features, int columns) {
    projections_.push_back({features, Dense(planner, {.name = name,
                                                      .inputs = columns,
                                                      .outputs = width_,
                                                      .result = result_,
                                                      .adds_to_result = true,
                                                      .bias = features == &BatchView::dense,
                                                      .jitters = false})});
  };
  const EncodingChoice encodings = encodings_of(config.architecture);
  if (const int columns = config.schema.node_dense; config.schema.sparse) {
    sparse_table_ =
        planner.parameters.add_transposed("node_dense.weight", width_, columns, Start::linear(columns));
  } else if (columns > 0) {
    project("node_dense", &BatchView::dense, columns);
    if (feature_dropout_.rate > 0)
      dropped_features_ = planner.result("features", planner.node_matrix(columns));
  }
  if (encodings.laplacian) project("le", &BatchView::laplacian, kLaplacianColumns);
  if (encodings.svd) project("svd", &BatchView::svd, kSvdColumns);
  if (encodings.random_walk) project("rwse", &BatchView::random_walk, kWalkSteps);
  planner.parameters.mark_layerwise({0});
  site_.emplace(planner, width_, Parameter{0});
}

// All replicas draw alike, and so share the result.
Input InputLayer::after_dropout(const Pass& pass, Input dense) const {
  const Dropout dropout = pass.dropout(feature_dropout_);
  if (dropout.rate == 0) return dense;
  pass.backend.finish(
      {pass.nodes(), 1, real_columns_, dense, {.dropout = dropout}, {dropped_features_.data()}});
  return {dropped_features_.data()};
}

Embedding InputLayer::embedding(const Pass& pass) const {
  return {pass.nodes(),          pass.replicas,       width_,
          pass.batch.node_codes, pass.weight(table_), result_.replicas()};
}

SparseProjection InputLayer::sparse_projection(const Pass& pass) const {
  return {pass.nodes(),
          pass.replicas,
          width_,
          pass.batch.sparse,
          pass.weight(sparse_table_),
          result_.replicas(),
          pass.dropout(feature_dropout_)};
}

Input InputLayer::forward(const Pass& pass) {
  pass.backend.embed(embedding(pass));
  if (sparse_table_) pass.backend.project_sparse(sparse_projection(pass));
  for (auto& [features, dense] : projections_) {
    const Input values = pass.batch.*features;
    dense.forward(pass, features == &BatchView::dense ? after_dropout(pass, values) : values);
  }
  norm_.forward(pass, result_.replicas());
  if (const float* estimate = site_->visit(pass, result_.replicas())) backward(pass, estimate);
  return result_.replicas();
}

void InputLayer::backward(const Pass& pass, const float* given) const {
  const float* sum_gradient = norm_.backward(pass, given);
  for (const Projection& projection : projections_) projection.dense.backward(pass, sum_gradient);
  if (sparse_table_)
    pass.backend.project_sparse_backward(sparse_projection(pass), sum_gradient, pass.gradient(sparse_table_));
  if (table_) pass.backend.embed_backward(embedding(pass), sum_gradient, pass.gradient(table_));
}

}  // namespace graft
