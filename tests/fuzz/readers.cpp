// libFuzzer targets for the readers and the checkpoint loader; $GRAFT_FUZZ names one. An input is the files
// of its format, in order, with a form feed between them. Any outcome but a result or an InputError fails.
#include <zip.h>

#include <cstdlib>
#include <map>
#include <utility>

#include "data/read_dataset.hpp"
#include "data/split.hpp"
#include "engine/checkpoint.hpp"
#include "engine/labels.hpp"
#include "tests/data/scratch_folder.hpp"

namespace graft {
namespace {

namespace fs = std::filesystem;

// A name such as a.npz/b.npy is a member of an archive, so that inputs need no checksums.
struct Layout {
  std::string path;
  std::vector<std::string> files;
  std::optional<Format> format;
};

const std::map<std::string, Layout> kLayouts{
    {"smiles", {"a.csv", {"a.csv", "split.csv"}}},
    {"node-table", {"", {"nodes.csv", "edges.csv"}}},
    {"edge-list", {"a.edges", {"a.edges"}, Format::edge_list}},
    {"tu",
     {"",
      {"X_A.txt", "X_graph_indicator.txt", "X_graph_labels.txt", "X_node_labels.txt", "X_edge_labels.txt",
       "X_node_attributes.txt", "X_graph_attributes.txt"}}},
    {"ogb",
     {"",
      {"raw/num-node-list.csv", "raw/num-edge-list.csv", "raw/edge.csv", "raw/node-feat.csv",
       "raw/edge-feat.csv", "raw/graph-label.csv", "raw/node-label.csv", "split/a/train.csv",
       "split/a/valid.csv", "split/a/test.csv", "mapping/mol.csv", "graft.json"}}},
    {"npz",
     {"a.npz",
      {"a.npz/adj_data.npy", "a.npz/adj_indices.npy", "a.npz/adj_indptr.npy", "a.npz/adj_shape.npy",
       "a.npz/attr_data.npy", "a.npz/attr_indices.npy", "a.npz/attr_indptr.npy", "a.npz/attr_shape.npy",
       "a.npz/labels.npy", "a.npz/class_names.npy", "a.npz/node_names.npy", "a.npz/attr_matrix.npy"}}},
    {"geom-gcn",
     {"",
      {"out1_node_feature_label.txt", "out1_graph_edges.txt", "a_split_0.6_0.2_0.npz/train_mask.npy",
       "a_split_0.6_0.2_0.npz/val_mask.npy", "a_split_0.6_0.2_0.npz/test_mask.npy"}}},
    {"checkpoint", {"model.safetensors", {"model.safetensors"}}}};

void require(bool holds) {
  if (!holds) std::abort();
}

void write_files(const ScratchFolder& folder, const Layout& layout, std::string_view input) {
  zip_t* archive = nullptr;
  for (const fs::path name : layout.files) {
    const std::string_view bytes = layout.files.size() == 1 ? input : input.substr(0, input.find('\f'));
    input.remove_prefix(std::min(input.size(), bytes.size() + 1));
    if (bytes.empty()) continue;
    if (name.parent_path().extension() != ".npz") {
      fs::create_directories(folder / name.parent_path());
      folder.write(name, std::string(bytes));
      continue;
    }
    if (!archive) archive = zip_open((folder / name.parent_path()).c_str(), ZIP_CREATE, nullptr);
    const zip_int64_t member = zip_file_add(archive, name.filename().c_str(),
                                            zip_source_buffer(archive, bytes.data(), bytes.size(), 0), 0);
    zip_set_file_compression(archive, member, ZIP_CM_STORE, 0);
  }
  if (archive) require(zip_close(archive) == 0);
}

// What the engine takes on trust.
void check_dataset(const Dataset& dataset) {
  const size_t targets = dataset.targets.size();
  require(dataset.graphs.size() > 0 && (dataset.level != Level::node || dataset.graphs.size() == 1));
  require(dataset.labels.size() == dataset.label_rows() * targets);
  require(dataset.ids.size() == 0 || std::cmp_equal(dataset.ids.size(), dataset.examples()));
  for (size_t at = 0; at < dataset.labels.size(); ++at) {
    const double label = dataset.labels[at];
    const auto classes = static_cast<double>(dataset.targets[at % targets].classes.size());
    require(std::isnan(label) || (dataset.task == Task::regression ? std::isfinite(static_cast<float>(label))
                                                                   : label >= 0 && label < classes));
  }
  for (const std::vector<float>* values :
       {&dataset.graphs.features().dense, &dataset.graphs.features().sparse.values})
    require(std::ranges::all_of(*values, [](float value) { return std::isfinite(value); }));
  for (const Split& split : dataset.given_splits) {
    std::vector<int> parts(dataset.examples());
    for (const std::vector<int>* part : {&split.train, &split.valid, &split.test}) {
      for (const int example : *part) require(++parts.at(example) == 1);
    }
  }
}

void read_data(const ScratchFolder& folder, const Layout& layout) {
  ReadOptions options{.format = layout.format};
  if (fs::exists(folder / "split.csv")) options.split_file = folder / "split.csv";
  const Dataset dataset = read_dataset(folder / layout.path, options);
  check_dataset(dataset);
  if (dataset.input_rows) {
    int nodes = 0;
    for (const InputRows rows = dataset.input_rows(); const auto row = rows.next();)
      nodes += row->problem.empty();
    require(nodes == dataset.examples());
  }
  if (dataset.format != Format::smiles) {  // a model must be able to read what it was trained on
    options.trained = {dataset.graphs.schema(), dataset.features};
    require(refusal([&] {
              require(read_dataset(folder / layout.path, options).graphs.schema() == dataset.graphs.schema());
            }).empty());
  }
  if (dataset.targets.empty()) return;
  const SplitKind kind = dataset.given_splits.empty() ? usual_split(dataset) : SplitKind::given;
  label_space(dataset, make_split(dataset, kind, 0).train);
}

}  // namespace
}  // namespace graft

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  using namespace graft;
  static const std::string target = std::getenv("GRAFT_FUZZ");
  const Layout& layout = kLayouts.at(target);
  const ScratchFolder folder;
  write_files(folder, layout, {bytes, size});
  refusal([&] {
    if (target != "checkpoint") return read_data(folder, layout);
    save_checkpoint(folder / "again", load_checkpoint(folder / layout.path));
  });
  return 0;
}
