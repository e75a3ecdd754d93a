// An epilogue and its backward over a range of rows, a few rows at a time so that each pass finds them
// in the first-level cache. For gelu and mish the saved activation is its slope times dropout's factor, and
// for relu a bit that says whether the value passed. The saved norm is the normalised row, and the saved
// deviation is its inverse.
#if defined(GRAFT_CPU_EPILOGUE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef GRAFT_CPU_EPILOGUE_INL
#undef GRAFT_CPU_EPILOGUE_INL
#else
#define GRAFT_CPU_EPILOGUE_INL
#endif

#include <cmath>

#include "kernels/cpu/philox-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace graft::cpu::HWY_NAMESPACE {

inline constexpr int kEpilogueRows = 16;

// Where the bits for the vector at `column` are, in a matrix of bits.
template <typename T>
HWY_INLINE uint8_t* bits_at(T* matrix, int64_t row, int64_t column, int width) {
  const int64_t vector = row * divide_up(width, kLanes) + static_cast<uint64_t>(column) / kLanes;
  return reinterpret_cast<uint8_t*>(matrix) + vector * divide_up(kLanes, 8);
}

// Dropout's factors for up to kEpilogueRows rows.
class RowDropout {
 public:
  RowDropout(Worker& worker, const Dropout& dropout, int width)
      : random_(dropout.random),
        factors_(dropout.rate),
        blocks_(static_cast<int>(divide_up(width, kDropoutDrawsPerBlock))),
        draws_(worker.take<uint16_t>((kEpilogueRows * blocks_ + kLanes) * kDropoutDrawsPerBlock)) {}

  void draw(Range rows) const {
    const RandomSite random = random_;
    for (int block = 0; block < rows.size() * blocks_; block += kLanes) {
      const auto index = hn::Iota(kInts, block);
      const auto row =
          hn::ConvertTo(kInts, (hn::ConvertTo(kFloats, index) + splat(0.5F)) * splat(1.0F / blocks_));
      const BlockLanes drawn =
          draw_blocks(random, hn::BitCast(kWords, row + hn::Set(kInts, static_cast<int32_t>(rows.begin))),
                      hn::BitCast(kWords, index - row * hn::Set(kInts, blocks_)));
      hn::StoreInterleaved4(drawn.word[0], drawn.word[1], drawn.word[2], drawn.word[3], kWords,
                            reinterpret_cast<uint32_t*>(draws_ + block * kDropoutDrawsPerBlock));
    }
  }

  // `row` counts from the first one drawn.
  HWY_INLINE Floats factors(int64_t row, int64_t column) const {
    const uint16_t* draws = draws_ + row * blocks_ * kDropoutDrawsPerBlock + column;
    return factors_(hn::PromoteTo(kWords, hn::LoadU(hn::Rebind<uint16_t, WordTag>(), draws)));
  }

 private:
  RandomSite random_;
  DropoutFactors factors_;
  int blocks_;
  uint16_t* draws_;
};

struct Activated {
  Floats value, slope;
};

template <Activation kActivation>
HWY_INLINE Activated activate(Floats z) {
  if constexpr (kActivation == Activation::relu) {
    return {hn::Max(zeros(), z), hn::IfThenElseZero(z > zeros(), splat(1))};
  } else if constexpr (kActivation == Activation::gelu) {
    // z (1 + tanh u) / 2 is z times the sigmoid of 2u.
    constexpr float kLinear = 1.59576912F, kCubic = kLinear * 0.044715F;
    const Floats square = z * z;
    const Floats exponent = z * hn::MulAdd(square, splat(-kCubic * kLog2E), splat(-kLinear * kLog2E));
    const Floats gate = splat(1) / (splat(1) + power_of_two(hn::Min(splat(126), exponent)));
    const Floats value = z * gate, inner_slope = hn::MulAdd(square, splat(3 * kCubic), splat(kLinear));
    return {value, hn::MulAdd(hn::NegMulAdd(value, gate, value), inner_slope, gate)};
  } else if constexpr (kActivation == Activation::mish) {
    // With e = exp z, tanh(log(1 + e)) is n / (n + 2) for n = e (e + 2).
    const Floats power = power_of_two(hn::Min(splat(kMishSaturation), z) * splat(kLog2E));
    const Floats grown = power * (power + splat(2)), share = splat(1) / (grown + splat(2)),
                 gate = grown * share;
    return {z * gate, hn::MulAdd(splat(4) * z * share * power, share * (power + splat(1)), gate)};
  } else {
    return {z, splat(1)};
  }
}

enum class Drops { never, afresh, as_drawn };

