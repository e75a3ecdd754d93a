// Attention with the architecture's bias terms and its scale's heads, without dropout.
#include <cmath>

#include "bench/suite/formula.hpp"
#include "bench/suite/placed_sample.hpp"

namespace graft::bench {
namespace {

class AttentionFormula {
 public:
  AttentionFormula(Arrays& arrays, const PlacedSample& placed, const ModelConfig& config)
      : placed_(placed),
        heads_(config.size.heads),
        head_width_(config.size.head_width),
        mask_hops_(config.visible_hops()),
        qkv_(placed.matrix(arrays, 3 * heads_ * head_width_)) {
    if (config.has_attention_term("se")) distance_table_ = &arrays.parameter(kDistanceRows * heads_);
    if (config.has_attention_term("pem")) {
      proximity_weights_ = &arrays.parameter(heads_ * kProximityTerms);
      edge_table_ = &arrays.parameter(placed.view().graphs.edge_codes.table_rows * heads_);
    }
  }

  std::vector<Operand*> inputs() const {
    std::vector<Operand*> all{&qkv_, distance_table_, proximity_weights_, edge_table_};
    std::erase(all, nullptr);
    return all;
  }
  Attention operation() const {
    const auto values = [](const Operand* table) { return Input{table ? table->values : nullptr}; };
    return {.graphs = placed_.view().graphs,
            .heads = heads_,
            .head_width = head_width_,
            .qkv = {qkv_.values},
            .bias = {placed_.view().pairs, values(distance_table_), values(proximity_weights_),
                     values(edge_table_), mask_hops_}};
  }
  AttentionGradients gradients(const float* given) const {
    const auto of = [](const Operand* table) { return table ? table->gradient : nullptr; };
    return {given, qkv_.gradient, of(distance_table_), of(proximity_weights_), of(edge_table_)};
  }

  void evaluate(int row, std::span<double> output) const {
    const HostNode query = placed_.node(row);
    const std::vector<int> hops = query.distances();
    const std::vector<double> proximities = query.proximities();
    for (int head = 0; head < heads_; ++head) {
      const auto part = [&](int node, int which) {
        return (((query.graph.first_node + node) * 3 + which) * heads_ + head) * head_width_;
      };
      const std::vector<double> bias = bias_of(query, head, hops, proximities);
      const std::span<double> sums = output.subspan(head * head_width_, head_width_);
      double total = 0;
      for (int key = 0; key < query.graph.nodes; ++key) {
        if (hops[key] > mask_hops_) continue;
        double product = 0;
        for (int i = 0; i < head_width_; ++i)
          product += qkv_[part(query.number, 0) + i] * qkv_[part(key, 1) + i];
        const double weight = std::exp(product / std::sqrt(head_width_) + bias[key]);
        total += weight;
        for (int i = 0; i < head_width_; ++i) sums[i] += weight * qkv_[part(key, 2) + i];
      }
      for (double& sum : sums) sum /= total;
    }
  }

 private:
  std::vector<double> bias_of(const HostNode& query, int head, const std::vector<int>& hops,
                              const std::vector<double>& proximities) const {
    const int nodes = query.graph.nodes;
    std::vector<double> bias(nodes);
    for (int key = 0; distance_table_ && key < nodes; ++key) {
      const int row = hops[key] == kUnreachable ? kDistanceRows - 1 : std::min(hops[key], kLastDistanceRow);
      bias[key] = (*distance_table_)[row * heads_ + head];
    }
    if (!proximity_weights_) return bias;
    bias[query.number] += (*proximity_weights_)[head * kProximityTerms];
    for (int power = 0; power < kProximityPowers; ++power) {
      const double weight = (*proximity_weights_)[head * kProximityTerms + 1 + power];
      for (int key = 0; key < nodes; ++key) bias[key] += weight * proximities[power * nodes + key];
    }
    const std::span<const int32_t> sources = query.graph.incoming.row(query.number);
    for (int place = 0; place < std::ssize(sources); ++place)
      for (const int row : query.edge_rows(place))
        bias[sources[place]] += (*edge_table_)[row * heads_ + head];
    return bias;
  }

  const PlacedSample& placed_;
  int heads_, head_width_, mask_hops_;
  Operand& qkv_;
  Operand *distance_table_ = nullptr, *proximity_weights_ = nullptr, *edge_table_ = nullptr;
};

void run(Backend& backend, const Sample& sample, const ModelConfig& config, Precision precision,
         const Measure& measure) {
  const int heads = config.size.heads, width = heads * config.size.head_width;
  const PlacedSample placed(
      backend, sample, config.architecture,
      {.width = 3 * width, .heads = heads, .head_width = config.size.head_width, .precision = precision});
  Arrays arrays(backend);
  const AttentionFormula attention(arrays, placed, config);
  Operand& output = placed.matrix(arrays, width);
  Attention op = attention.operation();
  op.output = {output.values};
  op.saved_log_sum = arrays.zeros(int64_t{op.graphs.nodes.capacity} * heads);
  op.precision = precision;
  const AttentionGradients gradients = attention.gradients(output.gradient);

  const auto pairs = static_cast<double>(sample.pairs);
  const auto visible = static_cast<double>(sample.pairs_within(op.bias.mask_hops));
  const double product = 2 * visible * width, matrix = sizeof(float) * static_cast<double>(output.size);
  const double encodings = (op.bias.pairs.distance ? pairs : 0) +
                           (op.bias.pairs.proximity ? visible * kProximityPowers * sizeof(float) : 0);
  const Cost forward{4 * matrix + encodings, 2 * product}, backward{8 * matrix + encodings, 5 * product};
  Formula formula{arrays,
                  attention.inputs(),
                  output,
                  width,
                  rows_to_check(placed.nodes(), forward.flops / placed.nodes(), placed.node_of_largest()),
                  std::bind_front(&AttentionFormula::evaluate, &attention)};
  const auto output_error = std::bind_front(&Formula::output_error, &formula);
  const auto gradient_error = std::bind_front(&Formula::gradient_error, &formula);
  const Precision ours = config.size.head_width == kHalfHeadWidth ? precision : Precision::fp32;
  measure({"forward", kOurs, forward, [&] { backend.attend(op); }, output_error, ours});
  measure(
      {"backward", kOurs, backward, [&] { backend.attend_backward(op, gradients); }, gradient_error, ours});

  Baselines* baselines = backend.baselines();
  if (!baselines) return;
  const std::unique_ptr<PaddedAttention> padded = baselines->padded_attention(op, gradients);
  const auto with_copies = [&](const Work& pass) -> Work {
    return [&] {
      padded->pad();
      pass();
      padded->unpad();
    };
  };
  formula.inputs.resize(1);  // it leaves the bias's gradient unreduced
  measure({"forward", "cublas", forward, [&] { padded->forward(); },
           [&](const Work& pass) { return output_error(with_copies(pass)); }, precision});
  measure({"backward", "cublas", backward, [&] { padded->backward(); },
           [&](const Work& pass) {
             const double error = gradient_error(with_copies(pass));
             padded->pad();
             return error;
           },
           precision});
}

}  // namespace

Case attention_case(const Sample& sample, const Setting& setting) {
  const ModelConfig config{setting.architecture, size_of(setting.architecture.scale())};
  return {"attention",
          &sample,
          {{"heads", config.size.heads}, {"head_width", config.size.head_width}},
          {"forward", "backward"},
          [&sample, config, setting](Backend& backend, const Measure& measure) {
            run(backend, sample, config, setting.precision, measure);
          }};
}

}  // namespace graft::bench
