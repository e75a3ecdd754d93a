#include "bench/suite/arrays.hpp"

#include <fmt/core.h>

#include <cmath>

#include "graft/error.hpp"

namespace graft::bench {
namespace {

constexpr int64_t kPiece = 1 << 20;
constexpr int kGridPoints = 64;  // on each side of zero

// SplitMix64's finaliser.
uint64_t mix(uint64_t seed, int64_t index) {
  uint64_t bits = ((seed << 40) + static_cast<uint64_t>(index)) * 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

}  // namespace

float Operand::value(int64_t index) const {
  const float uniform = static_cast<float>(mix(seed, index) >> 40) * 0x1p-23F - 1;
  if (!grid.used) return bound * uniform;
  const bool odd = grid.odd_every > 0 && index % grid.odd_every == 0;
  return bound * (std::floor(uniform * kGridPoints) + (odd ? 0.5F : 0.0F)) / kGridPoints;
}

double Operand::direction(int64_t index) const { return mix(seed, index) & 1 ? 1 : -1; }

std::byte* Arrays::allocate(size_t bytes) {
  const size_t free = backend_.free_bytes();
  if (bytes > free)
    throw DoesNotFit(fmt::format("it needs another {:.2f} GB, and {:.2f} GB are free",
                                 static_cast<double>(bytes) / 1e9, static_cast<double>(free) / 1e9));
  std::byte* memory = memory_.emplace_back(backend_.allocate(bytes)).get();
  backend_.zero(memory, bytes);
  return memory;
}

Operand& Arrays::operand(int64_t size, int64_t capacity, float bound, Grid grid) {
  Operand& operand = operands_.emplace_back(
      Operand{operands_.size() + 1, size, bound, grid, zeros(capacity), zeros(capacity)});
  fill(operand.values, size, [&](int64_t index) { return operand.value(index); });
  return operand;
}

void Arrays::fill(float* device, int64_t count, const std::function<float(int64_t)>& value) const {
  std::vector<float> piece(std::min(count, kPiece));
  for (int64_t first = 0; first < count; first += kPiece) {
    const int64_t size = std::min(kPiece, count - first);
    for (int64_t i = 0; i < size; ++i) piece[i] = value(first + i);
    backend_.upload(device + first, piece.data(), size * sizeof(float));
  }
}

void Arrays::read(const float* device, int64_t count,
                  const std::function<void(int64_t, float)>& visit) const {
  for (int64_t first = 0; first < count; first += kPiece) {
    const std::vector<float> piece = download(device + first, std::min(kPiece, count - first));
    for (int64_t i = 0; i < std::ssize(piece); ++i) visit(first + i, piece[i]);
  }
}

}  // namespace graft::bench
