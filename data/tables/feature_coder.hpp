// Turns the cells of a node table's feature columns into real values and codes, row by row.
#pragma once

#include <span>
#include <unordered_map>

#include "data/formats/raw_graphs.hpp"
#include "data/line_tally.hpp"
#include "data/tables/node_columns.hpp"

namespace graft {

// Throws InputError for numbers that could be read in two ways, and past the limits on features.
class FeatureCoder {
 public:
  FeatureCoder(const TableShape& shape, const NodeColumns& columns, std::span<const ColumnSummary> summaries,
               int64_t rows, const std::optional<TrainedFeatures>& trained);

  void add(const Row& row);
  RawGraphs finish(std::vector<std::string>& notes) &&;  // with the features alone

 private:
  // The cells that one note is about.
  struct Gaps {
    int64_t cells = 0, last_line = 0;
    LineTally rows;
    std::string first;

    void add(int64_t line, const std::string& cell, const std::string& column);
  };

  void standardise(std::span<const ColumnSummary> summaries, int64_t rows);
  float real_value(size_t feature, const Row& row);

  NodeColumns columns_;
  std::vector<NumberStyle> styles_;
  std::vector<std::unordered_map<std::string, int32_t>> codes_;
  std::vector<float> row_;
  RawGraphs raw_;
  Gaps missing_, unusable_;
  std::vector<std::string> notes_;
};

}  // namespace graft
