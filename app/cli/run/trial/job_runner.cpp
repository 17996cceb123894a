#include "app/cli/run/trial/job_runner.hpp"

#include <algorithm>
#include <fstream>
#include <iterator>

#include <fmt/core.h>

#include "app/cli/run/recorded_run.hpp"
#include "app/session/recorded_sources.hpp"

namespace whygrad::cli {
namespace {

using session::FileAsRead;

std::vector<FileAsRead> with_edits(std::vector<FileAsRead> files, const std::vector<edits::Edit>& edits,
                                   const trace::Limits& limits) {
  for (const session::FileChange& change : session::changes_of(files, edits, limits)) {
    for (FileAsRead& file : files) {
      if (file.path == change.path) file.bytes = change.after;
    }
  }
  return files;
}

bool is_on_disk(const FileAsRead& file) {
  std::ifstream stream(file.path, std::ios::binary);
  return stream && std::string(std::istreambuf_iterator<char>(stream), {}) == file.bytes;
}

// Empty if the trial ran the edited text of each file.
std::string unloaded_edit(const session::Trial& trial, const std::vector<FileAsRead>& files,
                          const LoadedFiles& loaded) {
  for (const FileAsRead& file : files) {
    const auto is_it = [&](const FileAsRead& other) {
      return other.path == file.path && other.bytes == file.bytes;
    };
    if (trial.texts.contains(file.name) && std::ranges::none_of(loaded.files, is_it))
      return fmt::format("the trial did not load the edited `{}`", file.name);
  }
  return "";
}

}  // namespace

JobRunner::JobRunner(const RunArguments& arguments, const RecorderFolder& recorder, FirstRun first,
                     std::vector<FileAsRead> files, Interruption& interruption, trace::Progress& progress)
    : arguments_(arguments),
      recorder_(recorder),
      first_(std::move(first)),
      files_(std::move(files)),
      interruption_(interruption),
      progress_(progress) {}

session::ExaminedRun JobRunner::run(const session::Trial& trial) {
  session::ExaminedRun result = run_until_it_trains(trial);
  if (!arguments_.proofs.empty() && result.problem.empty()) kept_.push_back({trial.edits, result.processes});
  return result;
}

const std::vector<analysis::Examination>* JobRunner::trial_with(const std::vector<edits::Edit>& edits) const {
  const KeptTrial* best = nullptr;
  for (const KeptTrial& trial : kept_) {
    const auto is_in_it = [&](const edits::Edit& edit) { return std::ranges::count(trial.edits, edit) > 0; };
    if (std::ranges::all_of(edits, is_in_it) && (best == nullptr || trial.edits.size() <= best->edits.size()))
      best = &trial;
  }
  return best != nullptr ? &best->processes : nullptr;
}

session::ExaminedRun JobRunner::run_until_it_trains(const session::Trial& trial) {
  if (!obstacle_.empty()) return {.problem = obstacle_};
  const std::vector<FileAsRead> files = with_edits(files_, trial.edits, arguments_.session.limits);
  const TrialBounds bounds = first_.bounds_for(trial.steps);
  // Under `--proofs` the first run was a trial too, and made no files.
  if (hiding_choices_.empty())
    hiding_choices_ =
        arguments_.proofs.empty() ? new_files_to_hide(first_, arguments_.command) : std::vector<Paths>(1);
  announce(trial, bounds);
  std::optional<Attempt> first_attempt;
  for (Paths hidden : hiding_choices_) {
    if (first_attempt)
      tell(fmt::format("trying again, with {} of the first run's new files hidden",
                       hidden.empty() ? "none" : "all"));
    Attempt latest;
    try {
      latest = attempt(trial, bounds, files, hidden);
    } catch (const trace::InputError& error) {
      tell(obstacle_ = error.what());
      return {.problem = obstacle_};
    }
    if (latest.got_to_train) hiding_choices_ = {std::move(hidden)};
    if (latest.got_to_train || progress_.cancelled) return std::move(latest.run);
    if (!first_attempt) first_attempt = std::move(latest);
  }
  return std::move(first_attempt).value_or(Attempt()).run;
}

bool JobRunner::is_interrupted() {
  progress_.cancelled = interruption_.has_come();
  return progress_.cancelled;
}

void JobRunner::announce(const session::Trial& trial, const TrialBounds& bounds) {
  if (trial.number == 1)
    tell("running the command again to prove fixes; what a trial writes to files is discarded");
  tell(fmt::format("trial {}, of {} step{}: {}", trial.number, bounds.steps, bounds.steps == 1 ? "" : "s",
                   trial.purpose));
}

JobRunner::Attempt JobRunner::attempt(const session::Trial& trial, const TrialBounds& bounds,
                                      const std::vector<FileAsRead>& files, const Paths& hidden) {
  const TrialFolder folder(recorder_);
  for (const FileAsRead& file : files) {
    if (!is_on_disk(file)) folder.replace(file.path, file.bytes);
  }
  for (const std::filesystem::path& path : hidden) {
    if (!recorder_.lies_within(path)) folder.hide(path);
  }
  const std::string late_steps =
      trial.late_steps ? fmt::format("{}:{}", trial.late_steps->first, trial.late_steps->last) : "";
  std::optional<Ending> ending;
  if (!is_interrupted()) ending = run_trial(arguments_, recorder_, folder, bounds, late_steps, interruption_);
  if (is_interrupted()) return {.run = {.problem = "the trial was interrupted"}};

  Attempt result{.run = {.sources = session::sources_in(files)}};
  session::ExaminedRun& run = result.run;
  if (ending) {
    run.processes = examine_recorded(folder.recorded(), arguments_, *ending, run.sources);
    note_unseen_failure(run.processes, *ending);
  }
  bool has_model = false;
  bool has_mystery = false;
  for (const analysis::Examination& process : run.processes) {
    result.got_to_train |= !process.trace->queries.empty();
    has_model |= !process.trace->variables.empty() || !process.trace->nodes.empty();
    has_mystery |= analysis::has_unexplained_crash(process);
  }
  if (!ending) {
    result.got_to_train = true;  // other files would hardly cure a hang, and each try is long
    run.problem = fmt::format("the trial was ended after {} s, far more than the first run took to get there",
                              bounds.time.count());
  } else if (!has_model) {
    run.problem = "the trial ended before it built a model";
  } else if (!result.got_to_train && !has_mystery && run.processes.front().diagnosis.findings.empty()) {
    run.problem = "the trial took no step, perhaps because it resumed where the first run ended";
  } else {
    run.problem = unloaded_edit(trial, files, read_loaded_files(folder.recorded().notes()));
  }
  if (!run.problem.empty() || has_mystery) {
    tell(run.problem.empty() ? "the trial failed" : run.problem);
    show_output(folder);
  }
  if (is_interrupted()) run.problem = "the trial was interrupted";
  return result;
}

}  // namespace whygrad::cli
