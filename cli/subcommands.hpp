// Each adds one subcommand, from the file of its name.
#pragma once

#include "options/command.hpp"

namespace graft::cli {

class Processes;

// `processes` are those that run the command together, or null for one alone.
void add_train(Program& program, Processes* processes);
void add_search(Program& program, Processes* processes);

void add_predict(Program& program);
void add_inspect(Program& program);
void add_bench(Program& program);
void add_check(Program& program);

}  // namespace graft::cli
