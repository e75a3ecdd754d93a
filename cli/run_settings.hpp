// The options that train and search share, and how they become a training job.
#pragma once

#include "cli/data_settings.hpp"
#include "cli/device.hpp"
#include "engine/trainer.hpp"

namespace graft::cli {

inline constexpr int kDefaultEpochs = 50;
inline constexpr Bounds kEpochBounds{1, 1e7};

struct RunSettings {
  // Ends with the options of the schedule, so that a command can add its own there.
  void declare(Command& command);
  // Applies --config, or its part under `section` where it has one, and checks what needs no data.
  void complete(Command& command, const char* section = nullptr);
  // Settles the defaults that depend on the task and the device.
  void resolve(Task task);

  // Throws InputError where the sizes do not suit the architecture.
  ModelConfig sized(const Architecture& architecture) const;
  TrainingJob job(const Architecture& architecture, int64_t run_seed) const;

  DataSettings data;
  DeviceSettings device;
  std::string out, config;
  bool overwrite = false;
  bool profile = false;
  std::string split = "random";
  int64_t seed = 0;
  int repeat = 1;

  ModelSize size;  // 0 leaves a number to the scale
  std::string readout;
  int mask_hops = ModelConfig{}.mask_hops;
  std::vector<double> dropout{0.1};
  std::string loss;
  std::string method = "adamw";
  OptimizerOptions optimizer{.probe_chunk = 0};
  Schedule schedule{.epochs = kDefaultEpochs};
};

// The command's options as config.json holds them.
Json config_of(const Command& command);
// Makes a config that of one model, for `graft train`.
void set_model(Json& config, const ModelConfig& model);

}  // namespace graft::cli
