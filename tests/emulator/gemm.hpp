// The arithmetic of the cuBLAS stand-in, which shares no code with the CPU backend's.
#pragma once

#include <cstdint>

namespace graft::emulator {

struct Factor {
  const float* data;
  int64_t row_step;
  int64_t column_step;
};

// c[m, n] = alpha * a[m, k] * b[k, n] + beta * c, with c column-major. At beta 0, c is not read.
struct Product {
  int m, n, k;
  float alpha;
  Factor a, b;
  float beta;
  float* c;
  int64_t c_leading;
};

void gemm(const Product& product);

}  // namespace graft::emulator
