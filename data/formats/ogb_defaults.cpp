#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "data/cell_text.hpp"
#include "data/formats/ogb_extras.hpp"
#include "data/input_error.hpp"
#include "data/line_reader.hpp"

namespace graft {
namespace {

bool flag(const std::string& key, const nlohmann::json& value) {
  if (!value.is_boolean()) throw InputError(fmt::format("{} should be true or false", in_quotes(key)));
  return value.get<bool>();
}

Task task_named(const nlohmann::json& value) {
  for (const Task task : {Task::binary, Task::multiclass, Task::regression}) {
    if (value.is_string() && value.get_ref<const std::string&>() == to_string(task)) return task;
  }
  throw InputError(R"("task" should be "binary", "multiclass" or "regression")");
}

OgbDefaults read_file(const std::filesystem::path& path, std::vector<std::string>& notes) {
  std::string text;
  for (LineReader lines(path, kMaxRowBytes); const auto line = lines.next_text();) text.append(*line) += '\n';
  const auto settings = nlohmann::json::parse(text, nullptr, false);
  if (!settings.is_object()) throw InputError("it should hold one JSON object; mend or remove it");
  OgbDefaults defaults;
  for (const auto& [key, value] : settings.items()) {
    if (key == "directed") {
      defaults.directed = flag(key, value);
    } else if (key == "balances_classes") {
      defaults.balances_classes = flag(key, value);
    } else if (key == "task") {
      defaults.task = task_named(value);
    } else {
      notes.push_back(fmt::format("graft.json: the setting {} is unknown, and not used", in_quotes(key)));
    }
  }
  return defaults;
}

}  // namespace

OgbDefaults read_ogb_defaults(const Folder& root, Dataset& dataset) {
  if (!root.has("graft.json")) return {};
  const std::filesystem::path path = root.take("graft.json", dataset);
  return naming_file(path, [&] { return read_file(path, dataset.notes); });
}

}  // namespace graft
