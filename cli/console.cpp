#include "cli/console.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cmath>

#include "data/input_error.hpp"

namespace graft::cli {
namespace {

constexpr size_t kRowsListed = 100;
constexpr const char* kClearLine = "\r\033[K";

bool muted = false;

}  // namespace

void note(std::string_view text) {
  // Another worker's progress may stand on the line.
  if (!muted) fmt::print(stderr, "{}{}\n", isatty(STDERR_FILENO) != 0 ? kClearLine : "", text);
}

void mute_notes() { muted = true; }

int exit_status_of(const std::exception& error) { return dynamic_cast<const InputError*>(&error) ? 2 : 1; }

void report(const std::string& file, std::span<const std::string> notes, std::span<const RowProblem> skipped,
            std::string_view full_list, size_t total) {
  const size_t listed = std::min(skipped.size(), kRowsListed);
  total = std::max(total, skipped.size());
  for (const auto& [line, reason] : skipped.first(listed)) {
    note(fmt::format("{}: line {} cannot be used: {}", file, line, reason));
  }
  if (listed > 0 && total > listed) {
    note(fmt::format("{}: nor can {} more rows; {} has them all", file, total - listed, full_list));
  }
  for (const std::string& text : notes) note(fmt::format("{}: {}", file, text));
}

std::string figure(std::optional<double> score) {
  return score ? fmt::format("{:#.4g}", *score) : "undefined";
}

std::string duration(double seconds) {
  if (seconds < 60) return fmt::format("{:.1f} s", seconds);
  const int64_t whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  if (whole >= 100 * 3600) return fmt::format("{:.0f} days", seconds / 86400);
  return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

Progress::Progress(std::string label, int64_t total_steps, const char* unit, int64_t steps_before)
    : label_(std::move(label)),
      unit_(unit),
      total_steps_(total_steps),
      steps_before_(steps_before),
      terminal_(!muted && isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() {
  if (terminal_) std::fputs(kClearLine, stderr);
}

void Progress::step(int examples, int steps) {
  steps_ += steps;
  examples_ += examples;
  const double now = watch_.seconds();
  if (now - shown_at_ < (terminal_ ? 0.2 : kSecondsPerLogLine)) return;
  shown_at_ = now;
  const double done = static_cast<double>(steps_before_ + steps_) / static_cast<double>(total_steps_);
  const double left =
      now / static_cast<double>(steps_) * static_cast<double>(total_steps_ - steps_before_ - steps_);
  const std::string line = fmt::format("{}: {:.0f}%, {:.0f} {}/s, {} left{}", label_, 100 * done,
                                       static_cast<double>(examples_) / now, unit_, duration(left), detail_);
  // On a terminal, wrapping is off while the line is written, so that the next one replaces all of it.
  if (terminal_) fmt::print(stderr, "{}\033[?7l{}\033[?7h", kClearLine, line);
  if (!terminal_) note(line);
}

}  // namespace graft::cli
