// The options that choose where work runs.
#pragma once

#include "engine/inference.hpp"
#include "options/command.hpp"

namespace graft {

struct DeviceSettings {
  DeviceSettings();

  void declare(Command& command);
  void declare_threads(Command& command);
  void declare_cache(Command& command);
  void declare_precision(Command& command);
  // Says which device it took and, if "auto" led to the CPU, why. Leaves that device in `kind`.
  // Throws InputError for fp16 on the CPU.
  std::unique_ptr<Backend> open(const Notes& note);
  // Once open: one more backend on that device, for the calling thread.
  std::unique_ptr<Backend> open_another() const;
  // Before open(): this is one of several processes on its machine, and takes its turn of the GPUs and,
  // unless told how many, its share of the cores.
  void share_machine(int index, int count, bool threads_are_given);
  // Once open: `asked`, or the device's default for 0. Throws InputError for an odd one above 1.
  int probe_chunk(int asked) const;
  EncodingOptions encoding_options(const Notes& note) const;

  std::string cache;
  std::string kind = "auto";
  std::string precision = "fp32";
  int threads;      // of each worker
  int workers = 1;  // a search's
  int gpu_turn = 0;
};

}  // namespace graft
