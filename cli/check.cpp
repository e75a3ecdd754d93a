// graft check: the CUDA backend against the CPU's, on this machine's card.
#include <fmt/format.h>

#include "cli/console.hpp"
#include "cli/subcommands.hpp"
#include "engine/backend_check.hpp"
#include "engine/names.hpp"
#include "options/device_settings.hpp"

namespace graft::cli {
namespace {

void check(bool quick) {
  DeviceSettings gpu_settings, cpu_settings;
  gpu_settings.kind = "cuda";
  cpu_settings.kind = "cpu";
  const auto gpu = gpu_settings.open(note), cpu = cpu_settings.open(note);
  const std::vector<CheckCase> cases = check_cases(quick);
  int failed = 0;
  fmt::print("Relative differences between {} and the CPU:\n", gpu->description());
  fmt::print("{:7}{:9}{:9}{:9}{:8}{}\n", "", "output", "gradient", "loss", "repeats", "case");
  for (const CheckCase& check : cases) {
    const CheckResult result = run_check(*cpu, *gpu, check);
    failed += result.passed ? 0 : 1;
    fmt::print("{:7}{:<9.1e}{:<9.1e}{:<9.1e}{:8}{}, {}, {}\n", result.passed ? "ok" : "FAILED", result.output,
               result.gradient, result.loss, result.repeats ? "yes" : "NO", name_of(check.method),
               name_of(check.loss), check.architecture);
    std::fflush(stdout);
  }
  fmt::print("{} passed, {} failed\n", cases.size() - failed, failed);
  if (failed > 0)
    throw std::runtime_error("the CUDA backend disagrees with the CPU's on this card; use --device cpu");
}

}  // namespace

void add_check(Program& program) {
  Command& command = program.add("check", "Compare the CUDA backend with the CPU's on this machine's GPU");
  const auto quick = std::make_shared<bool>();
  command.flag("--quick", *quick, "Run two small cases only");
  command.example("graft check");
  command.on_run([quick] { check(*quick); });
}

}  // namespace graft::cli
