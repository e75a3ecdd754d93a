// Looks at encodings a column at a time.
#pragma once

#include <numbers>
#include <numeric>
#include <vector>

#include "data/encodings/node_encodings.hpp"

namespace graft {

using Vector = std::vector<double>;

inline constexpr EncodingChoice kAll{true, true, true};
inline constexpr double kPi = std::numbers::pi;

inline Vector column(const std::vector<float>& rows, size_t columns, size_t index, size_t first_row = 0) {
  Vector values;
  for (size_t at = first_row * columns + index; at < rows.size(); at += columns) values.push_back(rows[at]);
  return values;
}

inline double dot(const Vector& x, const Vector& y) {
  return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
}

}  // namespace graft
