// One graph in an npz: SciPy CSR matrices under adj_* and attr_*, and a label for each node.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <utility>

#include "data/cell_text.hpp"
#include "data/formats/npz_archive.hpp"
#include "data/formats/numbered_labels.hpp"
#include "data/formats/raw_graphs.hpp"
#include "data/formats/readers.hpp"
#include "data/input_error.hpp"
#include "data/limits.hpp"

namespace graft {
namespace {

float next_float(NpyStream& array, int64_t row) {
  const double value = array.next_number();
  if (std::abs(value) <= std::numeric_limits<float>::max()) return static_cast<float>(value);
  array.refuse(fmt::format("row {} has {}, where a finite number of at most 3.4e38 belongs", row, value));
}

void require_size(const NpyStream& array, int64_t size, std::string_view because) {
  if (array.size() != size)
    array.refuse(fmt::format("it has {}, but needs {}: {}", counted(array.size(), "item"), size, because));
}

class CsrMatrix {
 public:
  CsrMatrix(const NpzArchive& archive, const std::string& name, int64_t most_columns, int64_t most_entries)
      : offsets_(archive.open(name + "_indptr")),
        indices_(archive.open(name + "_indices")),
        values_(archive.open(name + "_data")) {
    NpyStream shape = archive.open(name + "_shape");
    require_size(shape, 2, "rows and columns");
    rows_ = shape.next_whole(1, kMaxNodes);
    columns_ = shape.next_whole(0, most_columns);
    require_size(offsets_, rows_ + 1, "one more than there are rows");
    require_size(values_, indices_.size(), "one for each index");
    if (indices_.size() > most_entries)
      indices_.refuse(fmt::format("it has {} items, and the limit is {}", indices_.size(), most_entries));
    offsets_.next_whole(0, 0);
  }

  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }

  // Calls visit(column, value) for each entry of the next row.
  void visit_row(const auto& visit) {
    const int64_t end = offsets_.next_whole(row_ + 1 == rows_ ? indices_.size() : entry_, indices_.size());
    for (; entry_ < end; ++entry_) {
      const auto column = static_cast<int32_t>(indices_.next_whole(0, columns_ - 1));
      visit(column, next_float(values_, row_));
    }
    ++row_;
  }

