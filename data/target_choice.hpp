// Which columns to learn, and as what task, where the user has not said.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/label_column.hpp"

namespace graft {

bool is_identifier_name(std::string_view spelling);  // such as id, compound_id or num

// Those of `columns` that are clearly the targets, with a note. Throws InputError, listing the candidates,
// where that is not clear.
std::vector<LabelColumn> choose_targets(std::vector<LabelColumn> columns,
                                        const std::vector<std::string>& molecule_columns,
                                        std::optional<Task> task, std::vector<std::string>& notes);

// Leaves out the columns without any label, with a note. Throws InputError if that is all of them.
void drop_unlabelled(std::vector<LabelColumn>& columns, std::vector<std::string>& notes);

// Sets the task, targets and labels of a dataset that has its level and lines. Throws InputError unless one
// task suits all of `targets`, each of which has labels.
void set_labels(const std::vector<LabelColumn>& targets, std::optional<Task> task, Dataset& dataset);

}  // namespace graft
