// Which columns of a node table hold the ids, the labels, the split and the features.
// All throw InputError where that is unclear, listing the candidates.
#pragma once

#include <filesystem>
#include <span>

#include "data/read_options.hpp"
#include "data/tables/column_summary.hpp"
#include "data/tables/table_shape.hpp"

namespace graft {

struct NodeColumns {
  std::vector<int> targets;
  std::optional<int> split;
  std::vector<int> masks;              // which give the split if no column does
  std::vector<int> reals, categories;  // for a trained model, in its order
};

// Those that tell a header from a row of data.
std::vector<std::string> expected_names(const ReadOptions& options);

// The features of `options.trained`, found by name. Empty unless a node table gave them.
NodeColumns trained_columns(const TableShape& shape, const ReadOptions& options);

// Where no option or name decides, the ids that the first edges use may.
int choose_id_column(const std::filesystem::path& table, const std::filesystem::path& edges,
                     const TableShape& shape, const ReadOptions& options);

// Notes the choice, and each column that is set aside. `class_is_last` is a format's custom.
// With a trained model the features are its own, and can have no other role.
NodeColumns choose_columns(const TableShape& shape, int id_column, std::span<const ColumnSummary> summaries,
                           bool class_is_last, const ReadOptions& options, std::vector<std::string>& notes);

}  // namespace graft
