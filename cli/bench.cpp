// graft bench: checks and times kernels and whole steps.
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>

#include "cli/bench_report.hpp"
#include "cli/console.hpp"
#include "cli/json_text.hpp"
#include "cli/subcommands.hpp"
#include "data/cell_text.hpp"
#include "data/molecule_rows.hpp"
#include "data/tables/edge_list.hpp"
#include "engine/names.hpp"
#include "options/device_settings.hpp"

namespace graft::cli {
namespace {

constexpr int kPowerLawNodes = 20'000;
constexpr int kMostPoolMolecules = 100'000;
constexpr double kMostCredibleShare = 1.25;  // of the roofline, which is itself measured

struct BenchSettings {
  std::vector<std::string> names, scales, edge_files;
  std::string data, smiles_column, arch;
  std::vector<int> batch_sizes{32}, nodes, degrees, widths{64, 512};
  int queries = OptimizerOptions{}.queries, probe_chunk = 0;
  double seconds = 0.05;
  bool json = false, csv = false, with_edges = false;
  DeviceSettings device;
};

std::vector<Graph> read_pool(const BenchSettings& settings) {
  std::vector<Graph> pool;
  std::vector<RowProblem> skipped;
  MoleculeRows rows(settings.data, {settings.smiles_column}, MoleculeFeatures::ogb, settings.device.threads);
  std::vector<MoleculeRow> chunk;
  while (!(chunk = rows.next_chunk()).empty() && pool.size() < kMostPoolMolecules) {
    for (auto& [row, molecule] : chunk) {
      if (molecule.problem.empty())
        pool.push_back(std::move(molecule.graph));
      else
        skipped.push_back({row.line, molecule.problem});
    }
  }
  std::vector<std::string> notes = rows.notes();
  if (!chunk.empty()) notes.push_back(fmt::format("batches come from its first {} molecules", pool.size()));
  report(settings.data, notes, skipped, "graft inspect");
  if (pool.empty()) throw InputError("it has no molecule that can be used");
  return pool;
}

std::vector<bench::Sample> samples_of(const BenchSettings& settings) {
  const auto name_of_file = [](const std::filesystem::path& path) { return path.filename().string(); };
  std::vector<bench::Sample> samples;
  if (!settings.data.empty()) {
    const std::vector<Graph> pool = naming_file(settings.data, [&] { return read_pool(settings); });
    for (const int size : settings.batch_sizes)
      samples.push_back(bench::sample_of(name_of_file(settings.data), pool, size));
  }
  for (const std::string& file : settings.edge_files) {
    const EdgeList list = read_edge_list(file, bench::kMostSampleItems);
    report(file, list.notes);
    samples.push_back(bench::single_graph(name_of_file(file), list.nodes, list.edges));
  }
  for (const int degree : settings.degrees) {
    for (const int nodes : settings.nodes.empty() ? std::vector{kPowerLawNodes} : settings.nodes)
      samples.push_back(bench::power_law_graph(nodes, degree));
  }
  if (settings.degrees.empty() && (samples.empty() || !settings.nodes.empty())) {
    for (const int nodes : settings.nodes.empty() ? std::vector{0} : settings.nodes)
      for (const int size : settings.batch_sizes) samples.push_back(bench::generated_molecules(size, nodes));
  }
  // A label is a batch's key in the JSON.
  std::map<std::string, int> uses;
  for (bench::Sample& sample : samples)
    if (const int use = ++uses[sample.label]; use > 1) sample.label += fmt::format(" ({})", use);
  return samples;
}

bench::Sweep sweep_of(const BenchSettings& settings) {
  const Architecture architecture = parse_architecture(settings.arch);
  bench::Sweep sweep{
      .names = settings.names,
      .widths = settings.widths,
      .setting = {architecture, from_name<Precision>(settings.device.precision), settings.queries,
                  settings.device.probe_chunk(settings.probe_chunk), settings.device.threads}};
  for (const std::string& scale : settings.scales)
    sweep.scales.push_back(static_cast<Scale>(parse_gene_value(Gene::scale, scale)));
  if (folded(settings.arch).find("scale") != std::string::npos) sweep.scales.push_back(architecture.scale());
  if (sweep.scales.empty()) sweep.scales = {Scale::mini, Scale::small, Scale::large};
  if (sweep.names.empty()) {
    // All pairs of a large graph, and SZO's many passes, are run only when asked for.
    const bool large = !settings.edge_files.empty() || !settings.degrees.empty();
    sweep.names = large ? std::vector<std::string>{"aggregation"} : bench::benchmark_names();
    if (settings.scales.empty()) std::erase(sweep.names, "szo");
  }
  bench::check_widths(sweep);
  sweep.samples = samples_of(settings);
  return sweep;
}

void note_idle_options(const Command& command, const BenchSettings& settings, const bench::Sweep& sweep) {
  const auto idle = [&](const char* flag, bool unused, const char* when) {
    if (unused && command.given(flag)) note(fmt::format("{} has no effect {}", flag, when));
  };
  const bool generates_molecules =
      settings.degrees.empty() && (settings.edge_files.empty() || !settings.nodes.empty());
  idle("--smiles-column", settings.data.empty(), "without --data");
  idle("--batch-size", settings.data.empty() && !generates_molecules,
       "on the one graph of --edges or --degree");
  idle("--width", std::ranges::none_of(sweep.names, bench::is_aggregation),
       "without an aggregation; see --scale");
}

void run(const Command& command, BenchSettings& settings) {
  if (command.given("--data") && settings.data.empty()) throw InputError("--data names no file");
  if (settings.json && settings.csv) throw InputError("give --json or --csv, not both");
  if (settings.with_edges && !settings.json) throw InputError("--with-edges needs --json");
  const std::unique_ptr<Backend> backend = settings.device.open(note);
  const bench::Sweep sweep = sweep_of(settings);
  note_idle_options(command, settings, sweep);
  const std::vector<bench::Case> cases = bench::cases_of(sweep);
  const bench::Timer timer(*backend, settings.seconds);
  const bench::Roofline roofline = timer.roofline(sweep.setting.precision);

  Json report = bench_setting(*backend, settings.device, sweep, roofline, settings.with_edges);
  const bool table = !settings.json && !settings.csv;
  if (table) print_table_head(report);
  if (settings.csv) print_csv_head();
  int failed = 0, incredible = 0;
  for (size_t done = 0; done < cases.size(); ++done) {
    if (!table) note(fmt::format("case {} of {}: {}", done + 1, cases.size(), cases[done].name));
    for (const bench::Result& result : bench::run_case(*backend, timer, roofline, cases[done])) {
      failed += result.status == bench::Status::failed ? 1 : 0;
      incredible += result.warm && result.warm->roofline_share > kMostCredibleShare ? 1 : 0;
      const Json& row = report["results"].emplace_back(json_of(result));
      if (table) print_table_row(report, row);
      if (settings.csv) print_csv_row(report, row);
    }
    std::fflush(stdout);
  }
  if (settings.json) fmt::print("{}", json_text(report));
  if (incredible > 0) {
    note(fmt::format("the measured peaks are too low, for {} passed them by far; is the machine busy?",
                     counted(incredible, "result")));
  }
  if (failed > 0) throw std::runtime_error(counted(failed, "measurement") + " failed");
}

}  // namespace

void add_bench(Program& program) {
  Command& command = program.add("bench", "Check and time kernels and whole steps");
  const auto settings = std::make_shared<BenchSettings>();
  command.choices("NAME", settings->names, bench::benchmark_names(),
                  "Default: all, but szo only with --scale, and only aggregation with --edges or --degree");
  settings->device.declare(command);
  settings->device.declare_precision(command);
  command.number("--seconds", settings->seconds, {0, 3600},
                 "Of each timing, which takes at least three samples");
  command.flag("--json", settings->json, "Print JSON");
  command.flag("--csv", settings->csv, "Print CSV");
  command.flag("--with-edges", settings->with_edges, "Put each batch's edges in the JSON");

  command.heading("Batches (default: generated molecules)");
  command.text("--data", settings->data, "A CSV of SMILES to draw from (default: none)");
  command.text("--smiles-column", settings->smiles_column, "Default: found by its name or its contents");
  command.number("--batch-size", settings->batch_sizes, {1, 1 << 20}, "Graphs in a batch");
  command.number("--nodes", settings->nodes, {1, bench::kMostSampleItems},
                 "Generate graphs of these sizes (default: as molecules)");
  command.number("--degree", settings->degrees, {1, 4096},
                 "Generate one power-law graph of this mean degree, with --nodes or 20000 (default: none)");
  command.texts("--edges", settings->edge_files,
                "One graph, as a file of node pairs; repeatable (default: none)");

  command.heading("Shapes");
  const auto scales = gene_values(Gene::scale);
  command.choices("--scale", settings->scales, {scales.begin(), scales.end()}, "Default: mini,small,large");
  command.number("--width", settings->widths, {1, kMaxWidth}, "Of the aggregations");
  command.text("--arch", settings->arch,
               "Genes of the steps' model, and attention's terms (default: train's)");
  command.number("--queries", settings->queries, {1, 1e4}, "szo, perturbation: directions in one estimate");
  command.number("--probe-chunk", settings->probe_chunk, {1, 1024},
                 "szo, perturbation: probes evaluated together; even (default: by device)");
  command.example("graft bench attention adam --data BBBP.csv --batch-size 32,128 --scale mini");
  command.on_run([&command, settings] { run(command, *settings); });
}

}  // namespace graft::cli
