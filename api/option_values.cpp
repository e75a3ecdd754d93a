#include "api/option_values.hpp"

#include <fmt/core.h>

namespace graft::engine {
namespace {

std::vector<std::string> words_of(const std::vector<std::string>& words) { return words; }
std::vector<std::string> words_of(const auto& value) { return {fmt::format("{}", value)}; }

}  // namespace

void set_options(const Options& options, Command& command) {
  for (const auto& [key, value] : options)
    command.set(key, std::visit([](const auto& held) { return words_of(held); }, value));
}

void declare_gpu(Command& command, DeviceSettings& device) {
  device.cache = "none";
  command.number("--gpu", device.gpu_turn, {0, 1023}, "Among the visible ones, counted round");
}

}  // namespace graft::engine
