// graft bench's results as JSON, from which its table and its CSV are printed. docs/bench.md has the fields.
#pragma once

#include "bench/suite/suite.hpp"
#include "options/device_settings.hpp"

namespace graft::cli {

// The report, with no results yet.
Json bench_setting(const Backend& backend, const DeviceSettings& device, const bench::Sweep& sweep,
                   const bench::Roofline& roofline, bool with_edges);
Json json_of(const bench::Result& result);

void print_table_head(const Json& report);
void print_table_row(const Json& report, const Json& result);
void print_csv_head();
void print_csv_row(const Json& report, const Json& result);

}  // namespace graft::cli
