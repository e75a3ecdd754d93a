// Writes small datasets for tests, and flattens what was read for comparison.
#pragma once

#include <zlib.h>

#include <cmath>
#include <map>

#include "data/read_dataset.hpp"
#include "tests/data/scratch_folder.hpp"

namespace graft {

using Files = std::map<std::string, std::string>;  // a path within the folder, and its bytes
using Counts = std::vector<int64_t>;
using Names = std::vector<std::string>;

// A name that ends in .gz is gzipped.
inline void write_files(const std::filesystem::path& folder, const Files& files) {
  for (const auto& [name, bytes] : files) {
    const std::filesystem::path path = folder / name;
    std::filesystem::create_directories(path.parent_path());
    gzFile file = gzopen(path.c_str(), name.ends_with(".gz") ? "wb" : "wbT");
    gzwrite(file, bytes.data(), static_cast<unsigned>(bytes.size()));
    gzclose(file);
  }
}

inline Files with(Files files, const Files& changes) {
  for (const auto& [name, bytes] : changes) files[name] = bytes;
  return files;
}

inline Files without(Files files, const Names& names) {
  for (const std::string& name : names) files.erase(name);
  return files;
}

inline Dataset load_files(const Files& files, const ReadOptions& options = {}) {
  const ScratchFolder scratch;
  write_files(scratch / "set", files);
  return read_dataset(scratch / "set", options);
}

inline std::string refusal_of_files(const Files& files, const ReadOptions& options = {}) {
  return refusal([&] { load_files(files, options); });
}

inline ReadOptions trained_on(const Dataset& dataset) {
  return {.trained = TrainedFeatures{dataset.graphs.schema(), dataset.features}};
}

inline ReadOptions fine_tuning(const Dataset& dataset, ReadOptions options = {}) {
  options.trained = trained_on(dataset).trained;
  options.labelled = true;
  return options;
}

// Such as "1>0 0>1|2>0": each graph's edges, in the order of their codes.
inline std::string edges_of(const Dataset& dataset) {
  std::string text;
  for (int index = 0; index < dataset.graphs.size(); ++index) {
    if (index > 0) text += '|';
    const GraphView graph = dataset.graphs[index];
    for (int node = 0; node < graph.nodes; ++node) {
      for (const int source : graph.incoming.row(node)) {
        if (!text.empty() && text.back() != '|') text += ' ';
        text += std::to_string(source) + '>' + std::to_string(node);
      }
    }
  }
  return text;
}

inline std::vector<int32_t> edge_codes_of(const Dataset& dataset) {
  std::vector<int32_t> codes;
  for (int index = 0; index < dataset.graphs.size(); ++index) {
    for (const int32_t code : dataset.graphs[index].edge_codes) codes.push_back(code);
  }
  return codes;
}

// With -99 for a missing one.
inline std::vector<double> labels_of(const Dataset& dataset) {
  std::vector<double> labels = dataset.labels;
  std::ranges::replace_if(labels, [](double label) { return std::isnan(label); }, -99);
  return labels;
}

inline bool same_data(const Dataset& one, const Dataset& other) {
  const NodeFeatures &first = one.graphs.features(), &second = other.graphs.features();
  return one.graphs.schema() == other.graphs.schema() && edges_of(one) == edges_of(other) &&
         edge_codes_of(one) == edge_codes_of(other) && first.codes == second.codes &&
         first.dense == second.dense && first.sparse.columns == second.sparse.columns &&
         one.task == other.task && labels_of(one) == labels_of(other);
}

inline std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

}  // namespace graft
