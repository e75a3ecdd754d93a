#include "cli/bench_report.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cli/json_text.hpp"
#include "data/csv.hpp"
#include "engine/names.hpp"
#include "kernels/cuda/cuda_backend.hpp"

namespace graft::cli {
namespace {

constexpr int kBenchFormat = 1;
constexpr std::array kStatusNames{"ok", "failed", "skipped"};
constexpr std::array kResultColumns{
    "name",   "pass",  "batch",     "shape", "implementation", "precision",         "status",
    "reason", "error", "tolerance", "bytes", "flops",          "graphs_per_second", "time_ratio"};
constexpr std::array kRateColumns{"median_seconds", "least_seconds",    "spread",          "samples",
                                  "gb_per_second",  "gflop_per_second", "roofline_percent"};
constexpr std::array kSettingColumns{"hardware", "arch", "graft", "versions"};

Json rates_json(const std::optional<bench::Rates>& rates) {
  if (!rates) return {};
  return {{"median_seconds", rates->timing.median_seconds},
          {"least_seconds", rates->timing.least_seconds},
          {"spread", rates->timing.spread},
          {"samples", rates->timing.samples},
          {"gb_per_second", rates->bytes_per_second / 1e9},
          {"gflop_per_second", rates->flops_per_second / 1e9},
          {"roofline_percent", 100 * rates->roofline_share}};
}

Json sample_json(const bench::Sample& sample, bool with_edges) {
  std::vector<int64_t> sizes, sources, targets;
  int highest_degree = 0;
  for (int index = 0; index < sample.graphs.size(); ++index) {
    const GraphView graph = sample.graphs[index];
    sizes.push_back(graph.nodes);
    for (int node = 0; node < graph.nodes; ++node) {
      highest_degree = std::max(highest_degree, graph.incoming.degree(node));
      if (!with_edges) continue;
      for (const int source : graph.incoming.row(node)) sources.push_back(graph.first_node + source);
      targets.resize(sources.size(), graph.first_node + node);
    }
  }
  Json batch{{"graphs", sample.graphs.size()}, {"nodes", sample.graphs.nodes()},   {"edges", sample.edges},
             {"pairs", sample.pairs},          {"highest_degree", highest_degree}, {"sizes", sizes}};
  if (with_edges) batch["edge_list"] = Json::array({sources, targets});
  return batch;
}

std::string cell(const Json& value) {
  if (value.is_string()) return value;
  if (!value.is_object()) return value.is_null() ? "" : value.dump();
  std::vector<std::string> parts;
  for (const auto& [name, part] : value.items())
    if (!part.is_null()) parts.push_back(name + "=" + cell(part));
  return fmt::format("{}", fmt::join(parts, " "));
}

std::string rounded(const Json& rates, const char* key, double factor, int decimals) {
  return rates.is_null() || rates[key].is_null()
             ? ""
             : fmt::format("{:.{}f}", factor * rates[key].get<double>(), decimals);
}

void print_line(const Json& report, const std::array<std::string, 5>& names, const std::string& rest) {
  size_t batch_width = std::string_view("batch").size();
  for (const auto& batch : report["batches"].items()) batch_width = std::max(batch_width, batch.key().size());
  fmt::print("{:13}{:9}{:{}}  {:16}{:14}{}\n", names[0], names[1], names[2], batch_width, names[3], names[4],
             rest);
}

std::string figures(const std::array<std::string, 8>& cells) {
  std::string line = fmt::format("{:>10}", fmt::join(cells, ""));
  return line.erase(line.find_last_not_of(' ') + 1);
}

}  // namespace

Json bench_setting(const Backend& backend, const DeviceSettings& device, const bench::Sweep& sweep,
                   const bench::Roofline& roofline, bool with_edges) {
  Json peaks, streams = Json::array(), batches = Json::object();
  for (const auto& [precision, rate] : roofline.flops_per_second) peaks[name_of(precision)] = rate / 1e9;
  for (const auto& [bytes, rate] : roofline.bytes_per_second)
    streams.push_back({{"bytes", bytes}, {"gb_per_second", rate / 1e9}});
  for (const bench::Sample& sample : sweep.samples) batches[sample.label] = sample_json(sample, with_edges);
  const std::string arch = to_string(sweep.setting.architecture);
  return {{"format_version", kBenchFormat},
          {"graft", GRAFT_VERSION},
          {"device", device.kind},
          {"hardware", backend.description()},
          {"threads", device.threads},
          {"precision", device.precision},
          {"arch", arch.substr(0, arch.find(",scale="))},
          {"versions",
           {{"compiler", GRAFT_COMPILER},
            {"cuda", cuda_build() ? Json(*cuda_build()) : Json()},
            {"driver", device.kind == "cuda" ? Json(cuda_driver()) : Json()}}},
          {"roofline",
           {{"gflop_per_second", peaks},
            {"gb_per_second", roofline.memory_bytes_per_second() / 1e9},
            {"streams", streams}}},
          {"batches", batches},
          {"results", Json::array()}};
}

Json json_of(const bench::Result& result) {
  Json shape = Json::object();
  for (const auto& [name, value] : result.of->shape) shape[name] = value;
  const bool ran = result.error.has_value();
  return {{"name", result.of->name},
          {"pass", result.pass},
          {"batch", result.of->sample ? Json(result.of->sample->label) : Json()},
          {"shape", shape},
          {"implementation", result.implementation},
          {"precision", ran ? Json(name_of(result.precision)) : Json()},
          {"status", kStatusNames[static_cast<size_t>(result.status)]},
          {"reason", result.reason.empty() ? Json() : Json(result.reason)},
          {"error", json_of(result.error)},
          {"tolerance", json_of(result.tolerance)},
          {"bytes", ran ? Json(result.cost.bytes) : Json()},
          {"flops", ran ? Json(result.cost.flops) : Json()},
          {"warm", rates_json(result.warm)},
          {"cold", rates_json(result.cold)},
          {"graphs_per_second", json_of(result.graphs_per_second)},
          {"time_ratio", json_of(result.time_ratio)}};
}

void print_table_head(const Json& report) {
  const Json& roofline = report["roofline"];
  fmt::print("{}; {}; graft {}, {}\nMeasured peaks: {} GB/s from memory", cell(report["hardware"]),
             cell(report["precision"]), cell(report["graft"]), cell(report["versions"]),
             rounded(roofline, "gb_per_second", 1, 0));
  for (const auto& [precision, rate] : roofline["gflop_per_second"].items())
    fmt::print(", {:.0f} GFLOP/s in {}", rate.get<double>(), precision);
  fmt::print("\n\n");
  print_line(report, {"case", "pass", "batch", "shape", "by"},
             figures({"warm us", "spread %", "cold us", "GB/s", "GFLOP/s", "roof %", "graphs/s", "x graft"}));
}

void print_table_row(const Json& report, const Json& result) {
  std::vector<std::string> shape;
  for (const Json& value : result["shape"]) shape.push_back(value.dump());
  const Json &warm = result["warm"], &cold = result["cold"];
  print_line(
      report,
      {cell(result["name"]), cell(result["pass"]), cell(result["batch"]),
       fmt::format("{}", fmt::join(shape, "x")), cell(result["implementation"])},
      warm.is_null()
          ? cell(result["status"]) + ": " + cell(result["reason"])
          : figures({rounded(warm, "median_seconds", 1e6, 1), rounded(warm, "spread", 100, 0),
                     rounded(cold, "median_seconds", 1e6, 1), rounded(warm, "gb_per_second", 1, 1),
                     rounded(warm, "gflop_per_second", 1, 1), rounded(warm, "roofline_percent", 1, 0),
                     rounded(result, "graphs_per_second", 1, 0), rounded(result, "time_ratio", 1, 2)}));
}

void print_csv_head() {
  std::vector<std::string> names(kResultColumns.begin(), kResultColumns.end());
  for (const std::string state : {"warm_", "cold_"})
    for (const char* column : kRateColumns) names.push_back(state + column);
  names.insert(names.end(), kSettingColumns.begin(), kSettingColumns.end());
  fmt::print("{}", csv_line(names));
}

void print_csv_row(const Json& report, const Json& result) {
  std::vector<std::string> cells;
  cells.reserve(kResultColumns.size() + 2 * kRateColumns.size() + kSettingColumns.size());
  for (const char* column : kResultColumns) cells.push_back(cell(result[column]));
  for (const char* state : {"warm", "cold"})
    for (const char* column : kRateColumns)
      cells.push_back(result[state].is_null() ? "" : cell(result[state][column]));
  for (const char* column : kSettingColumns) cells.push_back(cell(report[column]));
  fmt::print("{}", csv_line(cells));
}

}  // namespace graft::cli
