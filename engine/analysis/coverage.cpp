#include "engine/analysis/coverage.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <tuple>

#include <fmt/core.h>

#include "engine/analysis/names.hpp"
#include "engine/analysis/unknown_origin.hpp"
#include "engine/analysis/wording.hpp"
#include "engine/trace/notebook_cell.hpp"

namespace whygrad::analysis {
namespace {

// The engine runs every step op by op. A recorder that did not count its steps kept only some of them.
void count_steps(const Trace& trace, Coverage& coverage) {
  if (trace.run.steps) {
    coverage.steps = trace.run.steps->count;
    coverage.full = trace.run.steps->full;
    coverage.steps_are_exact = !trace.run.truncated;
    return;
  }
  for (const Query& query : trace.queries) {
    if (query.kind != QueryKind::probe) coverage.steps = std::max(coverage.steps, query.step + 1);
  }
  for (const OptimizerStep& step : trace.optimizer_steps)
    coverage.steps = std::max(coverage.steps, step.step + 1);
  coverage.steps_are_exact = !trace.run.recorded && !trace.run.truncated;
  coverage.full = trace.run.recorded || coverage.steps == 0 ? full_steps_from_queries(trace)
                                                            : Ranges{{0, coverage.steps - 1}};
}

// The latest steps at which one query line, or the optimizers, measured a source and failed to.
struct Readings {
  std::int64_t measured = -1;
  std::int64_t unmeasured = -1;

  void add(std::int64_t step, bool was_measured) {
    std::int64_t& latest = was_measured ? measured : unmeasured;
    latest = std::max(latest, step);
  }
  // A step that could not be measured is made up for by a later one, which would show what it had spoilt.
  bool end_unknown() const { return unmeasured > measured; }
};

struct SourceReadings {
  std::string name;
  std::map<FrameId, Readings> by_line;
  Readings at_steps;

  // A query's gradient is also seen when the optimizer takes it, and the other way round.
  bool is_unknown() const {
    if (at_steps.measured >= 0 && !at_steps.end_unknown()) return false;
    return by_line.empty() || std::any_of(by_line.begin(), by_line.end(),
                                          [](const auto& line) { return line.second.end_unknown(); });
  }
};

bool tells_connectivity_only(const Query& query) { return query.kind == QueryKind::probe && !query.measured; }

class SourceCensus {
 public:
  explicit SourceCensus(const Trace& trace) : trace_(trace) {}

  void add(const Query& query, const QueryVerdict& verdict) {
    if (query.error || tells_connectivity_only(query)) return;
    std::map<std::string_view, int> bearers;
    for (const SourceVerdict& source : verdict.sources) {
      const VariableId variable = trace_.values[source.value].variable;
      // A tensor, or a leaf that is no parameter, may be new in every pass, and goes by its name.
      const bool lasts = variable != VariableId::none && trace_.variables[variable].parameter;
      SourceReadings& readings =
          find(lasts ? Key{variable, "", 0} : Key{VariableId::none, source.name, bearers[source.name]++},
               source.name);
      if (variable != VariableId::none) by_variable_[variable] = &readings;
      readings.by_line[query.frame].add(query.step, source.status != Status::unknown);
    }
  }

  // After all queries.
  void add(const OptimizerStep& step) {
    for (const HeldVariable& held : step.variables) {
      if (!held.gradient) continue;
      SourceReadings*& readings = by_variable_[held.variable];
      if (readings == nullptr) readings = &find({held.variable, "", 0}, variable_name(trace_, held.variable));
      readings->at_steps.add(step.step, held.gradient->measured());
    }
  }

  void count_into(Coverage& coverage) const {
    coverage.sources = sources_.size();
    for (const auto& [key, readings] : sources_) {
      if (readings.is_unknown()) coverage.unmeasured.push_back(readings.name);
    }
  }

 private:
  using Key = std::tuple<VariableId, std::string, int>;

  SourceReadings& find(const Key& key, const std::string& name) {
    const auto [entry, is_new] = sources_.try_emplace(key);
    if (is_new) entry->second.name = name;
    return entry->second;
  }

  const Trace& trace_;
  std::map<Key, SourceReadings> sources_;
  std::map<VariableId, SourceReadings*> by_variable_;
};

void count_sources(const Trace& trace, const Diagnosis& diagnosis, Coverage& coverage) {
  SourceCensus census(trace);
  for (const QueryId id : trace.queries.ids()) census.add(trace.queries[id], diagnosis.queries[row(id)]);
  for (const OptimizerStep& step : trace.optimizer_steps) census.add(step);
  census.count_into(coverage);
  if (coverage.unmeasured.empty()) return;
  const bool several = coverage.unmeasured.size() > 1;
  coverage.gaps.push_back(
      {CoverageGap::Kind::sources,
       fmt::format("{} {} that could not be measured, so {} may be zero or NaN", listing(coverage.unmeasured),
                   several ? "get gradients" : "gets a gradient", several ? "they" : "it"),
       "if memory was short, record the job with a smaller batch; otherwise record it with plain tensors, in "
       "one process and without compiling"});
}

// The program caught what they raised and went on, so nothing else tells that no gradient was computed.
bool all_queries_raised_unnoticed(const Trace& trace, const Diagnosis& diagnosis) {
  const auto raised = [](const Query& query) { return query.error.has_value(); };
  const auto is_error = [](const Finding& finding) { return finding.severity == Severity::error; };
  return !trace.queries.empty() && !trace.run.crashed() &&
         std::all_of(trace.queries.begin(), trace.queries.end(), raised) &&
         std::none_of(diagnosis.findings.begin(), diagnosis.findings.end(), is_error) &&
         std::none_of(diagnosis.ignored.begin(), diagnosis.ignored.end(), is_error);
}

// A crash that a gradient may have caused, in a step whose ops could have told which.
void add_crash_in_watched_step(const Trace& trace, const Diagnosis& diagnosis, Coverage& coverage) {
  const Run& run = trace.run;
  if (!run.crashed() || run.hit_a_limit() || diagnosis.failure_explained ||
      run.failure->fault == FailureFault::other || coverage.steps == 0)
    return;
  const std::int64_t step = coverage.steps - 1;
  if (was_recorded_in_full(trace, step)) return;
  coverage.gaps.push_back(
      {CoverageGap::Kind::recording,
       fmt::format("the program failed around step {}, which was only watched, so the origin is unknown",
                   step),
       advice_to_record(step)});
}

std::string shell_word(const std::string& path) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter > 127 ||
           contains(std::string_view("_-+./"), static_cast<char>(letter));
  };
  if (std::ranges::all_of(path, is_plain)) return path;
  std::string word = "'";
  for (const char letter : path) word += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return word + "'";
}

