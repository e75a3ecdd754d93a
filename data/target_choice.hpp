// Which columns to learn, and as what task, where the user has not said.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/label_column.hpp"

namespace graft {

// Those of `columns` that are clearly the targets, with a note. Throws InputError, listing the candidates,
// where that is not clear.
std::vector<LabelColumn> choose_targets(std::vector<LabelColumn> columns,
                                        const std::vector<std::string>& molecule_columns,
                                        std::optional<Task> task, std::vector<std::string>& notes);

// Throws InputError unless one task suits all of `targets`, each of which has labels.
Task infer_task(const std::vector<LabelColumn>& targets, std::vector<std::string>& notes);

}  // namespace graft
