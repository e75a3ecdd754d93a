// Embedding, SparseProjection, Blend, Maximum and TopK.
#include <doctest/doctest.h>

#include <numeric>

#include "tests/kernels/rig/rig.hpp"

namespace graft::test {
namespace {

struct EmbeddingCase {
  int rows, width, columns, table_rows;
};

void embedding(Rig& rig, const EmbeddingCase& c) {
  const Extent& rows = rig.rows(c.rows);
  Array& table = rig.parameter("table", c.table_rows, c.width).only_if(c.columns > 0);
  Array& output = rig.output("output", rows, c.width);
  std::vector<int32_t> codes;
  const DeviceBuffer<int32_t> device_codes(rig.backend(), c.rows * c.columns);
  const Codes operand{c.columns > 0 ? device_codes.data() : nullptr, c.columns, c.table_rows};
  const Embedding op{rows.rows, rig.replicas(), c.width, operand, table, output};
  const float* output_gradient = rig.given_gradient(output);
  float* table_gradient = rig.parameter_gradient(table);

  // The last row of the table is far the most common, and may come twice in one row.
  const auto draw_codes = [&] {
    Random random(rows.count, Purpose::generated_data);
    codes.resize(rows.count * c.columns);
    for (int32_t& code : codes) code = random.below(3) == 0 ? c.table_rows - 1 : random.below(c.table_rows);
    device_codes.upload(codes);
  };
  const auto oracle = [&] {
    std::ranges::fill(output.values(), 0);
    for (int entry = 0; entry < std::ssize(codes); ++entry) {
      for (int i = 0; i < c.width; ++i) output(entry / c.columns, i) += table(codes[entry], i);
    }
  };
  rig.run({.workload = {.table_size = c.table_rows * c.width},
           .forward = [&] { rig.backend().embed(op); },
           .backward = [&] { rig.backend().embed_backward(op, output_gradient, table_gradient); },
           .oracle = oracle,
           .prepare = draw_codes});
}

struct SparseCase {
  int rows, width, columns;
  double density;
  float dropout = 0;
};

// Rows repeat and come in any order, as sampled nodes do. Stored row 0 is empty, and row 1 is full.
void sparse_projection(Rig& rig, const SparseCase& c) {
  constexpr int kStoredRows = 12;
  Random random(c.columns, Purpose::generated_data);
  std::vector<int32_t> offsets{0}, columns, spans;
  std::vector<float> values;
  for (int row = 0; row < kStoredRows; ++row) {
    for (int column = 0; row > 0 && column < c.columns; ++column) {
      if (row > 1 && random.uniform() >= c.density) continue;
      columns.push_back(column);
      values.push_back(static_cast<float>(random.normal()));
    }
    offsets.push_back(static_cast<int32_t>(columns.size()));
  }
  const Extent& rows = rig.rows(c.rows);
  Array& table = rig.parameter("table", c.columns, c.width);
  Array& output = rig.output("output", rows, c.width, true);
  const DeviceBuffer<int32_t> device_spans(rig.backend(), 2 * c.rows), device_columns(rig.backend(), columns);
  const DeviceBuffer<float> device_values(rig.backend(), values);
  const SparseRows input{device_spans.data(), device_columns.data(), device_values.data(), c.columns};
  const SparseProjection op{rows.rows,
                            rig.replicas(),
                            c.width,
                            input,
                            table,
                            output,
                            {c.dropout, c.dropout > 0 ? rig.random_site() : RandomSite{}}};
  const float* output_gradient = rig.given_gradient(output);
  float* table_gradient = rig.parameter_gradient(table);

  const auto pick_rows = [&] {
    spans.clear();
    for (int row = 0; row < rows.count; ++row) {
      const int stored = (5 * row + 1) % kStoredRows;
      spans.insert(spans.end(), {offsets[stored], offsets[stored + 1]});
    }
    device_spans.upload(spans);
  };
  const auto oracle = [&] {
    for (int row = 0; row < rows.count; ++row) {
      for (int entry = spans[2 * row]; entry < spans[2 * row + 1]; ++entry) {
        const double value = values[entry] * rig.dropout_factor(c.dropout, row, entry - spans[2 * row]);
        for (int i = 0; i < c.width; ++i) output(row, i) += value * table(columns[entry], i);
      }
    }
  };
  rig.run({.workload = {.table_size = c.columns * c.width},
           .forward = [&] { rig.backend().project_sparse(op); },
           .backward = [&] { rig.backend().project_sparse_backward(op, output_gradient, table_gradient); },
           .oracle = oracle,
           .prepare = pick_rows});
}

enum class Alias { none, first, second };

struct BlendCase {
  int rows, width;
  Alias output_is = Alias::none;
  bool with_second = true;
  float first_weight = 0.1F, second_weight = -0.9F;
};

void blend(Rig& rig, const BlendCase& c) {
  const Extent& rows = rig.rows(c.rows);
  Array& output = rig.output("output", rows, c.width, c.output_is != Alias::none);
  Array& first = c.output_is == Alias::first ? output : rig.input("first", rows, c.width);
  Array& second =
      c.output_is == Alias::second ? output : rig.input("second", rows, c.width).only_if(c.with_second);
  const Blend op{rows.rows, rig.replicas(), c.width, c.first_weight, first, c.second_weight, second, output};
  const auto oracle = [&] {
    for (size_t i = 0; i < output.values().size(); ++i) {
      output.values()[i] =
          c.first_weight * first.values()[i] + (second ? c.second_weight * second.values()[i] : 0);
    }
  };
  rig.run({.forward = [&] { rig.backend().blend(op); }, .oracle = oracle});
}

struct MaximumCase {
  int rows, width;
  std::vector<int> indices;  // of the candidates
};

// Candidates take few values, most of them negative, so that ties are common. Every other one accumulates.
void maximum(Rig& rig, const MaximumCase& c) {
  const Extent& rows = rig.rows(c.rows);
  Array& best = rig.output("best", rows, c.width).within({0});
  const float* best_gradient = rig.given_gradient(best);
  const DeviceBuffer<uint8_t> winners(rig.backend(), c.rows * c.width);
  std::vector<Array*> candidates;
  std::vector<std::pair<Maximum, MaximumGradients>> calls;
  for (const int index : c.indices) {
    Array& candidate =
        rig.input("candidate", rows, c.width).drawn([](Random& r) { return r.below(7) - 4.5; });
    const bool accumulate = candidates.size() % 2 == 1;
    candidates.push_back(&candidate);
    calls.emplace_back(Maximum{rows.rows, rig.replicas(), c.width, index, candidate, best,
                               rig.training() ? winners.data() : nullptr},
                       MaximumGradients{best_gradient, rig.gradient(candidate, accumulate), accumulate});
  }
  const auto oracle = [&] {
    for (size_t i = 0; i < best.values().size(); ++i) {
      const auto value = [i](Array* candidate) { return candidate->values()[i].value; };
      best.values()[i] = (*std::ranges::max_element(candidates, {}, value))->values()[i];
    }
  };
  rig.run({.forward =
               [&] {
                 for (const auto& call : calls) rig.backend().maximum(call.first);
               },
           .backward =
               [&] {
                 for (const auto& [op, gradients] : calls) rig.backend().maximum_backward(op, gradients);
               },
           .oracle = oracle,
           .prepare = [&] { winners.upload({}, c.indices.back()); }});
}

struct TopKCase {
  int rows, width, keep;
  bool ties = false;
};

void top_k(Rig& rig, const TopKCase& c) {
  const Extent& rows = rig.rows(c.rows);
  Array& input = rig.input("input", rows, c.width);
  if (c.ties) input.drawn([](Random& random) { return random.below(5) - 2; });
  Array& output = rig.output("output", rows, c.width);
  const DeviceBuffer<uint8_t> kept(rig.backend(), c.rows * c.width);
  const TopK op{
      rows.rows, rig.replicas(), c.width, c.keep, input, output, rig.training() ? kept.data() : nullptr};
  const float* output_gradient = rig.given_gradient(output);
  float* input_gradient = rig.gradient(input, true);
  const auto oracle = [&] {
    std::vector<int> order(c.width);
    for (int row = 0; row < rows.count; ++row) {
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, std::greater(), [&](int i) { return std::abs(input(row, i).value); });
      for (int rank = 0; rank < c.width; ++rank)
        output(row, order[rank]) = rank < c.keep ? input(row, order[rank]) : 0;
    }
  };
  rig.run({.forward = [&] { rig.backend().keep_top(op); },
           .backward = [&] { rig.backend().keep_top_backward(op, output_gradient, input_gradient); },
           .oracle = oracle});
}

TEST_SUITE_BEGIN("kernels");

TEST_CASE("embedding") {
  check(embedding, {1, 1, 1, 1});
  check(embedding, {7, 3, 2, 5});
  check(embedding, {9, 20, 0, 0});
  check(embedding, {70, 64, 11, 302});
  check(embedding, {33, 80, 2, 128});
  check(embedding, {300, 12, 3, 7});
  check(embedding, {13, 130, 40, 50});
  check(embedding, {5, 512, 9, 174});
  check(embedding, {9000, 3, 2, 5}, {kTraining});
  check(embedding, {1000, 64, 1, 300}, {kTraining});
  check(embedding, {5, 16, 2, 6}, all_variants());
}

TEST_CASE("sparse projection") {
  check(sparse_projection, {1, 1, 1, 1});
  check(sparse_projection, {13, 3, 64, 0.3});
  check(sparse_projection, {70, 64, 129, 0.05});
  check(sparse_projection, {14, 80, 200, 0.1, 0.5F});
  check(sparse_projection, {12, 130, 70, 0.1});
  check(sparse_projection, {200, 6, 300, 0.02, 0.2F}, {kTraining});
  check(sparse_projection, {5, 16, 9, 0.4, 0.3F}, all_variants());
}

TEST_CASE("blend") {
  check(blend, {1, 1});
  check(blend, {7, 3, Alias::first});
  check(blend, {33, 130, Alias::second});
  check(blend, {300, 64, Alias::first, true, 1, 1});
  check(blend, {9, 20, Alias::none, false});
  check(blend, {9, 60, Alias::first, false});
  check(blend, {5, 512, Alias::none, false, 1});
  check(blend, {5, 16}, all_variants());
}

TEST_CASE("maximum") {
  check(maximum, {1, 1, {0}});
  check(maximum, {7, 3, {0, 1, 2}});
  check(maximum, {300, 20, {0, 1, 2}});
  check(maximum, {17, 130, {0, 127, 128, 255}});
  check(maximum, {5, 512, {0, 1}});
  check(maximum, {5, 16, {0, 1}}, all_variants());
}

TEST_CASE("top-K") {
  check(top_k, {1, 1, 1});
  check(top_k, {70, 64, 16});
  check(top_k, {9, 20, 20});
  check(top_k, {9, 130, 1});
  check(top_k, {9, 80, 45, true});
  check(top_k, {9, 7, 6, true});
  check(top_k, {5, 16, 5}, all_variants());
}

TEST_SUITE_END();

}  // namespace
}  // namespace graft::test
