// Allocation, copies, and the order of recorded work.
#include <doctest/doctest.h>

#include <numeric>
#include <stdexcept>

#include "tests/support/device_buffer.hpp"
#include "tests/support/target.hpp"

namespace graft::test {
namespace {

TEST_SUITE_BEGIN("kernels");

TEST_CASE("memory: allocations are aligned, and scratch grows with the workload") {
  const auto backend = make_target_backend();
  for (const size_t bytes : {1, 100, 256, 70001}) {
    CHECK(reinterpret_cast<uintptr_t>(backend->allocate(bytes).get()) % 256 == 0);
  }
  const Workload small{.nodes = 8, .graphs = 1, .largest_graph = 8, .width = 12, .heads = 1, .head_width = 4};
  Workload large = small;
  large.nodes = large.largest_graph = 800;
  CHECK(backend->scratch_bytes(small) <= backend->scratch_bytes(large));
  CHECK(backend->scratch_bytes(large) < backend->free_bytes());
}

TEST_CASE("memory: scratch is linear in a large graph's nodes") {
  const auto backend = make_target_backend();
  const auto bytes = [&](int nodes) {
    return backend->scratch_bytes({.nodes = nodes,
                                   .graphs = 1,
                                   .edges = 8 * nodes,
                                   .largest_graph = nodes,
                                   .width = 1536,
                                   .heads = 32,
                                   .head_width = 16,
                                   .edge_table_rows = 13});
  };
  CHECK(bytes(20'000) <= 2 * bytes(10'000));
  CHECK(bytes(20'000) < size_t{20'000} * 20'000);
}

TEST_CASE("memory: the host's array may be reused at once, within the declared uploads and beyond") {
  constexpr int kChunks = 9, kChunk = 150001;
  for (const size_t upload_bytes : {0, 2 * kChunk * 4, kChunks * kChunk * 4}) {
    CAPTURE(upload_bytes);
    const auto backend = make_target_backend();
    backend->reserve({.upload_bytes = upload_bytes});
    const DeviceBuffer<int32_t> device(*backend, kChunks * kChunk);
    std::vector<int32_t> chunk(kChunk), expected(device.size());
    for (int first = 0; first < kChunks * kChunk; first += kChunk) {
      std::iota(chunk.begin(), chunk.end(), first);
      backend->upload(device.data() + first, chunk.data(), kChunk * sizeof(int32_t));
    }
    std::iota(expected.begin(), expected.end(), 0);
    CHECK(device.download() == expected);
  }
}

TEST_CASE("memory: zero clears exactly its bytes") {
  const auto backend = make_target_backend();
  for (const int bytes : {1, 7, 300001}) {
    std::vector<uint8_t> expected(bytes + 6, 0xFF);
    const DeviceBuffer<uint8_t> device(*backend, expected);
    backend->zero(device.data() + 3, bytes);
    std::fill_n(expected.begin() + 3, bytes, 0);
    CHECK(device.download() == expected);
  }
}

TEST_CASE("record: nothing happens until a replay, and each replay does all in order") {
  const auto backend = make_target_backend();
  backend->reserve({.nodes = 1, .width = 1, .upload_bytes = 64});
  const DeviceBuffer<int32_t> count(*backend, std::vector{1});
  const DeviceBuffer<float> term(*backend, std::vector{3.F}), sum(*backend, std::vector{1.F});
  const Blend double_and_add{{1, count.data()}, 1, 1, 2, {sum.data()}, 1, {term.data()}, {sum.data()}};
  const auto replay = backend->record([&] {
    backend->blend(double_and_add);
    backend->zero(term.data(), sizeof(float));
    backend->blend(double_and_add);
  });
  CHECK(sum.download()[0] == 1);
  CHECK(term.download()[0] == 3);
  replay();
  term.upload({5});
  replay();
  CHECK(sum.download()[0] == 2 * (2 * 2 * (2 * 1 + 3) + 5));
}

TEST_CASE("record: an exception from the work reaches the caller, and the backend stays usable") {
  const auto backend = make_target_backend();
  const DeviceBuffer<float> value(*backend, std::vector{1.F});
  CHECK_THROWS_AS(backend->record([] { throw std::domain_error("from the work"); })(), std::domain_error);
  backend->record([&] { backend->zero(value.data(), sizeof(float)); })();
  CHECK(value.download()[0] == 0);
}

TEST_SUITE_END();

}  // namespace
}  // namespace graft::test
