// The table rows that one row of codes selects.
#if defined(GRAFT_CPU_EMBEDDING_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef GRAFT_CPU_EMBEDDING_INL
#undef GRAFT_CPU_EMBEDDING_INL
#else
#define GRAFT_CPU_EMBEDDING_INL
#endif

#include "kernels/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace graft::cpu::HWY_NAMESPACE {

template <typename Float>
class EmbeddedRow {
 public:
  // A null table has no rows to select.
  EmbeddedRow(const Codes& codes, int64_t row, Float* table, int width)
      : codes_(codes.data + row * codes.columns),
        columns_(table ? codes.columns : 0),
        table_(table),
        width_(width) {}

  // Their sum, from `offset` on.
  HWY_INLINE Floats load(int64_t offset, auto lanes) const {
    Floats sum = zeros();
    for (int column = 0; column < columns_; ++column)
      sum += lanes.load(table_ + codes_[column] * width_ + offset);
    return sum;
  }

  // Adds to each of them.
  HWY_INLINE void add(Floats values, int64_t offset, auto lanes) const {
    for (int column = 0; column < columns_; ++column)
      lanes.add(values, table_ + codes_[column] * width_ + offset);
  }

 private:
  const int32_t* codes_;
  int columns_;
  Float* table_;
  int64_t width_;
};

}  // namespace graft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
