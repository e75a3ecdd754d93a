#include "data/formats/npy_header.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

#include "data/cell_text.hpp"
#include "data/input_error.hpp"
#include "data/limits.hpp"

namespace graft {
namespace {

[[noreturn]] void refuse_damaged() { throw InputError("its header is damaged; save the array again"); }

void skip(std::string_view& text, std::string_view bytes) {
  text.remove_prefix(std::min(text.find_first_not_of(bytes), text.size()));
}

// The rest of the dict, from the key's value on.
std::string_view value_of(std::string_view dict, std::string_view key) {
  const size_t at = dict.find(key);
  if (at == std::string_view::npos) refuse_damaged();
  dict.remove_prefix(at + key.size());
  skip(dict, "'\": ");
  if (dict.empty()) refuse_damaged();
  return dict;
}

int64_t take_count(std::string_view& text) {
  int64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || count < 0) refuse_damaged();
  text.remove_prefix(end - text.data());
  return count;
}

// Such as <f4, |b1 or <U7.
void read_type(std::string_view descr, NpyHeader& header) {
  header.big_endian = descr[0] == '>';
  skip(descr, "<>|=");
  if (descr.empty()) refuse_damaged();
  header.kind = descr[0];
  if (!header.is_number() && !header.is_text()) return;
  descr.remove_prefix(1);
  const int64_t size = take_count(descr);
  if (size > kMaxTextBytes) refuse_damaged();
  header.item_bytes = header.kind == 'U' ? 4 * size : size;
  const bool known = size == 2 || size == 4 || size == 8 || (size == 1 && header.kind != 'f');
  if (header.is_number() && !known)
    throw InputError(fmt::format("its numbers take {} each; save them as float32", counted(size, "byte")));
}

double half_precision(uint64_t bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const auto fraction = static_cast<double>(bits & 1023);
  double magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
  return bits >> 15 ? -magnitude : magnitude;
}

}  // namespace

NpyHeader parse_npy_header(std::string_view dict) {
  NpyHeader header{.fortran_order = value_of(dict, "fortran_order").starts_with("True")};
  read_type(value_of(dict, "descr"), header);
  std::string_view shape = value_of(dict, "shape");
  if (!shape.starts_with('(')) refuse_damaged();
  for (skip(shape, "( "); !shape.starts_with(')'); skip(shape, "L, ")) {  // Python 2 wrote 7L
    const int64_t size = header.shape.emplace_back(take_count(shape));
    if (size > kMaxTextBytes /
                   std::max<int64_t>(header.items * header.item_bytes, std::max<int64_t>(header.items, 1)))
      throw InputError(fmt::format("it is larger than the limit of {} bytes", kMaxTextBytes));
    header.items *= size;
  }
  return header;
}

double npy_number(const NpyHeader& header, const unsigned char* item) {
  const int bytes = static_cast<int>(header.item_bytes), spare_bits = 64 - 8 * bytes;
  uint64_t bits = 0;
  for (int at = 0; at < bytes; ++at) bits = bits << 8 | item[header.big_endian ? at : bytes - 1 - at];
  if (header.kind == 'i') return static_cast<double>(static_cast<int64_t>(bits << spare_bits) >> spare_bits);
  if (header.kind != 'f') return static_cast<double>(bits);
  if (bytes == 2) return half_precision(bits);
  return bytes == 4 ? std::bit_cast<float>(static_cast<uint32_t>(bits)) : std::bit_cast<double>(bits);
}

}  // namespace graft
