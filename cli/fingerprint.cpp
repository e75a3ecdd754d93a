#include "cli/fingerprint.hpp"

#include <zlib.h>

#include <array>

namespace graft::cli {

uint32_t fingerprint_bytes(std::span<const std::byte> bytes, uint32_t earlier) {
  // zlib takes a null pointer as a request to start again.
  return bytes.empty() ? earlier
                       : crc32_z(earlier, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

uint32_t fingerprint_data(const Dataset& dataset) {
  uint32_t sum = 0;
  const auto add = [&](const auto&... arrays) {
    ((sum = fingerprint(arrays, fingerprint(std::array<uint64_t, 1>{arrays.size()}, sum))), ...);
  };
  for (int index = 0; index < dataset.graphs.size(); ++index) {
    const GraphView graph = dataset.graphs[index];
    add(graph.incoming.row_offsets, graph.incoming.neighbours, graph.edge_codes);
  }
  const auto& [codes, dense, sparse] = dataset.graphs.features();
  add(codes, dense, sparse.row_offsets, sparse.columns, sparse.values, dataset.labels);
  for (const Split& split : dataset.given_splits) add(split.train, split.valid, split.test);
  return sum;
}

}  // namespace graft::cli