// All but the bias and the norm, in place.
template <Activation kActivation, Drops kDrops>
void activate_rows(const Epilogue& epilogue, const RowDropout dropout, int replica, Range rows, int width,
                   float* values) {
  const float* residual = epilogue.residual[replica];
  float* saved = kActivation == Activation::none ? nullptr : epilogue.saved_activation;
  uint8_t* drawn = epilogue.dropout.drawn;
  const Floats scale = splat(dropout_scale(epilogue.dropout.rate));
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    for_each_vector(width, [=](int64_t column, auto lanes) GRAFT_INLINE {
      const int64_t at = row * width + column;
      Activated result = activate<kActivation>(lanes.load(values + at));
      if constexpr (kDrops != Drops::never) {
        const Floats factors =
            kDrops == Drops::afresh
                ? dropout.factors(row - rows.begin, column)
                : hn::IfThenElseZero(hn::LoadMaskBits(kFloats, bits_at(drawn, row, column, width)), scale);
        result = {result.value * factors, result.slope * factors};
      }
      if (saved && kActivation == Activation::relu) {
        hn::StoreMaskBits(kFloats, result.slope > zeros(), bits_at(saved, row, column, width));
      } else if (saved) {
        lanes.store(result.slope, saved + at);
      }
      lanes.store(residual ? result.value + lanes.load(residual + at) : result.value, values + at);
    });
  }
}

// Each statistic is taken for all the rows before the next, so that their latencies overlap.
inline void normalise_rows(const Epilogue& epilogue, int replica, Range rows, int width, float* values) {
  const float *gain = epilogue.norm_gain[replica], *shift = epilogue.norm_shift[replica];
  const float share = 1.0F / static_cast<float>(width);
  const int64_t count = rows.size();
  values += rows.begin * width;
  float means[kEpilogueRows], scales[kEpilogueRows] = {};
  for (int64_t row = 0; row < count; ++row) {
    Floats sum = zeros();
    for_each_vector(width,
                    [&](int64_t i, auto lanes) GRAFT_INLINE { sum += lanes.load(values + row * width + i); });
    means[row] = sum_lanes(sum) * share;
  }
  for (int64_t row = 0; row < count; ++row) {
    Floats sum = zeros();
    for_each_vector(width, [&](int64_t i, auto lanes) GRAFT_INLINE {
      const Floats centred = lanes.only(lanes.load(values + row * width + i) - splat(means[row]));
      sum = hn::MulAdd(centred, centred, sum);
    });
    scales[row] = sum_lanes(sum);
  }
  for (int row = 0; row < kEpilogueRows; row += kLanes) {
    const Floats variance = hn::MulAdd(kAll.load(scales + row), splat(share), splat(kNormEpsilon));
    kAll.store(splat(1) / hn::Sqrt(variance), scales + row);
  }
  float* saved = epilogue.saved_norm ? epilogue.saved_norm + rows.begin * width : nullptr;
  if (saved) std::copy_n(scales, count, epilogue.saved_deviation + rows.begin);
  for (int64_t row = 0; row < count; ++row) {
    const Floats mean = splat(means[row]), scale = splat(scales[row]);
    for_each_vector(width, [=](int64_t i, auto lanes) GRAFT_INLINE {
      const Floats normal = (lanes.load(values + row * width + i) - mean) * scale;
      if (saved) lanes.store(normal, saved + row * width + i);
      lanes.store(hn::MulAdd(normal, lanes.load(gain + i), lanes.load(shift + i)), values + row * width + i);
    });
  }
}

// In place, on a replica's `values` that already include the bias.
inline void apply_epilogue(const Epilogue& epilogue, const RowDropout& dropout, int replica, Range rows,
                           int width, float* values) {
  using enum Activation;
  using enum Drops;
  static constexpr decltype(&activate_rows<none, never>) kPasses[4][3] = {
      {activate_rows<none, never>, activate_rows<none, afresh>, activate_rows<none, as_drawn>},
      {activate_rows<relu, never>, activate_rows<relu, afresh>, activate_rows<relu, as_drawn>},
      {activate_rows<gelu, never>, activate_rows<gelu, afresh>, activate_rows<gelu, as_drawn>},
      {activate_rows<mish, never>, activate_rows<mish, afresh>, activate_rows<mish, as_drawn>}};
  const Drops drops = epilogue.dropout.rate == 0 ? never : epilogue.dropout.drawn ? as_drawn : afresh;
  for (int64_t first = rows.begin; first < rows.end; first += kEpilogueRows) {
    const Range few{first, std::min(rows.end, first + kEpilogueRows)};
    if (drops == afresh) dropout.draw(few);
    if (drops != never || epilogue.activation != none || epilogue.residual) {
      kPasses[static_cast<int>(epilogue.activation)][static_cast<int>(drops)](epilogue, dropout, replica, few,
                                                                              width, values);
    }
    if (epilogue.norm_gain) normalise_rows(epilogue, replica, few, width, values);
  }
}

