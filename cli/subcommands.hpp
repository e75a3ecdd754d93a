// Each adds one subcommand, from the file of its name.
#pragma once

#include "cli/command.hpp"

namespace graft::cli {

void add_train(Program& program);
void add_search(Program& program);
void add_predict(Program& program);
void add_inspect(Program& program);
void add_bench(Program& program);
void add_check(Program& program);

}  // namespace graft::cli
