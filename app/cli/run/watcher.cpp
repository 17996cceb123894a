#include "app/cli/run/watcher.hpp"

#include <algorithm>
#include <fstream>

#include <sys/resource.h>
#include <unistd.h>

#include "app/cli/run/interjection.hpp"
#include "app/cli/run/repeating.hpp"
#include "app/session/traces.hpp"

namespace whygrad::cli {
namespace {

using namespace std::chrono_literals;

// Not the lowest priority: beside a job that keeps every core busy, that would take minutes to speak.
void yield_to_the_job() {
  constexpr int niceness = 10;
  setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, getpid()) + niceness);
}

}  // namespace

Watcher::Watcher(const RunArguments& arguments, std::string traces, std::string stop_file,
                 SourceReader read_source)
    : arguments_(arguments),
      traces_(std::move(traces)),
      stop_file_(std::move(stop_file)),
      read_source_(std::move(read_source)),
      thread_(repeating(200ms, [this] {
        try {
          look();
        } catch (const std::exception&) {
          // No fault here may harm the job. The final report meets it again, and tells of it.
        }
      })) {}

void Watcher::stop() {
  progress_.cancelled = true;
  thread_ = {};
}

void Watcher::look() {
  using trace_file::Reader;
  if (processes_.empty()) yield_to_the_job();
  const bool may_do_ops = for_ops_.allows_work();
  const bool may_do_gradients = for_gradients_.allows_work();
  std::vector<Announcement> errors;
  for (const std::string& path : session::traces_in(traces_)) {
    const auto [entry, is_new] = processes_.try_emplace(path);
    Process& process = entry->second;
    if (is_new) process.tail.emplace(path, Reader(arguments_.session.limits, Reader::Keeping::nothing));
    try {
      for (Announcement& error : look_at(path, process, may_do_ops, may_do_gradients))
        errors.push_back(std::move(error));
    } catch (const trace::InputError&) {
      process.tail.reset();  // the other processes are still worth watching
    }
  }
  if (progress_.cancelled) return;
  // Averaging hands one rank's NaN to all, and only that rank knows where it was born.
  std::stable_partition(errors.begin(), errors.end(),
                        [](const Announcement& error) { return error.has_origin; });
  for (const Announcement& error : errors) announce(error);
  if (arguments_.fail_fast && !told_places_.empty() && !ended_the_job_)
    ended_the_job_ = std::ofstream(stop_file_).is_open();
}

std::vector<Announcement> Watcher::look_at(const std::string& path, Process& process, bool may_do_ops,
                                           bool may_do_gradients) {
  using trace_file::News;
  if (!process.tail) return {};
  const Clock::time_point now = Clock::now();
  if (const News news = process.tail->read(&progress_); news > process.news) {
    process.news = news;
    process.news_came = now;
  }
  const bool is_urgent = process.news >= News::ops;
  // The end of a process is mostly that of the job, and then the report is about to say it all.
  const bool may_be_last = process.news == News::end && now < process.news_came + 1500ms;
  if (process.news == News::none || may_be_last || !(is_urgent ? may_do_ops : may_do_gradients)) return {};

  const session::Budget::Charge charge(is_urgent ? for_ops_ : for_gradients_);
  if (std::exchange(process.news, News::none) == News::end) process.tail.reset();
  const session::Options options{.ignored_rules = arguments_.session.ignored_rules,
                                 .limits = arguments_.session.limits,
                                 .progress = &progress_};
  const auto no_fixes = [](const std::string& /*path*/) { return nullptr; };
  return certain_errors(session::examine_run({path}, options, no_fixes).front(), read_source_);
}

// A finding gains sources as the run goes on, and its place moves once an origin has been recorded.
void Watcher::announce(const Announcement& error) {
  bool has_new_source = error.sources.empty();
  for (const std::string& source : error.sources)
    has_new_source |= told_sources_.emplace(error.rule, source).second;
  const bool is_first = told_places_.empty();
  if (!told_places_.emplace(error.rule, error.place).second || !has_new_source) return;
  interject(error, is_first && arguments_.fail_fast ? "ending the program, as `--fail-fast` asks" : "",
            arguments_.report.color);
}

}  // namespace whygrad::cli
