// graft inspect: what a data file holds, as train would read it.
#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/json_text.hpp"
#include "cli/subcommands.hpp"
#include "data/encodings/components.hpp"
#include "engine/names.hpp"
#include "options/data_settings.hpp"
#include "options/device_settings.hpp"

namespace graft::cli {
namespace {

struct InspectSettings {
  DataSettings data;
  DeviceSettings device;
  bool json = false;
};

Json describe_target(const Dataset& dataset, size_t column) {
  const Target& target = dataset.targets[column];
  std::vector<double> labels;
  for (size_t at = column; at < dataset.labels.size(); at += dataset.targets.size()) {
    if (!std::isnan(dataset.labels[at])) labels.push_back(dataset.labels[at]);
  }
  Json text{{"name", target.name},
            {"labelled", labels.size()},
            {"missing", dataset.label_rows() - std::ssize(labels)}};
  if (dataset.task != Task::regression) {
    std::vector<int64_t> counts(target.classes.size());
    for (const double label : labels) ++counts[static_cast<size_t>(label)];
    text.update({{"classes", target.classes}, {"class_counts", counts}});
  } else if (!labels.empty()) {
    const auto [least, most] = std::ranges::minmax(labels);
    text.update({{"min", least},
                 {"mean", std::reduce(labels.begin(), labels.end()) / static_cast<double>(labels.size())},
                 {"max", most}});
  }
  return text;
}

Json describe_features(const Dataset& dataset) {
  const FeatureSchema& schema = dataset.graphs.schema();
  const auto values = [](std::vector<int> vocab, const std::vector<Category>& categories) {
    for (size_t column = 0; column < categories.size(); ++column)
      vocab[column] = static_cast<int>(categories[column].values.size());
    return vocab;
  };
  return {{"real", schema.node_dense},
          {"sparse", schema.sparse},
          {"node_categories", values(schema.node_vocab, dataset.features.node_categories)},
          {"edge_categories", values(schema.edge_vocab, dataset.features.edge_categories)}};
}

Json describe(const Dataset& dataset, const DataSettings& settings) {
  int largest = 0;
  int64_t components = 0, directed_edges = 0;
  for (int graph = 0; graph < dataset.graphs.size(); ++graph) {
    largest = std::max(largest, dataset.graphs[graph].nodes);
    components += Components(dataset.graphs[graph].undirected).size();
    directed_edges += dataset.graphs[graph].edges();
  }
  Json labels = Json::array(), skipped = Json::array(), splits = Json::array();
  for (const Split& split : dataset.given_splits)
    splits.push_back(
        {{"train", split.train.size()}, {"valid", split.valid.size()}, {"test", split.test.size()}});
  for (size_t column = 0; column < dataset.targets.size(); ++column)
    labels.push_back(describe_target(dataset, column));
  for (const auto& [line, reason] : dataset.skipped) skipped.push_back({{"line", line}, {"reason", reason}});
  const auto text_or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  return {{"format", name_of(dataset.format)},
          {"graphs", dataset.graphs.size()},
          {"nodes", dataset.graphs.nodes()},
          {"edges", dataset.graphs.undirected_edges()},
          {"directed_edges", directed_edges},
          {"components", components},
          {"largest_graph", largest},
          {"skipped", dataset.skipped.size()},
          {"features", describe_features(dataset)},
          {"level", name_of(dataset.level)},
          {"task", dataset.targets.empty() ? Json() : Json(settings.task)},
          {"targets", settings.targets},
          {"smiles_column", text_or_null(settings.smiles_column)},
          {"splits", splits},
          {"labels", labels},
          {"skipped_rows", skipped},
          {"notes", dataset.notes}};
}

void print(const Json& text) {
  for (const char* key : {"format", "graphs", "nodes", "edges", "components", "largest_graph", "skipped",
                          "features", "level", "task", "smiles_column"}) {
    if (text[key].is_null()) continue;
    fmt::print("{:14} {}\n", key, text[key].is_string() ? text[key].get<std::string>() : text[key].dump());
  }
  for (const Json& target : text["labels"]) {
    std::string values;
    for (size_t i = 0; target.contains("classes") && i < target["classes"].size(); ++i) {
      values += fmt::format("; {} of {}", target["class_counts"][i].dump(), target["classes"][i].dump());
    }
    for (const char* key : {"min", "mean", "max"}) {
      if (target.contains(key)) values += fmt::format("; {} {:.6g}", key, target[key].get<double>());
    }
    fmt::print("{:14} {}: {} labelled, {} missing{}\n", "target", target["name"].get<std::string>(),
               target["labelled"].dump(), target["missing"].dump(), values);
  }
  for (const Json& split : text["splits"])
    fmt::print("{:14} {} / {} / {}\n", "split", split["train"].dump(), split["valid"].dump(),
               split["test"].dump());
  for (const Json& row : text["skipped_rows"])
    fmt::print("line {} cannot be used: {}\n", row["line"].dump(), row["reason"].get<std::string>());
  for (const Json& line : text["notes"]) fmt::print("note: {}\n", line.get<std::string>());
}

void inspect(InspectSettings& settings) {
  const Dataset dataset = settings.data.read(settings.device.threads);
  const Json text = describe(dataset, settings.data);
  if (settings.json) return fmt::print("{}", json_text(text));
  print(text);
}

}  // namespace

void add_inspect(Program& program) {
  Command& command = program.add("inspect", "Show what a data file holds");
  const auto settings = std::make_shared<InspectSettings>();
  settings->data.declare(command);
  command.flag("--json", settings->json, "Print JSON");
  settings->device.declare_threads(command);
  command.example("graft inspect assay.csv --target activity");
  command.on_run([settings] { inspect(*settings); });
}

}  // namespace graft::cli
