// The header of NumPy's .npy format: a Python dict that gives an array's type and shape.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace graft {

struct NpyHeader {
  char kind = 0;  // NumPy's letter: b, i, u, f, S or U; another for what is not read, such as O for pickles
  int64_t item_bytes = 0;
  bool big_endian = false;
  bool fortran_order = false;
  std::vector<int64_t> shape;
  int64_t items = 1;

  bool is_number() const { return kind == 'b' || kind == 'i' || kind == 'u' || kind == 'f'; }
  bool is_text() const { return kind == 'S' || kind == 'U'; }
};

// Throws InputError for a damaged header, or an array past kMaxTextBytes.
NpyHeader parse_npy_header(std::string_view dict);

// One item of an array of numbers. An integer past 2^53 is rounded.
double npy_number(const NpyHeader& header, const unsigned char* item);

}  // namespace graft
