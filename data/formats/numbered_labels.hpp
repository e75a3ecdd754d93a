// Labels that are numbers, as all the graph formats have them, to a dataset's task and targets.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "data/formats/number_file.hpp"
#include "data/read_options.hpp"

namespace graft {

struct NumberedLabels {
  std::vector<std::string> names{"label"};  // of the columns
  std::vector<double> values;               // [rows, columns]; NaN is missing
  std::vector<std::string> class_names;     // if there are any, every value is a place in them
  std::optional<Task> task;                 // the format's custom, which the options overrule
};

// NaN where the cell is empty, or says so.
double read_label(NumberFile& file, size_t column);

// A row for each of `rows` graphs or nodes, as `noun` says. An empty row is a row of missing labels if the
// count needs it, and is otherwise passed over.
NumberedLabels read_labels(const std::filesystem::path& path, int64_t rows, std::string_view noun,
                           bool decimal_commas, std::vector<std::string>& notes);

// For a dataset whose level is set. Its InputErrors leave naming the file to the caller.
void set_labels(const NumberedLabels& labels, const ReadOptions& options, Dataset& dataset);

}  // namespace graft
