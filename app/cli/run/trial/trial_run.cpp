#include "app/cli/run/trial/trial_run.hpp"

#include <algorithm>
#include <cstdio>
#include <deque>
#include <fstream>

#include <fmt/core.h>

#include "app/cli/run/recorded_run.hpp"
#include "app/cli/run/trial/confinement.hpp"
#include "viz/report/plain_text.hpp"

namespace whygrad::cli {

Interruption::Interruption() {
  const sigset_t relayed = relayed_signals();
  pthread_sigmask(SIG_BLOCK, &relayed, &mask_before_);
}

Interruption::~Interruption() {
  has_come();
  pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
}

bool Interruption::has_come() {
  const sigset_t relayed = relayed_signals();
  const timespec at_once{};
  for (int signal = 0; (signal = sigtimedwait(&relayed, nullptr, &at_once)) > 0;)
    has_come_ |= asks_to_end(signal);
  return has_come_;
}

std::optional<Ending> run_trial(const RunArguments& arguments, const RecorderFolder& recorder,
                                const TrialFolder& folder, const TrialBounds& bounds,
                                const std::string& late_steps, Interruption& interruption) {
  using Clock = std::chrono::steady_clock;
  std::map<std::string, std::string> environment = recorder_settings(arguments, recorder, folder.recorded());
  environment["WHYGRAD_TRIAL"] = bounds.text();
  environment["WHYGRAD_LATE_STEPS"] = late_steps;
  environment["WHYGRAD_STOP_FILE"] = "";
  environment.merge(folder.environment());
  environment.merge(trackers_off());

  const Clock::time_point began = Clock::now();
  const auto is_done = [&] { return has_trained_enough(folder.recorded().notes()); };
  const auto clean_up = [&] {
    folder.discard();
    if (!arguments.proofs.empty()) recorder.remove();  // which is otherwise left to the first run's keeper
  };
  Job job({arguments.command, environment, folder.signal_receipts(), clean_up,
           [&] { confine(folder.root(), folder.output()); }});
  const std::optional<Ending> ending = job.kill_when(
      [&] { return is_done() || (bounds.time.count() > 0 && Clock::now() > began + bounds.time); });
  if (job.was_asked_to_end()) interruption.note();
  if (interruption.has_come()) return std::nullopt;
  folder.require_all_copies();
  return is_done() ? Ending() : ending;
}

void show_output(const TrialFolder& folder) {
  constexpr std::streamoff most_bytes = 4000;
  constexpr std::size_t most_lines = 12;
  std::ifstream output(folder.output(), std::ios::binary | std::ios::ate);
  output.seekg(std::max<std::streamoff>(0, std::streamoff(output.tellg()) - most_bytes));
  std::deque<std::string> lines;
  for (std::string line; std::getline(output, line);) {
    lines.push_back(std::move(line));
    if (lines.size() > most_lines) lines.pop_front();
  }
  for (const std::string& line : lines)
    std::fputs(fmt::format("  | {}\n", report::printable(line)).c_str(), stderr);
}

}  // namespace whygrad::cli
