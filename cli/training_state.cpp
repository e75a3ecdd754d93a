#include "cli/training_state.hpp"

#include "cli/json_text.hpp"
#include "engine/names.hpp"

namespace graft::cli {
namespace {

Json epoch_json(const Epoch& epoch) {
  Json metrics = Json::object();
  for (const auto& [metric, score] : epoch.valid.metrics) {
    Json each = Json::array();
    for (const std::optional<double> value : score.by_target) each.push_back(json_of(value));
    metrics[name_of(metric)] = {
        {"value", json_of(score.value)}, {"targets", score.targets}, {"by_target", each}};
  }
  return {{"number", epoch.number},
          {"steps", epoch.steps},
          {"learning_rate", epoch.learning_rate},
          {"loss", epoch.loss},
          {"metrics", metrics},
          {"cross_entropy", json_of(epoch.valid.cross_entropy)}};
}

Epoch parse_epoch(const Json& stored) {
  Epoch epoch{stored.at("number"), stored.at("steps"), stored.at("learning_rate"), stored.at("loss")};
  epoch.valid.cross_entropy = number_in(stored.at("cross_entropy"));
  for (const auto& [name, item] : stored.at("metrics").items()) {
    Score& score = epoch.valid.metrics[from_name<Metric>(name)];
    score.value = number_in(item.at("value"));
    score.targets = item.at("targets");
    for (const Json& value : item.at("by_target")) score.by_target.push_back(number_in(value));
  }
  return epoch;
}

Json log_json(const TrainingLog& log) {
  Json history = Json::array();
  for (const auto& [steps, learning_rate, loss, valid, merit, seconds] : log.history)
    history.push_back({steps, learning_rate, loss, json_of(valid), json_of(merit), seconds});
  return {{"history", history},
          {"examples", log.examples},
          {"probe_chunk", log.probe_chunk},
          {"expected_seconds", json_of(log.expected_seconds)},
          {"starting_score", json_of(log.starting_score)}};
}

TrainingLog parse_log(const Json& stored) {
  TrainingLog log{.examples = stored.at("examples"),
                  .probe_chunk = stored.at("probe_chunk"),
                  .expected_seconds = number_in(stored.at("expected_seconds")),
                  .starting_score = number_in(stored.at("starting_score"))};
  for (const Json& row : stored.at("history"))
    log.history.push_back(
        {row.at(0), row.at(1), row.at(2), number_in(row.at(3)), number_in(row.at(4)), row.at(5)});
  return log;
}

}  // namespace

std::string training_bytes(const TrainerState& trainer, const TrainingLog& log) {
  const auto& [weights, optimizer, scale] = trainer.runner;
  std::string bytes =
      json_line({{"sizes", {weights.size(), trainer.best_weights.size(), optimizer.vectors.size()}},
                 {"epochs", trainer.epochs},
                 {"steps", trainer.steps},
                 {"updates", trainer.updates},
                 {"best", epoch_json(trainer.best)},
                 {"norm_watch", {optimizer.watch.mean, optimizer.watch.variance}},
                 {"passes", {optimizer.taken.forward, optimizer.taken.backward}},
                 {"loss_scale", {scale.factor, scale.last_factor, scale.steady_steps, scale.skipped_steps}},
                 {"log", log_json(log)}});
  for (const std::vector<float>* vector : {&weights, &trainer.best_weights, &optimizer.vectors})
    bytes.append(reinterpret_cast<const char*>(vector->data()), vector->size() * sizeof(float));
  return bytes;
}

TrainingState parse_training(std::string_view bytes) {
  const size_t header_size = bytes.find('\n') + 1;
  const Json header = Json::parse(bytes.substr(0, header_size));
  bytes.remove_prefix(header_size);
  const auto next_vector = [&](size_t size) {
    if (size > bytes.size() / sizeof(float)) throw std::runtime_error("a training's state is cut short");
    std::vector<float> values(size);
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(values.data()), size * sizeof(float)));
    return values;
  };
  const Json &sizes = header.at("sizes"), &watch = header.at("norm_watch"), &passes = header.at("passes"),
             &scale = header.at("loss_scale");
  TrainingState state;
  TrainerState& trainer = state.trainer;
  trainer.runner.weights = next_vector(sizes.at(0));
  trainer.best_weights = next_vector(sizes.at(1));
  trainer.runner.optimizer.vectors = next_vector(sizes.at(2));
  trainer.runner.optimizer.watch = {watch.at(0), watch.at(1)};
  trainer.runner.optimizer.taken = {passes.at(0), passes.at(1)};
  trainer.runner.loss_scale = {scale.at(0), scale.at(1), scale.at(2), scale.at(3)};
  trainer.epochs = header.at("epochs");
  trainer.steps = header.at("steps");
  trainer.updates = header.at("updates");
  trainer.best = parse_epoch(header.at("best"));
  state.log = parse_log(header.at("log"));
  return state;
}

}  // namespace graft::cli
