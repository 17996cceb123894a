#include "app/session/live/run_follower.hpp"

#include <algorithm>
#include <utility>

#include "app/session/live/growing_file.hpp"
#include "app/session/recorded_sources.hpp"
#include "app/session/traces.hpp"
#include "engine/analysis/analyze.hpp"
#include "viz/report/coverage_text.hpp"

namespace whygrad::session {
namespace {

using trace_file::News;

// The gap stays, even for a process that has ended, since the run cannot be called healthy yet.
void say_that_it_runs(analysis::Coverage& coverage) {
  using Kind = analysis::CoverageGap::Kind;
  std::erase_if(coverage.gaps, [](const analysis::CoverageGap& gap) { return gap.kind == Kind::truncated; });
  coverage.gaps.insert(coverage.gaps.begin(), report::running_job_gap());
}

// A process that is shown alone must not look healthy because another reports a finding for it.
void restore_findings(const analysis::Diagnosis& own, analysis::Diagnosis& merged) {
  for (const analysis::Finding& finding : own.findings) {
    const auto is_same = [&](const analysis::Finding& other) {
      return other.fingerprint == finding.fingerprint && other.sources == finding.sources;
    };
    if (std::none_of(merged.findings.begin(), merged.findings.end(), is_same))
      merged.findings.push_back(finding);
  }
  std::stable_sort(merged.findings.begin(), merged.findings.end(),
                   [](const auto& first, const auto& second) { return first.severity > second.severity; });
}

}  // namespace

std::optional<std::size_t> RunDiagnosis::troubled() const {
  for (const analysis::Severity severity : {analysis::Severity::error, analysis::Severity::warning}) {
    for (std::size_t index = 0; index < merged.size(); ++index) {
      const std::vector<analysis::Finding>& findings = merged[index].diagnosis.findings;
      if (!findings.empty() && findings.front().severity == severity) return index;
    }
  }
  return std::nullopt;
}

RunFollower::RunFollower(std::string path, const trace::Limits& limits, bool has_just_grown)
    : place_(std::move(path)), limits_(limits) {
  if (has_just_grown) last_growth_ = Clock::now();
}

RunUpdate RunFollower::look(const Request& request, trace::Progress* progress) {
  // Both come before the reading: whatever they tell of is in the files by then.
  const std::string progress_text = shown_.empty() ? "" : read_progress(shown_);
  const std::vector<std::string> files = place_.files();
  const bool is_claimed = place_.is_awaited() || is_claimed_or_moving(files);
  take_up(files);
  was_claimed_ |= is_claimed || request.job_is_alive;

  RunUpdate update{.place = place_.path()};
  News news = News::none;
  for (auto& [path, process] : processes_) {
    read(path, process, progress);
    news = std::max(news, process.news);
    if (update.error.empty()) update.error = process.error;
  }
  has_looked_ = true;
  update.running = request.job_is_alive || is_claimed || may_grow_unclaimed();

  const bool must = std::exchange(running_, update.running) != update.running || !request.show.empty() ||
                    (!update.running && news != News::none);
  Budget& budget = news >= News::ops ? for_ops_ : for_gradients_;
  const std::string shown_before = shown_;
  if (must || (news != News::none && request.may_diagnose && budget.allows_work())) {
    const Budget::Charge charge(budget);
    if (!request.show.empty()) shown_ = request.show;
    if (RunDiagnosis diagnosis = diagnose(); !diagnosis.processes.empty())
      update.diagnosis = std::move(diagnosis);
  }
  add_history(shown_ == shown_before && update.running ? progress_text : "", update);
  return update;
}

bool RunFollower::is_claimed_or_moving(const std::vector<std::string>& files) {
  constexpr std::chrono::seconds longest_move{1};
  if (std::any_of(files.begin(), files.end(), is_being_written)) {
    last_claim_ = Clock::now();
    return true;
  }
  std::error_code missing;
  const bool is_gone = files.empty() || !std::filesystem::exists(files.front(), missing);
  return is_gone && Clock::now() < last_claim_ + longest_move;
}

void RunFollower::take_up(const std::vector<std::string>& files) {
  // Those that we have are still open, and all that there is to show if they were removed.
  if (files.empty()) return;
  std::erase_if(processes_, [&](const auto& entry) {
    return entry.second.tail.is_replaced() ||
           std::find(files.begin(), files.end(), entry.first) == files.end();
  });
  for (const std::string& file : files) {
    if (!processes_.contains(file))
      processes_.emplace(file, Process{TraceTail(file, trace_file::Reader(limits_))});
  }
}

void RunFollower::read(const std::string& path, Process& process, trace::Progress* progress) {
  if (!process.error.empty()) return;
  const std::int64_t before = process.tail.bytes_read();
  try {
    process.news = std::max(process.news, process.tail.read(progress));
  } catch (const trace::InputError& error) {
    process.news = News::none;
    process.error = error.what();
    // A file that was written anew in place reads as damaged from the middle on.
    if (before > 0)
      process =
          Process{TraceTail(path, trace_file::Reader(limits_)), News::none, std::move(process.examined)};
    if (before > 0) read(path, process, progress);
    return;
  }
  set_following(process.tail.file(), path == shown_);
  if (process.tail.bytes_read() == before) return;
  if (!process.examined && process.tail.reader().has_header())
    process.news = std::max(process.news, News::ops);
  if (!has_looked_) return;
  longest_pause_ = std::max(longest_pause_, Clock::now() - last_growth_.value_or(Clock::now()));
  last_growth_ = Clock::now();
}

// Without a claim, as when a trace is copied here while it grows, only its growth tells that the job runs.
bool RunFollower::may_grow_unclaimed() const {
  constexpr std::chrono::seconds least_patience{10};
  const bool lacks_an_end = std::any_of(processes_.begin(), processes_.end(), [](const auto& entry) {
    return entry.second.error.empty() && !entry.second.tail.reader().has_ended();
  });
  return !was_claimed_ && lacks_an_end && last_growth_ &&
         Clock::now() < *last_growth_ + least_patience + 2 * longest_pause_;
}

RunDiagnosis RunFollower::diagnose() {
  RunDiagnosis run;
  for (auto& [path, process] : processes_) {
    const trace_file::Reader& reader = process.tail.reader();
    const bool has_news = std::exchange(process.news, News::none) != News::none;
    const bool is_outdated =
        has_news || (process.examined && process.examined->trace->history.size() != reader.history().size());
    if (is_outdated && process.error.empty() && reader.has_header()) {
      auto trace = std::make_shared<trace::Trace>(reader.so_far());
      process.examined = {
          .name = path,
          .trace = trace,
          .diagnosis = analysis::analyze(*trace, {}, recorded_sources(*trace, source_folders_))};
    }
    if (process.examined) run.merged.push_back(*process.examined);
  }
  if (run.merged.empty()) return run;

  merge_processes(run.merged);
  for (analysis::Examination& process : run.merged) {
    if (running_) say_that_it_runs(process.diagnosis.coverage);
    analysis::Diagnosis& diagnosis = run.processes.emplace_back(process).diagnosis;
    if (const auto& own = processes_.at(process.name).examined; own && run.merged.size() > 1)
      restore_findings(own->diagnosis, diagnosis);
  }
  run.shown = shown_.empty() ? run.troubled().value_or(0) : choose_shown(run.processes);
  const analysis::Examination& shown = run.processes[run.shown];
  shown_ = shown.name;
  shown_rank_ = shown.trace->run.rank;
  spans_told_ = shown.trace->history.size();
  progress_told_.clear();
  steps_ = 0;
  return run;
}

// The same process as before, also if its file has been renamed.
std::size_t RunFollower::choose_shown(const std::vector<analysis::Examination>& processes) const {
  std::size_t same_rank = 0;
  for (std::size_t index = 0; index < processes.size(); ++index) {
    if (processes[index].name == shown_) return index;
    if (shown_rank_ && processes[index].trace->run.rank == shown_rank_) same_rank = index;
  }
  return same_rank;
}

void RunFollower::add_history(const std::string& progress_text, RunUpdate& update) {
  update.steps = steps_;
  const auto shown = processes_.find(shown_);
  if (shown == processes_.end() || !shown->second.examined || !shown->second.error.empty()) return;
  const trace_file::Reader& reader = shown->second.tail.reader();
  const std::vector<trace::HistorySpan>& closed = reader.history();
  for (; spans_told_ < closed.size(); ++spans_told_) update.spans.push_back(closed[spans_told_]);

  steps_ = std::max(steps_, reader.steps());
  if (progress_text != progress_told_) {
    progress_told_ = progress_text;
    trace_file::RunProgress progress = reader.progress_in(progress_text);
    steps_ = std::max(steps_, progress.steps);
    for (trace::HistorySpan& open : progress.open_spans) {
      const auto latest = std::find_if(closed.rbegin(), closed.rend(), [&](const trace::HistorySpan& span) {
        return span.frame == open.frame;
      });
      if (latest == closed.rend() || latest->first < open.first) update.spans.push_back(std::move(open));
    }
  }
  update.steps = steps_;
}

}  // namespace whygrad::session
