// Node tables, edge lists and given splits, in the forms that people save them in.
#include "data/tables/graph_tables.hpp"

#include <doctest/doctest.h>
#include <sys/stat.h>

#include <cmath>

#include "data/line_tally.hpp"
#include "data/tables/edge_list.hpp"
#include "tests/data/formats/dataset_files.hpp"

namespace graft {
namespace {

using Numbers = std::vector<int>;

constexpr const char* kNodes =
    "id,size,colour,label\n10,1.5,red,a\n20,2.5,blue,b\n30,1.5,red,a\n40,2.5,blue,b\n";
constexpr const char* kEdges = "source,target\n10,20\n20,30\n40,20\n";

Dataset read_texts(const std::string& nodes, const std::string& edges = kEdges, ReadOptions options = {}) {
  const ScratchFolder folder;
  options.edges = folder.write("links.csv", edges);
  return read_node_table(folder.write("table.csv", nodes), options);
}

std::string refusal_of(const std::string& nodes, const std::string& edges = kEdges,
                       const ReadOptions& options = {}) {
  return refusal([&] { read_texts(nodes, edges, options); });
}

// Each node's neighbours, as in "1|0 2|1|".
std::string adjacency_of(const Dataset& dataset) {
  std::string text;
  const AdjacencyView rows = dataset.graphs[0].incoming;
  for (int node = 0; node < rows.nodes(); ++node) {
    for (const int neighbour : rows.row(node)) text += std::to_string(neighbour) + ' ';
    if (text.ends_with(' ')) text.pop_back();
    text += '|';
  }
  return text;
}

void check_as_clean(const Dataset& dataset) {
  CHECK(adjacency_of(dataset) == "1|0 2 3|1|1|");
  CHECK(dataset.graphs.features().dense == std::vector<float>{-1, 1, -1, 1});
  CHECK(dataset.graphs.features().codes == std::vector<int32_t>{1, 0, 1, 0});
  CHECK(dataset.labels == std::vector<double>{0, 1, 0, 1});
  CHECK(dataset.skipped.empty());
}

TEST_CASE("prediction reads the ids from the column that training did") {
  const std::string nodes = "id,paper,size,label\n40,10,1,a\n30,20,2,b\n20,30,1,a\n10,40,2,b\n";
  const Dataset trained = read_texts(nodes, kEdges, {.id_column = "paper"});
  const ReadOptions options{.trained = TrainedFeatures{trained.graphs.schema(), trained.features}};
  CHECK(adjacency_of(read_texts(nodes, kEdges, options)) == "1|0 2 3|1|1|");
}

TEST_CASE("edges in another shape are not taken for a short list") {
  for (const char* edges :
       {"10 20 30 40 10\n20 30 40 10 30\n", "10 20\n20 10 30 40 10\n", "0,1,0,0,1\n1,0,1,1,0\n"})
    CHECK(mentions(refusal_of(kNodes, edges), "has 5 ids"));
  check_as_clean(read_texts(kNodes, "source,target,a,b,c\n10,20,1,2,3\n20,30,1,2,3\n40,20,1,2,3\n"));
}

TEST_CASE("a target is not guessed among rivals, nor taken from a split or the ids") {
  CHECK(mentions(refusal_of("id,city,outcome\n10,x,0\n20,y,1\n30,x,1\n40,y,0\n"), "out of city, outcome"));
  CHECK(mentions(refusal_of("id,size,subset\n10,1.5,train\n20,2,test\n30,3,train\n40,2,test\n"),
                 "no column is clearly"));
  CHECK(mentions(refusal_of("Id,Label,size\n10,10,1\n30,30,2\n20,20,5\n40,40,1\n"), "only repeats the ids"));
}

TEST_CASE("masks give a split") {
  const std::string start =
      "id,label,train_mask,Val Mask,test_mask\n10,a,True,False,False\n20,b,0,0,1\n30,a,0,1.0,\n";
  const Split split = read_texts(start + "40,b,false,false,false\n").given_splits.at(0);
  CHECK((split.train == Numbers{0} && split.valid == Numbers{2} && split.test == Numbers{1}));
  CHECK(mentions(refusal_of(start + "40,b,1,0,1\n"), "line 5 is in two masks"));
  CHECK(mentions(refusal_of(start + "40,b,2,0,0\n"), "neither true nor false"));
}

TEST_CASE("one node table, saved in many ways") {
  for (const std::string text : {
           kNodes,
           "\xef\xbb\xbfID;Size;Colour;LABEL\r\n10;1,5;Red;a\r\n20;2,5;blue;b\r\n30;1,5;RED;A\r\n40;2,5;blue;"
           "b",
           "My nodes\t\t\t\n\nnode\tsize\tcolour\tclass\n10\t1.5\tred\ta\n\t\t\t\n20\t2.5\tblue\tb\n\n"
           "30\t1.5\tred\ta\n40\t2.5\tblue\tb\n",
           "Made by, for, "
           "when\nkey,size,colour,y\n10,1.5,red,a\n20,2.5,blue,b\n30,1.5,red,a\n40,2.5,blue,b\n",
           ",paper,size,colour,label\n0,10,1.5,red,a\n1,20,2.5,blue,b\n2,30,1.5,red,a\n3,40,2.5,blue,b\n",
           ",size,colour,label\n10,1.5,red,a\n20,2.5,blue,b\n30,1.5,red,a\n40,2.5,blue,b\n",
           "label|title|size|k|colour|node_id\na|One|1.5|1|red|10\nb|Two|2.5|2|blue|20\na|Six|1.5|3|red|30\n"
           "b|Ten|2.5|4|blue|40\n",
           "id size colour label\n010 1.5 red a\n020 2.5 blue b\n030 1.5 red a\n040 2.5 blue b\n",
           "\"id\",\"size\",\"colour\",\"label\"\n\"10.0\",\"1.5\",\"red, dark\",a,\n20.0,2.5,blue,b,\n"
           "30.0,1.5,\"red, dark\",a,\n40.0,2.5,blue,b,\n",
       }) {
    CAPTURE(text);
    check_as_clean(read_texts(text));
  }
  check_as_clean(read_texts("Nodes\n10,1.5,red,a\n20,2.5,blue,b\n30,1.5,red,a\n40,2.5,blue,b\n", kEdges,
                            {.targets = {"column 4"}}));
}

TEST_CASE("one edge list, saved in many ways") {
  for (const std::string text : {
           "10 20\n20\t30\n40  20",
           "# comment\nTable 1\n\nFrom;To;Weight\r\n10;20;0,5\r\n;;\r\n\"20\";\"30\";1\r\n40;20;1\r\n",
           "kind,source,target\ntext,int,int\nx,10,20\nx,20,30\nx,40,20\n",
           ",0,1\n0,10,20\n1,20,30\n2,40,20\n",
           "kind|Target ID|Source ID\nx y|10|20\nx|20|30\nx|40|20\n",
           "1.0e+01 2.0e+01\n20.0 30.0\n040 20\n20 10\n10 10\n",
           "source,target,text\n10,20,\"two\nlines\"\n20,30,\n40,20,\n",
       }) {
    CAPTURE(text);
    check_as_clean(read_texts(kNodes, text));
  }
  CHECK(mentions(read_texts(kNodes, "from,to\nn/a,20\n10,20\n").notes, "\"n/a\", in 1 row (line 2)"));
  CHECK(mentions(read_texts(kNodes, "10,20,0.5\n").notes, "no weights"));
  CHECK(adjacency_of(read_texts(kNodes, kEdges, {.directed = true})) == "|0 3|1||");
}

TEST_CASE("ids may be any text") {
  const std::string nodes =
      "city,size,colour,label\nNew York,1.5,red,a\n\"Rome, IT\",2.5,blue,b\n#x,1.5,red,a\n7,2.5,blue,b\n";
  for (const std::string text : {"a,b\nNew York,\"Rome, IT\"\n#x,\"Rome, IT\"\n7,\"Rome, IT\"\n",
                                 "My roads\nNew York\tRome, IT\n#x\tRome, IT\n# end\nRome, IT\t7.0\n",
                                 "\"New York\" \"Rome, IT\"\n\"#x\" \"Rome, IT\"\n7 \"Rome, IT\"\n"}) {
    CAPTURE(text);
    check_as_clean(read_texts(nodes, text));
  }
  CHECK(mentions(read_texts(nodes, "new york,7\nNew York,7\n").notes, "the table spells it \"New York\""));
  const Dataset padded = read_texts("id,label\n007,a\n7,b\n08,a\n008,b\n", "007 7\n7 08\n8 7\n");
  CHECK(adjacency_of(padded) == "1|0 2|1||");
  CHECK(mentions(padded.notes, "lacks, such as \"8\", in 1 row (line 3)"));
}

TEST_CASE("what does not fit is refused with its cause") {
  CHECK(mentions(refusal_of(kNodes, "10,20\n1,2\n2,3\n"),
                 "links.csv: most edges name an id that the table lacks"));
  CHECK(mentions(refusal_of(kNodes, "a,b\nc,d\n"), "--id-column"));
  CHECK(mentions(refusal_of(kNodes, "source,target\n"), "links.csv: there are no edges"));
  CHECK(mentions(refusal_of("id,label\n"), "table.csv: there are no rows"));
  CHECK(mentions(refusal_of(""), "no rows"));
  CHECK(mentions(refusal_of("id,a,b\n10,1,5\n20,0,7\n"), "--target, out of a, b"));
  CHECK(mentions(refusal_of("10,red,a\n20,red,b\n30,tan,a\n40,tan,b\n"), "out of column 2, column 3"));
  CHECK(mentions(refusal_of(kNodes, kEdges, {.targets = {"id"}}), "both the ids and a target"));
  CHECK(mentions(refusal_of(kNodes, kEdges, {.ignored = {"sise"}}), "no column \"sise\""));
  CHECK(mentions(refusal_of("id,a,a,label\n10,1,5,0\n20,0,7,1\n"), "2 columns are named \"a\""));
  CHECK(mentions(refusal_of("id\ta\tlabel\n10\t1,234\t0\n20\t7\t1\n"), "on line 2 could have decimals"));

  const ScratchFolder folder;
  REQUIRE(mkfifo((folder / "pipe").c_str(), 0600) == 0);
  CHECK(!table_format(folder / "pipe", {}));
  CHECK(mentions(refusal([&] { read_node_table(folder / "pipe", {.edges = "e.csv"}); }), "read twice"));
}

TEST_CASE("unusable rows keep their place, and unlabelled nodes stay in the graph") {
  const ScratchFolder folder;
  folder.write("Edges.CSV", kEdges);
  folder.write("NODES.csv", "id,x,label\n10,1,3\n10,1,3\n20,,70\n,1,3\n50,1\n,,\n30,?,3\n40,3,\n60,2,70\n");
  REQUIRE(table_format(folder / "", {}) == Format::node_table);
  CHECK(table_format(folder / "NODES.csv", {}) == Format::node_table);
  const Dataset dataset = read_node_table(folder / "", {});
  CHECK(dataset.files.size() == 2);
  CHECK(dataset.lines == std::vector<int64_t>{2, 4, 8, 9, 10});
  CHECK(dataset.targets.at(0).classes == Names{"3", "70"});
  CHECK(std::isnan(dataset.labels.at(3)));
  CHECK(dataset.features.real_columns.at(0).mean == 2);
  CHECK(dataset.graphs.features().dense[1] == 0);
  CHECK(mentions(dataset.notes, "1 missing cell"));
  CHECK(mentions(dataset.notes, "1 unusable number, such as \"?\""));
  Names problems;
  for (const InputRows rows = dataset.input_rows(); const auto entry = rows.next();)
    problems.push_back(entry->problem);
  CHECK(problems == Names{"", "the id \"10\" is already on line 2", "", "no id",
                          "the row has 2 cells, but the table has 3 columns", "the row is empty", "", "",
                          ""});
  folder.write("edges_old.csv", kEdges);
  CHECK(read_node_table(folder / "", {}).files[1].filename() == "Edges.CSV");
  folder.write("nodes2.csv", kNodes);
  CHECK(mentions(refusal([&] { read_node_table(folder / "", {}); }), "any of NODES.csv, nodes2.csv"));
}

TEST_CASE("a wide table of counts stays sparse, and LINQS has its class last") {
  std::string content, cites;
  for (int node = 0; node < 200; ++node) {
    content += std::to_string(1000003 * node);
    for (int column = 0; column < 200; ++column) content += column == node ? "\t3" : "\t0";
    content += "\t" + std::to_string(node % 20) + "\n";
    cites += "0\t" + std::to_string(1000003 * node) + "\n";
  }
  const ScratchFolder folder;
  folder.write("set.cites", cites);
  const Dataset dataset = read_node_table(folder.write("set.content", content), {});
  CHECK(dataset.graphs.features().sparse.values == std::vector<float>(200, 3));
  CHECK(dataset.graphs.undirected_edges() == 199);
  CHECK(dataset.targets.at(0).classes.size() == 20);
}

TEST_CASE("prediction codes features as training did") {
  const Dataset trained = read_texts(kNodes);
  const ReadOptions options{.trained = TrainedFeatures{trained.graphs.schema(), trained.features}};
  const Dataset dataset = read_texts("Colour,label,key,size\nRED,?,p,3\ngreen,?,q,\n", "p q\n", options);
  CHECK(dataset.id_of(1) == "q");
  CHECK(dataset.graphs.features().dense == std::vector<float>{2, 0});
  CHECK(dataset.graphs.features().codes == std::vector<int32_t>{1, 2});
  CHECK(dataset.targets.empty());
  CHECK(mentions(refusal_of("id,size\n10,1\n", kEdges, options), "1 feature that the table lacks: colour"));

  const Dataset bare = read_texts("id,label\n10,a\n20,b\n30,a\n40,b\n");
  CHECK(read_texts("id\n10\n20\n30\n40\n", kEdges,
                   {.trained = TrainedFeatures{bare.graphs.schema(), bare.features}})
            .graphs.features()
            .codes == std::vector<int32_t>{1, 3, 1, 1});
}

TEST_CASE("fine-tuning takes the model's features, and its target from the other columns") {
  const Dataset model = read_texts(kNodes);
  const std::string nodes =
      "key,Colour,age,size,class,split\np,RED,7,3,0,train\nq,green,9,2,1,test\nr,blue,4,1,0,valid\n";
  const Dataset dataset = read_texts(nodes, "p q\n", fine_tuning(model));
  CHECK(dataset.graphs.schema() == model.graphs.schema());
  CHECK(dataset.features.id_column == "id");
  CHECK(dataset.graphs.features().dense == std::vector<float>{2, 0, -2});
  CHECK(dataset.graphs.features().codes == std::vector<int32_t>{1, 2, 0});
  CHECK(dataset.targets.at(0).name == "class");
  CHECK(dataset.labels == std::vector<double>{0, 1, 0});
  CHECK(dataset.given_splits.at(0).test == Numbers{1});
  CHECK(mentions(dataset.notes, "trained without them: age"));
  CHECK(mentions(
      read_texts(nodes, "p q\n", fine_tuning(model, {.targets = {"age"}, .task = Task::regression})).notes,
      "trained without them: class"));

  CHECK(mentions(refusal_of(kNodes, kEdges, fine_tuning(model, {.targets = {"size"}})),
                 "\"size\" cannot be both one of the model's features and a target"));
  CHECK(mentions(refusal_of(kNodes, kEdges, fine_tuning(model, {.ignored = {"colour"}})),
                 "features and ignored"));
  CHECK(
      mentions(refusal_of("id,size,colour\n10,1,red\n", kEdges, fine_tuning(model)), "no column of labels"));
  CHECK(
      mentions(refusal_of(kNodes, kEdges, {.trained = TrainedFeatures{{.node_dense = 2}}, .labelled = true}),
               "train a model on data of this kind"));
}

TEST_CASE("a bare edge list is one graph, whatever the size of its ids") {
  const std::filesystem::path path = GRAFT_FIXTURES "/inputs/edge_list/sparse_ids.txt";
  CHECK(table_format(path, {}) == Format::edge_list);
  const Dataset dataset = read_bare_edges(path, {});
  CHECK(adjacency_of(dataset) == "3 4|2|1|0 4|0 3 5|4|");
  CHECK(dataset.id_of(5) == "4294967306");
  CHECK(dataset.targets.empty());
  CHECK(mentions(dataset.notes, "1 self loop"));
  CHECK(read_edge_list(path, 8).edges.size() == 5);
  CHECK(mentions(refusal([&] { read_edge_list(path, 7); }), "over 7 edges"));

  const ScratchFolder folder;
  for (const auto& [name, text] : {std::pair("a.csv", "My friends\nSource,Target\nAnn Lee,Bo\nBo,Ed\n"),
                                   {"a.edgelist", "ann bo\nbo ed\n"},
                                   {"a.tsv", "a\tb\n5\t6\n6\t7\n"}}) {
    CAPTURE(text);
    CHECK(table_format(folder.write(name, text), {}) == Format::edge_list);
    CHECK(adjacency_of(read_bare_edges(folder / name, {})) == "1|0 2|1|");
  }
  for (const char* text :
       {"", "CCO\nCCN\n", "1,0,CCO\n2,1,CCN\n", "key,a,b\n1,2,3\n", "source,target,smiles\n1,0,CCO\n"})
    CHECK(!table_format(folder.write("b.csv", text), {}));
  CHECK(!table_format(folder.write("nodes.csv", "smiles,y\nCCO,1\n"), {}));
  CHECK(mentions(refusal([&] { read_bare_edges(folder.write("c.txt", "1 2\n2 3\n3\n"), {}); }),
                 "c.txt: line 3"));
}

TEST_CASE("a column gives the split") {
  const std::string start = "id,label,Split\n10,a,TRAIN\n20,b,dev\n30,a,\n40,b,";
  const Dataset dataset = read_texts(start + "Test\n");
  REQUIRE(dataset.given_splits.size() == 1);
  const Split& split = dataset.given_splits[0];
  CHECK(std::vector{split.train, split.valid, split.test} == std::vector<Numbers>{{0}, {1}, {3}});
  CHECK(mentions(dataset.notes, "empty in 1 row (line 4)"));
  CHECK(mentions(dataset.notes, "degree stands in"));
  CHECK(mentions(refusal_of(start + "tset\n"), "line 5: \"tset\" in column \"Split\" names no part"));
}

TEST_CASE("a file gives the split, by rows that count the skipped ones") {
  Dataset dataset = read_texts("id,label\n10,a\n,a\n20,b\n30,a\n40,b\n");
  const ScratchFolder folder;
  const auto apply = [&](const std::string& text) {
    apply_split_file(folder.write("split.csv", text), dataset);
  };
  for (const std::string text :
       {"train,val,test\n0,3,4\n1,,\n2,,\n", ",train,valid,test\n0,2,3.0,4.0\n1,0,NaN,NaN\n",
        "Split 1\r\nTrain_idx;TEST;Validation\r\n0;4,0;3\r\n;;\r\n\r\n2\r\n"}) {
    CAPTURE(text);
    apply(text);
    REQUIRE(dataset.given_splits.size() == 1);
    const Split& split = dataset.given_splits[0];
    CHECK(std::vector{split.train, split.valid, split.test} == std::vector<Numbers>{{0, 1}, {2}, {3}});
  }
  CHECK(mentions(dataset.notes, "as skipped in the data: 1 row"));
  CHECK(mentions(refusal([&] { apply("train,test\n0,2\n2,3\n"); }), "split.csv: line 3: row 2 is in both"));
  CHECK(mentions(refusal([&] { apply("train,test\n0,5\n"); }), "line 2: there is no row 5"));
  CHECK(mentions(refusal([&] { apply("train,test\n0,1.5\n"); }), "\"1.5\" is not a row number"));
  CHECK(mentions(refusal([&] { apply("0,1,2\n"); }), "no header names the parts"));
}

TEST_CASE("a tally shows its first lines and counts the rest") {
  LineTally tally;
  for (int line = 1; line <= 1000; ++line) tally.add(line);
  CHECK(tally.rows() == "1000 rows (lines 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12 and 988 more)");
}

}  // namespace
}  // namespace graft
