// Checksums that tell one run's data from another's, and a whole file from a damaged one. They are CRC-32,
// and so the same in every build.
#pragma once

#include <cstdint>
#include <span>

#include "data/dataset.hpp"

namespace graft::cli {

// `earlier` is that of the bytes before these.
uint32_t fingerprint_bytes(std::span<const std::byte> bytes, uint32_t earlier = 0);

uint32_t fingerprint(const auto& values, uint32_t earlier = 0) {
  return fingerprint_bytes(std::as_bytes(std::span(values)), earlier);
}

// Of the graphs, features, labels and given splits, whatever files they came from.
uint32_t fingerprint_data(const Dataset& dataset);

}  // namespace graft::cli