std::string advice_to_use_the_framework(const Trace& trace) {
  const std::string path = trace.files.empty() ? "" : trace.text(trace.files.front().path);
  const char* advice = "to check it in the real framework";
  if (!trace.files.empty() && trace.files.front().cell)
    return fmt::format("{}, use `whygrad run -- ipython {}`", advice,
                       shell_word(trace.files.front().cell->notebook));
  if (path.ends_with(".py") || path.ends_with(".wg"))
    return fmt::format("{}, use `whygrad run -- python {}`", advice, shell_word(path));
  return fmt::format("{}, use `whygrad run -- python FILE` on a program that trains it", advice);
}

CoverageGap gap_after_a_limit(const Trace& trace, const Failure& failure) {
  // A refusal does not know the file's name, so its own advice to record the program gives way.
  const bool has_own_advice = !failure.help.empty() && failure.help.find("`whygrad run") == std::string::npos;
  return {CoverageGap::Kind::limit,
          fmt::format("whygrad met a limit of its own, and did not check the rest of the program: {}",
                      failure.message),
          (has_own_advice ? failure.help + "\n" : "") + advice_to_use_the_framework(trace), failure.frame};
}

}  // namespace

Coverage measure_coverage(const Trace& trace, const Diagnosis& diagnosis) {
  const Run& run = trace.run;
  Coverage coverage;
  for (const Gap& gap : run.gaps)
    coverage.gaps.push_back({CoverageGap::Kind::recording, gap.message, gap.help, gap.frame});
  if (run.failure && run.hit_a_limit()) coverage.gaps.push_back(gap_after_a_limit(trace, *run.failure));
  for (const std::string& dataset : run.made_up_datasets) {
    if (!contains(coverage.made_up_datasets, dataset)) coverage.made_up_datasets.push_back(dataset);
  }
  for (const Notice& part : run.left_out) coverage.left_out.push_back(part.message);
  count_steps(trace, coverage);
  count_sources(trace, diagnosis, coverage);
  if (all_queries_raised_unnoticed(trace, diagnosis)) {
    coverage.gaps.push_back({CoverageGap::Kind::sources,
                             "every gradient query raised, so no gradient was measured",
                             "mend what the query raises, and check again", trace.queries[QueryId{0}].frame});
  }
  if (!trace.queries.empty() &&
      std::all_of(trace.queries.begin(), trace.queries.end(), tells_connectivity_only)) {
    coverage.gaps.push_back({CoverageGap::Kind::sources,
                             "a probe of a trace tells connectivity only, so no gradient was measured",
                             "let the program ask for the gradient, and record it again"});
  }
  add_crash_in_watched_step(trace, diagnosis, coverage);
  if (run.truncated) {
    coverage.gaps.push_back(
        {CoverageGap::Kind::truncated, "the trace ends early, so only the first part of the run was checked",
         "if the job is still running, check again when it has ended; if it was killed or the disk was full, "
         "record it again, and end it with `--stop-after` or Ctrl-C"});
  }
  if (run.rank) {
    const int size = run.world_size.value_or(0);
    set_ranks(coverage, {*run.rank}, complement({{*run.rank, *run.rank}}, size),
              fmt::format("this run of {} ranks", size));
  }
  return coverage;
}

void set_ranks(Coverage& coverage, std::vector<int> present, Ranges missing, std::string_view of_what) {
  std::erase_if(coverage.gaps, [](const CoverageGap& gap) { return gap.kind == CoverageGap::Kind::ranks; });
  if (!missing.empty()) {
    const bool several = count_in(missing) > 1;
    coverage.gaps.push_back({CoverageGap::Kind::ranks,
                             fmt::format("{} {} of {} {} not checked", several ? "ranks" : "rank",
                                         ranges_text(missing), of_what, several ? "were" : "was"),
                             "check the traces of all ranks together. On several hosts, start `whygrad run "
                             "--save FOLDER/` on each, "
                             "put the files in one folder and `whygrad check` it"});
  }
  coverage.ranks = std::move(present);
  coverage.missing_ranks = std::move(missing);
}

}  // namespace whygrad::analysis
