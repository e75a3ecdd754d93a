// The published defaults of GROVER and CoMPT, and the options that only CoMPT has.
#pragma once

#include "engine/model_config.hpp"
#include "options/command.hpp"

namespace graft {

struct JobSettings;

struct BackboneSettings {
  void declare(Command& command);
  // From the model of --init. Throws InputError for an option that contradicts it.
  void adopt(const ComptOptions& options);
  // Once the defaults are in.
  ComptOptions compt() const;

  Backbone kind = Backbone::transformer;
  int head_layers = -1;
  std::string distance_kernel, norm;
  double lr_factor = 0;
};

// Once the kind is known. Throws InputError for options that it has no use for.
void apply_backbone_defaults(const Command& command, JobSettings& settings);
// Those that depend on the task, before the Transformer's would be settled.
void resolve_backbone(Task task, JobSettings& settings);
// What that leaves in a config: the rate under AdamW's step, and all of CoMPT's that follows from the task.
Json published_rate(Backbone kind, Task task);
Json compt_defaults(Task task);
// Throws InputError where the sizes do not suit it.
ModelConfig backbone_model(const JobSettings& settings);

}  // namespace graft
