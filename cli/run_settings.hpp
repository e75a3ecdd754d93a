// The options that train and search have beyond one training's: its files, and its seeds.
#pragma once

#include "options/job_settings.hpp"

namespace graft::cli {

struct RunSettings : JobSettings {
  void declare_run(Command& command);
  // Applies --config, or its part under `section` where it has one, and checks what needs no data.
  void complete_run(Command& command, const char* section = nullptr);
  // So that a config works from any folder.
  void make_paths_absolute();

  std::string out, config;
  std::string init;  // train's, as the next is
  bool profile = false;
  bool overwrite = false;
  int repeat = 1;
  int sharpness_draws = -1;  // by the run's length
};

}  // namespace graft::cli
