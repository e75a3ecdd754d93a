#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace graft::engine {

using Value = std::variant<bool, int64_t, double, std::string, std::vector<std::string>>;

// The command line's options with the same defaults, named as in config.json:
//   {{"arch", "gnn=gat"}, {"epochs", 20}, {"lr", 3e-4}, {"full_batch", true}}
// A function throws InputError for one that it does not take, and lists those that it does.
using Options = std::map<std::string, Value>;

}  // namespace graft::engine
