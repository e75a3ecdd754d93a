// The options that train and search share, and how they become a training job.
#pragma once

#include "cli/backbone_settings.hpp"
#include "cli/data_settings.hpp"
#include "cli/device.hpp"
#include "cli/optimizer_settings.hpp"
#include "cli/split_settings.hpp"
#include "engine/trainer.hpp"

namespace graft::cli {

inline constexpr int kDefaultEpochs = 50;
inline constexpr int kFullBatchEpochFactor = 6;  // on the defaults, since an epoch is then one step
inline constexpr Bounds kEpochBounds{1, 1e7};

struct RunSettings {
  // Ends with the options of the schedule, so that a command can add its own there.
  void declare(Command& command);
  // Applies --config, or its part under `section` where it has one, and checks what needs no data.
  void complete(Command& command, const char* section = nullptr);
  // Settles the defaults that depend on the data and the device.
  void resolve(const Dataset& dataset);

  // Throws InputError where the sizes do not suit the architecture.
  ModelConfig sized(const Architecture& architecture, bool plain = false) const;
  TrainingJob job(const Architecture& architecture, int64_t run_seed, bool plain = false) const;

  DataSettings data;
  DeviceSettings device;
  std::string out, config;
  std::string init;  // train's, as the next is
  BackboneSettings backbone;
  bool overwrite = false;
  bool profile = false;
  SplitSettings split;
  int64_t seed = 0;
  int repeat = 1;

  ModelSize size;  // 0 leaves a number to the scale
  std::string readout;
  bool full_batch = false;
  Sampling sampling{0, 0};  // 0 is not set
  int mask_hops = ModelConfig{}.mask_hops;
  int top_k = 0;
  int sharpness_draws = -1;  // by the run's length
  std::vector<double> dropout;
  double feature_dropout = 0;
  std::string loss, metric, class_weights;
  OptimizerSettings optimizer;
  Schedule schedule{.epochs = kDefaultEpochs};
  std::string decay = "linear";
};

// Of a model's five sizes.
struct SizeOption {
  const char *flag, *key, *help;
  int ModelSize::* member;
  int most;
};
std::span<const SizeOption> size_options();

std::string default_readout(Task task);  // of whole graphs
std::string default_loss(Task task);

}  // namespace graft::cli
