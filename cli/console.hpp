// What goes to standard error: notes, and progress with its rate and the time left.
#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <string>

#include "data/dataset.hpp"

namespace graft::cli {

inline constexpr double kSecondsPerLogLine = 5;

void note(std::string_view text);
// From now on, of progress too.
void mute_notes();
int exit_status_of(const std::exception& error);
// The file's notes, and the first of the rows that could not be used; `full_list` says where the rest are.
// `total` is how many there are, if `skipped` has only the first.
void report(const std::string& file, std::span<const std::string> notes,
            std::span<const RowProblem> skipped = {}, std::string_view full_list = {}, size_t total = 0);

std::string figure(std::optional<double> score);  // "undefined" where it is
std::string duration(double seconds);

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// A line that a terminal shows in place. A log gets one every few seconds.
class Progress {
 public:
  Progress(std::string label, int64_t total_steps, const char* unit, int64_t steps_before = 0);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void step(int examples, int steps = 1);
  void set_detail(std::string detail) { detail_ = std::move(detail); }

 private:
  std::string label_, detail_;
  const char* unit_;
  int64_t total_steps_, steps_before_, steps_ = 0, examples_ = 0;
  bool terminal_;
  double shown_at_ = 0;
  Stopwatch watch_;
};

}  // namespace graft::cli
