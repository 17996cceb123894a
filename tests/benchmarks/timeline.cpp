// timeline_benchmark TRACE
// Prints the steps and sources of the trace's first line, and then the CPU time, in milliseconds, of reading
// and diagnosing the trace, of making its timeline, and of drawing that.
#include <ctime>
#include <utility>

#include <fmt/core.h>

#include "app/session/session.hpp"
#include "viz/graph/charts.hpp"

int main(int argc, char** argv) {
  using namespace whygrad;
  if (argc != 2) return 2;
  std::clock_t latest = std::clock();
  const auto lap = [&latest] {
    const std::clock_t before = std::exchange(latest, std::clock());
    return 1000.0 * static_cast<double>(latest - before) / CLOCKS_PER_SEC;
  };
  const session::Session session(session::read_input(argv[1]), {});
  const double opening = lap();
  const analysis::Timeline timeline = analysis::timeline_of(session.examination(), trace::QueryId{0});
  const double making = lap();
  const graph::StepChart chart = graph::timeline_chart(timeline, {}, {1280, 260});
  const double drawing = lap();
  fmt::print("{} {} {:.1f} {:.1f} {:.1f}\n", timeline.steps(), timeline.parts.front().sources.size(), opening,
             making, drawing);
  return chart.rows.empty() ? 1 : 0;
}
