#include "app/cli/progress_line.hpp"

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include <fmt/core.h>
#include <unistd.h>

#include "app/cli/reporting.hpp"
#include "viz/report/plain_text.hpp"

namespace whygrad::cli {
namespace {

using namespace std::chrono_literals;

constexpr const char* erase_line = "\r\x1b[K";

void paint_progress(const std::stop_token& stop, const std::string& activity,
                    const trace::Progress& progress) {
  constexpr std::size_t usual_width = 80;
  const auto start = std::chrono::steady_clock::now();
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleeper;
  bool painted = false;
  while (!sleeper.wait_for(lock, stop, painted ? 200ms : 1000ms, [&] { return stop.stop_requested(); })) {
    const std::int64_t ops = progress.ops;
    const std::string line =
        fmt::format("{} s, {}{}", (std::chrono::steady_clock::now() - start) / 1s,
                    ops > 0 ? fmt::format("{} ops, ", ops) : "", report::printable(activity));
    const std::size_t width = terminal_options(Color::never, STDERR_FILENO).width;
    std::fputs((erase_line + report::clipped(line, (width > 0 ? width : usual_width) - 1)).c_str(), stderr);
    painted = true;
  }
  if (painted) std::fputs(erase_line, stderr);
}

}  // namespace

ProgressLine::ProgressLine(const std::string& activity) {
  const char* terminal = std::getenv("TERM");
  if (::isatty(STDERR_FILENO) != 1 || (terminal != nullptr && std::string_view(terminal) == "dumb")) return;
  painter_ = std::jthread(
      [this, activity](const std::stop_token& stop) { paint_progress(stop, activity, progress_); });
}

}  // namespace whygrad::cli
