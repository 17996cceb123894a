// live_update_benchmark TRACE SCRATCH_FILE
// Follows a copy of the trace as if its job were still running, and prints the median CPU time, in
// milliseconds, of a live update, of drawing the timeline after it, and of diagnosing and drawing it all
// again.
#include <algorithm>
#include <ctime>
#include <fstream>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "app/session/live/growing_file.hpp"
#include "app/session/live/run_follower.hpp"
#include "app/session/session.hpp"
#include "engine/analysis/views/timeline.hpp"
#include "importers/trace/gzip_lines.hpp"
#include "viz/graph/charts.hpp"
#include "viz/graph/picture.hpp"

namespace {

using namespace whygrad;

class Stopwatch {
 public:
  template <typename Work>
  void time(Work work) {
    const std::clock_t start = std::clock();
    work();
    milliseconds_.push_back(1000.0 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }

  double median() {
    std::sort(milliseconds_.begin(), milliseconds_.end());
    return milliseconds_[milliseconds_.size() / 2];
  }

 private:
  std::vector<double> milliseconds_;
};

// Goes on where a recording has ended. Each step closes a span and opens the next, which is the most that an
// update can bring without a diagnosis.
class Continuation {
 public:
  Continuation(const std::string& recorded, const std::string& path)
      : path_(path), file_(path, std::ios::binary) {
    const std::string bytes = session::read_input(recorded).bytes;
    trace_file::LineReader lines(bytes, {});
    trace_file::LineWriter out(file_);
    while (const std::optional<std::string_view> line = lines.next()) {
      const nlohmann::json record = nlohmann::json::parse(*line);
      if (record.value("record", "") == "history") span_ = record;
      if (record.value("record", "") != "end") out.add(*line);
    }
    out.finish();
    open_next_span();
  }

  void step() {
    trace_file::LineWriter out(file_);
    out.add(span_.dump());
    out.finish();
    open_next_span();
    const nlohmann::json coverage{{"record", "coverage"}, {"steps", span_["last"].get<std::int64_t>() + 1}};
    session::write_progress(path_, coverage.dump() + '\n' + span_.dump() + '\n');
  }

 private:
  void open_next_span() { span_["first"] = span_["last"] = span_["last"].get<std::int64_t>() + 1; }

  std::string path_;
  std::ofstream file_;
  nlohmann::json span_;
};

void measure(const std::string& recorded, const std::string& path) {
  constexpr int updates = 21;
  constexpr int diagnoses = 3;
  Continuation job(recorded, path);
  session::RunFollower follower(path, {});
  const analysis::Examination first = follower.look({.job_is_alive = true}).diagnosis.value().processes.at(0);
  analysis::Timeline timeline = analysis::timeline_of(first, trace::QueryId{0});

  Stopwatch update;
  Stopwatch chart;
  for (int round = 0; round < updates; ++round) {
    job.step();
    const std::int64_t steps_before = timeline.steps();
    update.time([&] {
      for (const trace::HistorySpan& span : follower.look({.job_is_alive = true}).spans)
        analysis::extend(timeline, *first.trace, span);
    });
    if (timeline.steps() <= steps_before) throw std::logic_error("the update did not reach the timeline");
    chart.time([&] { graph::timeline_chart(timeline, {}, {1000, 220}); });
  }

  Stopwatch diagnosis;
  for (int round = 0; round < diagnoses; ++round) {
    job.step();
    diagnosis.time([&] {
      const analysis::Examination again =
          follower.look({.job_is_alive = true, .show = path}).diagnosis.value().processes.at(0);
      graph::Picture(again).draw();
      analysis::timeline_of(again, trace::QueryId{0});
    });
  }
  fmt::print("{:.2f} {:.2f} {:.1f}\n", update.median(), chart.median(), diagnosis.median());
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  measure(argv[1], argv[2]);
}
