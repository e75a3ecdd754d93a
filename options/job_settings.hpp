// The options of one training, whatever its genes, and how they become its job.
#pragma once

#include "engine/trainer.hpp"
#include "options/backbone_settings.hpp"
#include "options/data_settings.hpp"
#include "options/device_settings.hpp"
#include "options/optimizer_settings.hpp"
#include "options/split_settings.hpp"

namespace graft {

inline constexpr int kDefaultEpochs = 50;
inline constexpr int kFullBatchEpochFactor = 6;  // on the defaults, since an epoch is then one step
inline constexpr Bounds kEpochBounds{1, 1e7}, kSeedBounds{0, 1e15};

struct JobSettings {
  // All but the data's. Ends with those of the schedule, so that a command can add its own there.
  void declare(Command& command);
  // Checks what needs no data. `fill_in` may first set options that the user left out.
  void complete(Command& command, const Notes& note, const std::function<void()>& fill_in = nullptr);
  // Settles the defaults that depend on the data and the device.
  void resolve(const Dataset& dataset, const Notes& note);

  // Throws InputError where the sizes do not suit the architecture.
  ModelConfig sized(const Architecture& architecture, bool plain = false) const;
  TrainingJob job(const Architecture& architecture, int64_t run_seed, bool plain = false) const;

  DataSettings data;
  DeviceSettings device;
  BackboneSettings backbone;
  bool fine_tunes = false;
  SplitSettings split;
  int64_t seed = 0;

  ModelSize size;  // 0 leaves a number to the scale
  std::string readout;
  bool full_batch = false;
  Sampling sampling{0, 0};  // 0 is not set
  int mask_hops = ModelConfig{}.mask_hops;
  int top_k = 0;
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

}  // namespace graft
