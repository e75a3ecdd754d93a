// Backend::defer_sums, on the gradients of many biases. Values are whole numbers, so every sum is exact.
#include <doctest/doctest.h>

#include "tests/support/device_buffer.hpp"
#include "tests/support/target.hpp"

namespace graft::test {
namespace {

struct Bias {
  int rows, width, offset;  // the last in the flat gradient
};

constexpr int kRows = 700, kWidth = 40, kGradients = 400;

void check_deferred(const std::vector<Bias>& biases, int64_t parameters) {
  const auto backend = make_target_backend();
  backend->reserve({.nodes = kRows, .width = kWidth, .parameters = parameters});
  std::vector<float> given(size_t{kRows} * kWidth), expected(kGradients, 1);
  for (size_t i = 0; i < given.size(); ++i) given[i] = static_cast<float>(i * 7 % 23) - 9;
  std::vector<int32_t> counts(biases.size());
  std::ranges::transform(biases, counts.begin(), &Bias::rows);
  const DeviceBuffer<float> device_given(*backend, given), gradient(*backend, expected);
  const DeviceBuffer<int32_t> device_counts(*backend, counts);

  const auto work = [&] {
    backend->defer_sums([&] {
      const int32_t* count = device_counts.data();
      for (const auto& [rows, width, offset] : biases)
        backend->finish_backward(
            {.rows = {rows, count++}, .width = width, .epilogue = {.bias = {device_given.data()}}},
            {.output = device_given.data(), .bias = gradient.data() + offset});
    });
  };
  work();
  backend->record(work)();
  for (const auto& [rows, width, offset] : biases)
    for (int i = 0; i < rows * width; ++i) expected[offset + i % width] += 2 * given[i];
  CHECK(gradient.download() == expected);
}

TEST_SUITE_BEGIN("kernels");

TEST_CASE("deferred sums: gradients that are apart, the same, or overlapping") {
  const std::vector<Bias> biases{{700, 40, 0}, {3, 7, 41}, {90, 40, 0}, {1, 1, 399}, {50, 7, 41},
                                 {9, 12, 44},  {5, 8, 0},  {33, 40, 0}, {2, 40, 360}};
  check_deferred(biases, kGradients);
  check_deferred(biases, 0);
}

TEST_CASE("deferred sums: more than one launch can name") {
  std::vector<Bias> biases(95);
  for (int i = 0; i < 95; ++i) biases[i] = {2, 4, i % 90 * 4};
  check_deferred(biases, kGradients);
}

TEST_CASE("deferred sums: more than the arena holds") {
  check_deferred(std::vector<Bias>(5, {600, 40, 8}), kWidth);
}

TEST_SUITE_END();

}  // namespace
}  // namespace graft::test
