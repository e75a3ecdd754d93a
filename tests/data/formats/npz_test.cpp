// The CSR npz format, and Geom-GCN with its splits in npz files.
#include <doctest/doctest.h>
#include <zip.h>

#include "tests/data/formats/dataset_files.hpp"

namespace graft {
namespace {

using namespace std::string_literals;
using Floats = std::vector<float>;
using Labels = std::vector<double>;

std::string npy(const std::string& descr, const std::string& shape, const std::string& data) {
  const std::string dict = "{'descr': '" + descr + "', 'fortran_order': False, 'shape': (" + shape + "), }\n";
  return "\x93NUMPY\1\0"s + static_cast<char>(dict.size()) + '\0' + dict + data;
}

template <class Item>
std::string npy_of(const std::string& descr, const std::vector<Item>& items, const std::string& shape = "") {
  return npy(descr, shape.empty() ? std::to_string(items.size()) + "," : shape,
             {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Item)});
}

std::string ints(const std::vector<int32_t>& items) { return npy_of("<i4", items); }

std::string zipped(const Files& arrays, zip_int32_t method = ZIP_CM_DEFLATE) {
  const ScratchFolder scratch;
  zip_t* archive = zip_open((scratch / "new.npz").c_str(), ZIP_CREATE, nullptr);
  for (const auto& [key, bytes] : arrays) {
    zip_source_t* source = zip_source_buffer(archive, bytes.data(), bytes.size(), 0);
    zip_set_file_compression(archive, zip_file_add(archive, (key + ".npy").c_str(), source, 0), method, 0);
  }
  zip_close(archive);
  return contents(scratch / "new.npz");
}

// Node 0's features are out of order, and one of them is in two entries.
const Files kArrays{{"adj_shape", npy_of<int64_t>("<i8", {3, 3})},
                    {"adj_indptr", ints({0, 2, 2, 3})},
                    {"adj_indices", ints({0, 1, 1})},
                    {"adj_data", npy_of<float>("<f4", {1, 1, 1})},
                    {"attr_shape", npy_of<int64_t>("<i8", {3, 2})},
                    {"attr_indptr", ints({0, 3, 3, 4})},
                    {"attr_indices", ints({1, 0, 1, 0})},
                    {"attr_data", npy_of<double>("<f8", {0.25, 0.125, 0.5, -2})},
                    {"labels", ints({2, 0, 2})}};

Dataset load(const Files& changes) { return load_files({{"g.npz", zipped(with(kArrays, changes))}}); }

std::string refused(const Files& changes) {
  return refusal([&] { load(changes); });
}

TEST_CASE("npz: a graph with its values and names") {
  const Dataset dataset = load({{"class_names", npy_of<uint32_t>("<U2", {'a', 0, 'b', 0, 0xe9, 'c'}, "3,")},
                                {"node_names", npy("|S2", "3L,", "n1n2x\0"s)},
                                {"extra", ints({1})}});
  CHECK(dataset.format == Format::npz);
  CHECK(dataset.level == Level::node);
  CHECK(edges_of(dataset) == "1>0 0>1 2>1 1>2");
  CHECK(dataset.graphs.features().dense == Floats{0.125, 0.75, 0, 0, -2, 0});
  CHECK(dataset.labels == Labels{1, 0, 1});
  CHECK(dataset.targets.at(0).classes == Names{"a", "\u00e9c"});
  CHECK(dataset.id_of(2) == "x");
  CHECK(mentions(dataset.notes, "not used: extra"));
  CHECK(same_data(load_files({{"G.NPZ.gz", zipped(kArrays, ZIP_CM_STORE)}}), dataset));
  CHECK(load_files({{"g.npz", zipped(without(kArrays, {"labels"}))}}).targets.empty());
  CHECK(labels_of(load({{"labels", ints({1, -1, 0})}})) == Labels{1, -99, 0});

  Files dense = without(kArrays, {"attr_shape", "attr_indptr", "attr_indices", "attr_data"});
  dense["attr_matrix"] = npy_of<float>("<f4", {0.125, 0.75, 0, 0, -2, 0}, "3, 2");
  CHECK(same_data(load_files({{"g.npz", zipped(dense)}}), dataset));
}

TEST_CASE("npz: every type of number") {
  const auto last_value = [](const std::string& descr, const std::string& item) {
    return load({{"attr_data", npy(descr, "4,", item + item + item + item)}}).graphs.features().dense.at(4);
  };
  CHECK(last_value("|b1", "\1") == 1);
  CHECK(last_value("|i1", "\xfe") == -2);
  CHECK(last_value("|u1", "\xfe") == 254);
  CHECK(last_value("<i2", "\xfd\xff") == -3);
  CHECK(last_value(">u2", "\1\2") == 258);
  CHECK(last_value("<u4", "\0\0\0\x80"s) == 0x1p31f);
  CHECK(last_value(">i8", "\xff\xff\xff\xff\xff\xff\xff\xfc") == -4);
  CHECK(last_value("<f2", "\0\xbe"s) == -1.5f);
  CHECK(last_value("<f2", "\1\0"s) == 0x1p-24f);
  CHECK(last_value(">f4", "\x3f\xc0\0\0"s) == 1.5f);
}

TEST_CASE("npz: damage, pickles and false sizes are refused") {
  CHECK(mentions(refused({{"labels", npy("|O", "3,", "pickle")}}), "g.npz: array labels: it is a pickle"));
  CHECK(mentions(load({{"node_names", npy("|O", "3,", "pickle")}}).notes, "node_names is not read"));
  CHECK(mentions(refused({{"adj_indices", npy("<i4", "500000000,", "")}}), "its shape needs"));
  CHECK(mentions(refused({{"adj_indices", npy("<i4", "4294967296, 4294967296", "")}}),
                 "larger than the limit"));
  CHECK(mentions(refused({{"adj_indices", npy("<i4", "x", "")}}), "header is damaged"));
  CHECK(mentions(refused({{"adj_shape", ints({100'000'000, 100'000'000})}}), "one more than there are rows"));
  CHECK(mentions(refused({{"attr_shape", ints({3, 2'000'000'000})}}), "attr_shape: item 1"));
  CHECK(mentions(refused({{"adj_indices", ints({0, 3, 1})}}), "adj_indices: item 1 is 3"));
  CHECK(mentions(refused({{"adj_indptr", ints({0, 2, 1, 3})}}), "adj_indptr: item 2 is 1"));
  CHECK(mentions(refused({{"adj_indptr", ints({0, 2, 2, 2})}}), "adj_indptr: item 3 is 2"));
  CHECK(mentions(refused({{"attr_data", npy_of<float>("<f4", {1, 1, 1, NAN})}}), "row 2 has nan"));
  CHECK(mentions(refusal_of_files({{"g.npz", zipped({{"x", ints({1})}})}}), "but this has x"));

  const std::string stored = zipped(kArrays, ZIP_CM_STORE);
  CHECK(mentions(refusal_of_files({{"g.npz", stored.substr(0, 200)}}), "cannot be read as an npz"));
  CHECK(
      mentions(refusal_of_files({{"g.npz", replaced(stored, ints({2, 0, 2}), ints({2, 0, 1}))}}), "damaged"));
  CHECK(mentions(refusal_of_files({{"a.npz", stored}, {"b.npz", stored}}), "one of a.npz, b.npz"));
}

std::string masks(const std::string& train, const std::string& valid, const std::string& test) {
  return zipped({{"train_mask", npy("|b1", "3,", train)},
                 {"val_mask", npy("|u1", "3,", valid)},
                 {"test_mask", npy("|u1", "3,", test)}});
}

const std::string kNodeFile = "out1_node_feature_label.txt";
const Files kGeomGcn{{kNodeFile, "node_id\tfeature\tlabel\n2\t0,1\t4\n0\t1,0\t1\n1\t0.5,0\t4\n"},
                     {"out1_graph_edges.txt", "node_id\tnode_id\n0\t1\n2\t1\n"}};

TEST_CASE("geom-gcn: directed, with nodes in any order and splits in numeric order") {
  const Dataset dataset =
      load_files(with(kGeomGcn, {{"w_split_0.6_0.2_10.npz", masks("\0\0\1"s, "\0\1\0"s, "\1\0\0"s)},
                                 {"w_split_0.6_0.2_2.npz", masks("\1\0\0"s, "\0\1\0"s, "\0\0\1"s)}}));
  CHECK(dataset.format == Format::geom_gcn);
  CHECK(edges_of(dataset) == "0>1 2>1");
  CHECK(dataset.features.directed);
  CHECK(dataset.graphs.features().dense == Floats{1, 0, 0.5, 0, 0, 1});
  CHECK(dataset.labels == Labels{0, 1, 1});
  CHECK(dataset.given_splits.at(0).train == std::vector<int>{0});
  CHECK(dataset.given_splits.at(1).train == std::vector<int>{2});
  CHECK(dataset.notes.empty());
  CHECK(load_files(kGeomGcn, {.directed = false}).graphs.is_symmetric());
  for (const char* text : {"2,\"0,1\",4\n0,\"1,0\",1\n,,\n1,\"0.5,0\",4\n", "2;0,1;4\n0;1,0;1\n1;0.5,0;4.0",
                           "2 0,1 4\n0  1,0 1\n1 0.5,0 4"})
    CHECK(same_data(load_files(with(kGeomGcn, {{kNodeFile, text}})), dataset));

  const ScratchFolder repository;
  write_files(repository / "new_data/w", kGeomGcn);
  write_files(repository / "splits",
              {{"w_split_0.npz", masks("\1\0\0"s, "\0\1\0"s, "\0\0\1"s)}, {"v_split_0.npz", ""}});
  CHECK(read_dataset(repository / "new_data/w" / kNodeFile, {}).given_splits.size() == 1);
}

TEST_CASE("npz and geom-gcn: fine-tuning reads labels and splits") {
  const Dataset model = load({});
  CHECK(same_data(load_files({{"g.npz", zipped(kArrays)}}, fine_tuning(model)), model));
  const Files files = with(kGeomGcn, {{"w_split_0.npz", masks("\1\0\0"s, "\0\1\0"s, "\0\0\1"s)}});
  const Dataset dataset = load_files(files, fine_tuning(model));
  CHECK(dataset.graphs.is_symmetric());  // as the model's graph was
  CHECK(dataset.labels == Labels{0, 1, 1});
  CHECK(dataset.given_splits.size() == 1);
}

TEST_CASE("geom-gcn: features as lists of columns, and faults") {
  const std::string lists = "node_id\tfeature(feature_amount:2)\tlabel\n0\t2,0,2\t1\n1\t\t0\n2\t1\t0\n";
  CHECK(load_files(with(kGeomGcn, {{kNodeFile, lists}})).graphs.features().dense ==
        Floats{1, 0, 1, 0, 0, 0, 0, 1, 0});
  const auto fault = [](const std::string& name, const std::string& bytes) {
    return refusal_of_files(with(kGeomGcn, {{name, bytes}}));
  };
  CHECK(mentions(fault(kNodeFile, "0\t1\t0\n0\t1\t1\n"), "line 2 repeats node 0 of line 1"));
  CHECK(mentions(fault(kNodeFile, "0\t1\t0\n9\t1\t1\n"), "line 2 is for node 9"));
  CHECK(mentions(fault(kNodeFile, "0\t1,0\t0\n1\t1\t1\n"), "line 2 has 3 cells"));
  CHECK(mentions(fault(kNodeFile, "id,feature,label,\n0,1,0,\n1,1,1,\n"), "line 2 ends in an empty cell"));
  CHECK(mentions(fault("out1_graph_edges.txt", "0\t3\n"), "line 1 names node 3"));
  CHECK(mentions(fault("w_split_0.npz", masks("\1\1\0"s, "\0\1\0"s, "\0\0\1"s)),
                 "node 1 is also in another part"));
}

}  // namespace
}  // namespace graft
