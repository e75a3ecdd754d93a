#pragma once

#include <functional>
#include <optional>

#include "graft/model.hpp"

namespace graft::engine {

enum class Part { train, valid, test };

// The best are those of the epoch with the best validation score; until one has ended, they are the latest.
enum class Weights { latest, best };

struct Progress {
  int epoch = 0;  // from 1
  int64_t step = 0, total_steps = 0;
  bool ends_epoch = false;
  // At the end of an epoch: its mean loss, and the validation score if that is defined.
  std::optional<double> loss, valid;
};

struct Timing {
  std::string operation;
  int64_t calls = 0;
  double seconds = 0;
};

// One model in training, with its own device memory and stream. Trainers share nothing that changes, so each
// may run in a thread of its own. It takes the GPU that is current when it is made, and needs that one to be
// current at each call. Steps and scores throw Diverged, and once a step has, so does every later one.
// One that was moved from can only be assigned to or destroyed.
class Trainer {
 public:
  // It takes the options of `graft train` but for those of files and repeats, and gives the same weights.
  // Plans and allocates all its memory, or throws DoesNotFit.
  explicit Trainer(const Dataset& data, const Options& options = {});
  // Fine-tunes `start`, as --init does.
  Trainer(const Dataset& data, const Model& start, const Options& options = {});
  Trainer(Trainer&& other) noexcept;
  Trainer& operator=(Trainer&& other) noexcept;
  ~Trainer();

  // Takes steps until it has finished, or `go_on` returns false after one. A later call goes on from there.
  void train(const std::function<bool(const Progress&)>& go_on = nullptr);
  // The schedule's next step, and validation if that ends an epoch. A GPU may still be at work on return.
  Progress step();
  // The schedule has run out, or its "patience" has.
  bool finished() const;

  // A step outside the schedule, on at most "batch_size" examples of the training part or, under
  // "full_batch", on all of it. Waits for its loss. For all but the learning rate, it counts towards the
  // optimizer's epochs as a scheduled step does.
  double step(std::span<const int> examples, double learning_rate);
  // Returns when the device has done all that was asked.
  void wait();

  const Split& split() const;
  std::string metric() const;
  // In that metric; nothing where it is undefined, as ROC-AUC is on one class. Training is not disturbed.
  std::optional<double> score(Part part, Weights weights);
  Model model(Weights weights) const;

  // Of all operations so far, the longest first. It needs {"profile", true}, which runs them one at a time.
  std::vector<Timing> timings() const;
  // What the command line would have said: the device that was taken, and anything doubtful.
  const std::vector<std::string>& notes() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace graft::engine
