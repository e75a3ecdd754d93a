#include "graft/trainer.hpp"

#include <fmt/core.h>

#include <limits>
#include <set>

#include "api/handles.hpp"
#include "api/option_values.hpp"
#include "engine/names.hpp"
#include "engine/profiled_backend.hpp"
#include "options/model_choice.hpp"

namespace graft::engine {

// Members refer to those before them.
struct Trainer::State {
  State(const Dataset& source, std::optional<Model> from, const Options& options)
      : data(source), dataset(*Access::state(data).data), start(std::move(from)) {
    const Notes note = [this](std::string_view text) { notes.emplace_back(text); };
    ModelChoice choice{.start = start ? &Access::checkpoint(*start) : nullptr};
    const bool profiles = read_options(options, choice, note);
    check_data(choice.start);
    backend = open_device(settings.device, note);
    if (profiles) backend = std::make_unique<ProfiledBackend>(std::move(backend));
    resolve_from(choice.start, dataset, settings, note);

    const std::optional<graft::Split>& own = Access::state(data).split;
    split = own ? *own : make_split(dataset, settings.split.rule(), settings.seed, settings.device.threads);
    std::ranges::for_each(split.notes, note);
    parts = {split.train, split.valid, split.test};

    const TrainingJob job = choice.job(settings, dataset, settings.seed);
    add_encodings(job.model, dataset.graphs, dataset.level, job.schedule.batch_size,
                  settings.device.encoding_options(note), encodings);
    trainer.emplace(*backend, dataset, encodings, split, job);
  }

  // Returns whether operations are to be timed.
  bool read_options(const Options& options, ModelChoice& choice, const Notes& note) {
    bool profiles = false;
    Command command("a trainer");
    settings.declare(command);
    choice.declare(command, settings);
    command.flag("--profile", profiles, "Time each operation");
    set_options(options, command);
    if (Access::state(data).split) {
      for (const char* flag : {"--split", "--ratios", "--folds"}) {
        if (command.given(flag))
          throw InputError(fmt::format("the data was given its split; leave out {}", flag));
      }
      settings.split.kind = name_of(SplitKind::given);
    }
    settings.complete(command, note);
    choice.settle(command, settings);
    return profiles;
  }

  void check_data(const Checkpoint* checkpoint) const {
    if (dataset.targets.empty())
      throw InputError(
          "there are no labels to learn; data that is read with a model needs {\"labels\", true}");
    if (checkpoint) check_coding(dataset, *checkpoint);
    if (Access::state(data).features != settings.data.molecule_features)
      throw InputError(
          "GROVER and CoMPT have features of their own; give the dataset and the trainer the same \"model\"");
  }

  void check_batch(std::span<const int> examples) const {
    for (const int example : examples) {
      if (!std::ranges::binary_search(split.train, example))
        throw InputError(fmt::format("example {} is not in the training part", example));
    }
    if (dataset.level == Level::node && settings.readout == name_of(Readout::node)) {
      if (std::set(examples.begin(), examples.end()).size() != split.train.size())
        throw InputError("a full batch is the whole training part");
    } else if (examples.empty() || std::ssize(examples) > settings.schedule.batch_size) {
      throw InputError(fmt::format("a step takes from 1 to batch_size, {}, examples, and not {}",
                                   settings.schedule.batch_size, examples.size()));
    }
    if (std::ranges::none_of(examples, [&](int example) { return dataset.is_labelled(example); }))
      throw InputError("no example of the batch has a label");
  }

  // Once training has diverged, no later step may seem to succeed.
  auto stepping(const auto& work) {
    if (divergence) throw Diverged(*divergence);
    try {
      return work(*trainer);
    } catch (const Diverged& error) {
      divergence = error.what();
      throw;
    }
  }

  std::optional<double> value_of(const Scores& scores) const {
    return scores.metrics.at(from_name<Metric>(settings.metric)).value;
  }

  Dataset data;
  const graft::Dataset& dataset;
  std::optional<Model> start;
  std::vector<std::string> notes;
  JobSettings settings;
  std::unique_ptr<Backend> backend;
  graft::Split split;
  Split parts;
  NodeEncodings encodings;
  std::optional<graft::Trainer> trainer;
  std::optional<std::string> divergence;
};

Trainer::Trainer(const Dataset& data, const Options& options)
    : state_(std::make_unique<State>(data, std::nullopt, options)) {}
Trainer::Trainer(const Dataset& data, const Model& start, const Options& options)
    : state_(std::make_unique<State>(data, start, options)) {}
Trainer::Trainer(Trainer&& other) noexcept = default;
Trainer& Trainer::operator=(Trainer&& other) noexcept = default;
Trainer::~Trainer() = default;

void Trainer::train(const std::function<bool(const Progress&)>& go_on) {
  while (!finished()) {
    const Progress progress = step();
    if (go_on && !go_on(progress)) return;
  }
}

Progress Trainer::step() {
  if (finished()) throw InputError("the schedule has no more steps; give the trainer more epochs or steps");
  const std::optional<Epoch> ended = state_->stepping([](auto& trainer) { return trainer.step().epoch; });
  const graft::Trainer& trainer = *state_->trainer;
  Progress progress{trainer.epochs_begun(), trainer.steps(), trainer.total_steps(), ended.has_value()};
  if (ended) {
    progress.loss = ended->loss;
    progress.valid = state_->value_of(ended->valid);
  }
  return progress;
}

bool Trainer::finished() const { return state_->trainer->finished() || state_->trainer->is_stale(); }

double Trainer::step(std::span<const int> examples, double learning_rate) {
  state_->check_batch(examples);
  if (!(learning_rate >= 0 && learning_rate <= std::numeric_limits<float>::max()))
    throw InputError(fmt::format("the learning rate is {}, and must be a float of 0 or more", learning_rate));
  return state_->stepping([&](auto& trainer) { return trainer.step_on(examples, learning_rate); });
}

void Trainer::wait() {
  state_->backend->time([] {});
}

const Split& Trainer::split() const { return state_->parts; }

std::string Trainer::metric() const { return state_->settings.metric; }

std::optional<double> Trainer::score(Part part, Weights weights) {
  const auto& [train, valid, test] = split();
  const std::vector<int>& examples = part == Part::train ? train : part == Part::valid ? valid : test;
  return state_->value_of(state_->trainer->score(examples, weights == Weights::best));
}

Model Trainer::model(Weights weights) const {
  return Access::model(state_->trainer->checkpoint(weights == Weights::best));
}

std::vector<Timing> Trainer::timings() const {
  const auto* profiled = dynamic_cast<const ProfiledBackend*>(state_->backend.get());
  if (profiled == nullptr) throw InputError("timings need the trainer's option {\"profile\", true}");
  std::vector<Timing> timings;
  for (auto& [operation, calls, seconds] :
       with_sampling(profiled->times(), state_->trainer->runner().sampling_seconds()))
    timings.push_back({std::move(operation), calls, seconds});
  return timings;
}

const std::vector<std::string>& Trainer::notes() const { return state_->notes; }

}  // namespace graft::engine
