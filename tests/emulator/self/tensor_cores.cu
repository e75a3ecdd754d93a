// The tensor-core product against its definition. Elements are placed by the strides that CuTe gives for
// this instruction (SM75_16x8x8_F32F16F16F32_TN), not by the emulator's own formulas.
#include <doctest/doctest.h>

#include <cmath>

#include "kernels/cuda/mma.cuh"
#include "tests/emulator/self/fixture.hpp"

namespace graft::test {
namespace {

// `left` and `sums` are column-major [16, 8], and `right` is row-major [8, 8]. Multiplies twice.
__global__ void __launch_bounds__(64)
    multiply(const float* left, const float* right, float* sums, int lanes) {
  const int lane = threadIdx.x % 32;
  if (lane >= lanes) return;
  sums += threadIdx.x / 32 * 128;
  const int tall = lane % 4 * 32 + lane / 4, square = lane % 4 * 16 + lane / 4;
  const int places[] = {tall, tall + 16, tall + 8, tall + 24};
  float own[4];
  for (int i = 0; i < 4; ++i) own[i] = sums[places[i]];
  for (int round = 0; round < 2; ++round)
    cuda::mma_16x8x8(own, cuda::pack_halves(left[places[0]], left[places[1]]),
                     cuda::pack_halves(left[places[2]], left[places[3]]),
                     cuda::pack_halves(right[square], right[square + 8]));
  for (int i = 0; i < 4; ++i) sums[places[i]] = own[i];
}

std::vector<float> whole_numbers(int size, int step) {
  std::vector<float> values(size);
  for (int i = 0; i < size; ++i) values[i] = static_cast<float>(i * step % 131 - 65);
  return values;
}

TEST_CASE("a tensor-core product follows the instruction's fragment layouts") {
  const std::vector<float> left = whole_numbers(128, 7), right = whole_numbers(64, 11);
  std::vector<float> expected = whole_numbers(256, 3);
  const DeviceArray<float> device_left(left), device_right(right), sums(expected);
  for (int cell = 0; cell < 256; ++cell)
    for (int k = 0; k < 8; ++k) expected[cell] += 2 * left[cell % 16 + 16 * k] * right[8 * k + cell / 16 % 8];
  cuda::launch(nullptr, multiply, {1, 64}, device_left.data, device_right.data, sums.data, 32);
  CHECK(sums.read() == expected);

  check_aborts("waits for exited lane 31", [&] {
    cuda::launch(nullptr, multiply, {1, 32}, device_left.data, device_right.data, sums.data, 31);
    sums.read();
  });
}

// Row r of the 32 that are read is row 31 - r of the tile, whose elements are numbered.
__global__ void __launch_bounds__(32) load_tile(cuda::HalfPair* results) {
  auto* tile = cuda::shared_memory<cuda::Half>();
  for (int i = 0; i < 8; ++i) tile[(31 - threadIdx.x) * 8 + i] = threadIdx.x * 8 + i;
  __syncwarp();
  const auto row_start = [&](int row) { return tile + (31 - row) * 8; };
  cuda::HalfPair plain[4], transposed[4];
  cuda::load_fragments<false>(plain, row_start);
  cuda::load_fragments<true>(transposed, row_start);
  for (int m = 0; m < 4; ++m) {
    results[threadIdx.x * 8 + m] = plain[m];
    results[threadIdx.x * 8 + 4 + m] = transposed[m];
  }
}

TEST_CASE("fragments load from shared memory as ldmatrix gives them") {
  const DeviceArray<cuda::HalfPair> results(256);
  cuda::launch(nullptr, load_tile, {1, 32, 512}, results.data);
  const std::vector<cuda::HalfPair> found = results.read();
  for (unsigned lane = 0; lane < 32; ++lane) {
    for (unsigned m = 0; m < 4; ++m) {
      const unsigned plain = 2 * lane + 64 * m, transposed = lane % 4 * 16 + lane / 4 + 64 * m;
      CHECK(found[lane * 8 + m] == (plain | (plain + 1) << 16));
      CHECK(found[lane * 8 + 4 + m] == (transposed | (transposed + 8) << 16));
    }
  }
}

TEST_CASE("halves round to the nearest even, and overflow to infinity") {
  CHECK(cuda::pack_halves(1, -2) == 0xC0003C00);
  CHECK(cuda::pack_halves(2049, 2051) == cuda::pack_halves(2048, 2052));
  CHECK(cuda::pack_halves(65519, 65520) == 0x7C007BFF);
  CHECK(emulator::round_to_half(0x1.4p-24F) == 0x1p-24F);
  CHECK(std::isnan(emulator::round_to_half(NAN)));
}

}  // namespace
}  // namespace graft::test
