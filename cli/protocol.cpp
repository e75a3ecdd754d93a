#include "cli/protocol.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string.hpp>
#include <filesystem>

#include "cli/console.hpp"
#include "cli/json_text.hpp"

namespace graft::cli {
namespace {

struct RunLength {
  int whole = 0, warmup = 0;
};

struct Protocol {
  const char* dataset;
  bool counts_epochs;  // and otherwise steps
  int samples;
  RunLength trial, final;
  double learning_rate;
  int batch_size;
  const char* ratios = nullptr;  // within each class; otherwise the data's own split
};

constexpr Protocol real_world(const char* dataset, const char* ratios = nullptr) {
  return {dataset, false, 30, {10'000, 4'000}, {1'000'000, 40'000}, 2e-4, 128, ratios};
}

// The first is for any data that has none of its own.
constexpr Protocol kProtocols[]{real_world("general"),
                                real_world("cora", "60/20/20"),
                                real_world("computers", "60/20/20"),
                                real_world("pubmed", "60/20/20"),
                                real_world("wisconsin", "48/32/20"),
                                real_world("flickr", "50/25/25"),
                                {"products", false, 30, {10'000, 4'000}, {3'000'000, 40'000}, 2e-4, 32},
                                {"zinc", true, 20, {50, 10}, {2'000, 50}, 1e-3, 32},
                                {"pattern", true, 20, {10, 5}, {100, 5}, 5e-4, 32},
                                {"cluster", true, 20, {10, 5}, {100, 5}, 5e-4, 16},
                                {"mnist", true, 20, {10, 5}, {100, 5}, 1e-3, 16},
                                {"cifar10", true, 20, {10, 5}, {100, 5}, 1e-3, 16}};

std::string protocol_name(const Protocol& protocol) { return fmt::format("paper-{}", protocol.dataset); }

// By the words of the file's or folder's own name.
const Protocol& protocol_for(const std::string& name, const std::string& data_path) {
  const std::string path = boost::trim_right_copy_if(data_path, boost::is_any_of("/"));
  std::vector<std::string> words;
  boost::split(words, boost::to_lower_copy(std::filesystem::path(path).filename().string()),
               !boost::is_alnum());
  for (const Protocol& protocol : kProtocols) {
    if (name == "paper" ? std::ranges::count(words, protocol.dataset) > 0 : name == protocol_name(protocol))
      return protocol;
  }
  return kProtocols[0];
}

}  // namespace

std::vector<std::string> protocol_names() {
  std::vector<std::string> names{"paper"};
  for (const Protocol& protocol : kProtocols) names.push_back(protocol_name(protocol));
  return names;
}

void apply_protocol(Command& command, std::string& protocol, const std::string& data_path) {
  const Protocol& chosen = protocol_for(protocol, data_path);
  protocol = protocol_name(chosen);
  Json values = Json::object();
  std::string said;
  const auto set = [&](std::string flag, const Json& value, std::vector<std::string> rivals = {}) {
    rivals.push_back(flag);
    if (std::ranges::any_of(rivals, [&](const std::string& rival) { return command.given(rival); })) return;
    said += fmt::format(" {} {}", flag, boost::trim_copy_if(value.dump(), boost::is_any_of("\"[]")));
    std::ranges::replace(flag, '-', '_');
    values[flag.substr(2)] = value;
  };
  const auto set_length = [&](const std::string& prefix, RunLength length) {
    set(prefix + (chosen.counts_epochs ? "epochs" : "steps"), length.whole,
        {prefix + "epochs", prefix + "steps"});
    set(prefix + "warmup", static_cast<double>(length.warmup) / length.whole);
  };
  set("--strategy", "egtas");
  set("--samples", chosen.samples, {"--budget"});
  set_length("--", chosen.trial);
  set_length("--final-", chosen.final);
  set("--lr", chosen.learning_rate);
  set("--batch-size", chosen.batch_size);
  set("--dropout", {0.5, 0.1, 0.5});
  set("--weight-decay", 1e-5);
  if (chosen.ratios != nullptr) {
    const std::vector<std::string> splits{"--split", "--split-column", "--split-file", "--folds"};
    set("--split", "stratified", splits);
    set("--ratios", chosen.ratios, splits);
  }
  command.fill_from(values);
  note(fmt::format("--protocol {} sets{}", protocol, said));
}

}  // namespace graft::cli