 private:
  NpyStream offsets_, indices_, values_;
  int64_t rows_ = 0, columns_ = 0, row_ = 0, entry_ = 0;
};

RawGraphs read_adjacency(const NpzArchive& archive, std::vector<std::string>& notes) {
  CsrMatrix matrix(archive, "adj", kMaxNodes, kMaxEdges);
  if (matrix.rows() != matrix.columns())
    throw InputError(fmt::format("array adj_shape: {} by {} is not square", matrix.rows(), matrix.columns()));
  RawGraphs raw;
  int64_t zeros = 0, weighted = 0;
  for (int32_t source = 0; source < matrix.rows(); ++source) {
    matrix.visit_row([&](int32_t target, float weight) {
      if (weight != 0) raw.edges.push_back({source, target});
      zeros += weight == 0;
      weighted += weight != 0 && weight != 1;
    });
  }
  if (zeros > 0) notes.push_back("set aside " + counted(zeros, "edge") + " of weight 0");
  if (weighted > 0) notes.push_back("weights are not used; they are not 1 on " + counted(weighted, "edge"));
  raw.sizes = {static_cast<int>(matrix.rows())};
  raw.edge_counts = {std::ssize(raw.edges)};
  return raw;
}

// SciPy allows a row's entries in any order, and sums those that share a column.
RealRows read_sparse_features(const NpzArchive& archive, int nodes) {
  CsrMatrix matrix(archive, "attr", kMaxSparseColumns, kMaxFeatureValues);
  if (matrix.rows() != nodes)
    throw InputError(fmt::format("array attr_shape: {} rows do not fit {} nodes", matrix.rows(), nodes));
  RealRows reals(matrix.columns());
  std::vector<float> sums(matrix.columns()), values;
  std::vector<bool> present(matrix.columns());
  std::vector<int32_t> columns;
  for (int node = 0; node < nodes; ++node) {
    columns.clear();
    values.clear();
    matrix.visit_row([&](int32_t column, float value) {
      if (!present[column]) columns.push_back(column);
      present[column] = true;
      sums[column] += value;
    });
    std::ranges::sort(columns);
    for (const int32_t column : columns) {
      if (!std::isfinite(sums[column]))
        throw InputError(fmt::format("array attr_data: row {} has entries that sum past 3.4e38", node));
      values.push_back(std::exchange(sums[column], 0));
      present[column] = false;
    }
    reals.add(columns, values);
  }
  return reals;
}

RealRows read_dense_features(NpyStream array, int nodes) {
  const NpyHeader& header = array.header();
  if (header.shape.size() != 2 || header.shape[0] != nodes)
    array.refuse(fmt::format("it should be a matrix with a row for each of {}", counted(nodes, "node")));
  if (header.fortran_order) array.refuse("it is in Fortran order; save numpy.ascontiguousarray() of it");
  RealRows reals(header.shape[1]);
  std::vector<float> row(reals.columns());
  for (int node = 0; node < nodes; ++node) {
    for (float& value : row) value = next_float(array, node);
    reals.add(row);
  }
  return reals;
}

// Names are a convenience, so those that cannot be used are only noted.
Cells read_names(const NpzArchive& archive, const std::string& key, int64_t fewest, int64_t most,
                 std::vector<std::string>& notes) {
  Cells names;
  if (!archive.has(key)) return names;
  NpyStream array = archive.open(key);
  if (!array.header().is_text() && !array.header().is_number()) {
    notes.push_back(key + " is not read, as it is no plain array of strings");
  } else if (array.size() < fewest || array.size() > most) {
    notes.push_back(fmt::format("{} is not used, as its {} do not fit", key, counted(array.size(), "name")));
  } else {
    for (int64_t index = 0; index < array.size(); ++index) names.add(array.next_text());
  }
  return names;
}

NumberedLabels read_node_labels(const NpzArchive& archive, int nodes, std::vector<std::string>& notes) {
  NpyStream array = archive.open("labels");
  require_size(array, nodes, "one for each node");
  NumberedLabels labels;
  double largest = 0;
  for (int node = 0; node < nodes; ++node) {
    const double value = labels.values.emplace_back(array.next_number());
    if (std::abs(value) > std::numeric_limits<float>::max())
      array.refuse(fmt::format("item {} is {}, and a label's limit is 3.4e38", node, value));
    if (value > largest) largest = value;
  }
  const auto classes = static_cast<int64_t>(std::min<double>(largest, kMaxNumberedClasses)) + 1;
  const Cells names = read_names(archive, "class_names", classes, kMaxNumberedClasses, notes);
  for (size_t index = 0; index < names.size(); ++index) labels.class_names.emplace_back(names[index]);
  if (std::set(labels.class_names.begin(), labels.class_names.end()).size() < names.size()) {
    notes.emplace_back("class_names is not used, as it repeats a name");
    labels.class_names.clear();
  }
  return labels;
}

Dataset read_archive(const std::filesystem::path& file, const ReadOptions& options) {
  const NpzArchive archive(file);
  if (!archive.has("adj_indptr")) {
    throw InputError(fmt::format(
        "a graph needs the arrays adj_indptr, adj_indices, adj_data and adj_shape, but this has {}; "
        "scripts/export_pyg.py converts any dataset that PyTorch Geometric reads",
        archive.keys().empty() ? "none" : listed(archive.keys())));
  }
  Dataset dataset{.format = Format::npz, .files = {file}, .level = Level::node};
  RawGraphs raw = read_adjacency(archive, dataset.notes);
  const int nodes = raw.sizes[0];
  if (archive.has("attr_indptr") || archive.has("attr_data")) {
    raw.reals = read_sparse_features(archive, nodes);
  } else if (archive.has("attr_matrix")) {
    raw.reals = read_dense_features(archive.open("attr_matrix"), nodes);
  }
  dataset.ids = read_names(archive, "node_names", nodes, nodes, dataset.notes);
  if (archive.has("labels") && options.reads_labels())
    set_labels(read_node_labels(archive, nodes, dataset.notes), options, dataset);

  const std::set<std::string> known{"adj data",    "adj indices",  "adj indptr",  "adj shape",
                                    "attr data",   "attr indices", "attr indptr", "attr shape",
                                    "attr matrix", "labels",       "class names", "node names"};
  std::vector<std::string> others = archive.keys();
  std::erase_if(others, [&](const std::string& key) { return known.contains(folded(key)); });
  if (!others.empty()) dataset.notes.push_back("arrays that are not used: " + listed(others));
  build_graphs(std::move(raw), options, dataset);
  return dataset;
}

}  // namespace

Dataset read_npz(const std::filesystem::path& file, const ReadOptions& options) {
  return naming_file(file, [&] { return read_archive(file, options); });
}

}  // namespace graft
