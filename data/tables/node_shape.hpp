#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/tables/table_shape.hpp"

namespace graft {

// The shape of a node table, from its first lines. `expected` holds names that a header is likely to have.
// Throws InputError if there are no rows.
TableShape find_node_shape(std::span<const Line> first_lines, const std::vector<std::string>& expected);

}  // namespace graft