// sums[column] += the sum over rows of first, times second where there is one.
HWY_INLINE void add_column_sums(float* sums, const float* first, const float* second, Range rows, int width) {
  for_each_vector(width, [=](int64_t column, auto lanes) GRAFT_INLINE {
    Floats sum = zeros();
    for (int64_t at = rows.begin * width + column; at < rows.end * width; at += width) {
      sum = second ? hn::MulAdd(lanes.load(first + at), lanes.load(second + at), sum)
                   : sum + lanes.load(first + at);
    }
    lanes.add(sum, sums + column);
  });
}

inline void normalise_backward(const Epilogue& epilogue, const float* given, Range rows, int width,
                               float* result) {
  const float *gain = epilogue.norm_gain.data, *normal = epilogue.saved_norm;
  const float share = 1.0F / static_cast<float>(width);
  float means[kEpilogueRows], alignments[kEpilogueRows];
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    Floats sum = zeros(), aligned = zeros();
    for_each_vector(width, [&](int64_t i, auto lanes) GRAFT_INLINE {
      const Floats scaled = lanes.load(given + row * width + i) * lanes.load(gain + i);
      sum += scaled;
      aligned = hn::MulAdd(scaled, lanes.load(normal + row * width + i), aligned);
    });
    means[row - rows.begin] = sum_lanes(sum) * share;
    alignments[row - rows.begin] = sum_lanes(aligned) * share;
  }
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const Floats mean = splat(means[row - rows.begin]), alignment = splat(alignments[row - rows.begin]);
    const Floats scale = splat(epilogue.saved_deviation[row]);
    for_each_vector(width, [=](int64_t i, auto lanes) GRAFT_INLINE {
      const int64_t at = row * width + i;
      const Floats centred = hn::MulSub(lanes.load(given + at), lanes.load(gain + i), mean);
      lanes.store(hn::NegMulAdd(lanes.load(normal + at), alignment, centred) * scale, result + at);
    });
  }
}

// The gradients with each parameter's replaced by this worker's part of it.
inline EpilogueGradients partial_gradients(Worker& worker, const Epilogue& epilogue,
                                           EpilogueGradients gradients, int width) {
  gradients.bias = worker.partial(epilogue.bias ? gradients.bias : nullptr, width);
  gradients.norm_gain = worker.partial(epilogue.norm_gain ? gradients.norm_gain : nullptr, width);
  gradients.norm_shift = worker.partial(epilogue.norm_gain ? gradients.norm_shift : nullptr, width);
  return gradients;
}

// Returns the matrix that holds the gradient of z.
inline const float* epilogue_backward(Worker& worker, const Epilogue& epilogue,
                                      const EpilogueGradients& gradients, Range rows, int width) {
  const RowDropout dropout(worker, epilogue.dropout, width);
  const float* result = epilogue.only_bias() ? gradients.output : gradients.sum;
  float* sum = gradients.sum;
  for (int64_t first = rows.begin; first < rows.end; first += kEpilogueRows) {
    const Range few{first, std::min(rows.end, first + kEpilogueRows)};
    const int64_t start = first * width, size = few.size() * width;
    const float* given = gradients.output;
    if (epilogue.norm_gain) {
      float* before_norm = epilogue.residual ? gradients.residual : sum;
      normalise_backward(epilogue, given, few, width, before_norm);
      add_column_sums(gradients.norm_gain, given, epilogue.saved_norm, few, width);
      add_column_sums(gradients.norm_shift, given, nullptr, few, width);
      given = before_norm;
    }
    if (epilogue.activation == Activation::relu) {
      const Floats scale = splat(dropout_scale(epilogue.dropout.rate));
      float* saved = epilogue.saved_activation;
      for (int64_t row = first; row < few.end; ++row) {
        for_each_vector(width, [=](int64_t i, auto lanes) GRAFT_INLINE {
          const auto passed = hn::LoadMaskBits(kFloats, bits_at(saved, row, i, width));
          lanes.store(hn::IfThenElseZero(passed, lanes.load(given + row * width + i) * scale),
                      sum + row * width + i);
        });
      }
    } else if (epilogue.activation != Activation::none) {
      const float* slope = epilogue.saved_activation;
      for_each_vector(size, [=](int64_t i, auto lanes) GRAFT_INLINE {
        lanes.store(lanes.load(given + start + i) * lanes.load(slope + start + i), sum + start + i);
      });
    } else if (epilogue.dropout.rate > 0) {
      dropout.draw(few);
      for (int64_t row = first; row < few.end; ++row) {
        for_each_vector(width, [=](int64_t i, auto lanes) GRAFT_INLINE {
          lanes.store(lanes.load(given + row * width + i) * dropout.factors(row - first, i),
                      sum + row * width + i);
        });
      }
    } else if (given != result) {
      std::copy_n(given + start, size, sum + start);
    }
    if (gradients.bias) add_column_sums(gradients.bias, result, nullptr, few, width);
  }
  return result;
}

}  // namespace graft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
