#include "viz/report/coverage_text.hpp"

#include <fmt/core.h>

#include "viz/report/wording.hpp"

namespace whygrad::report {
namespace {

// `step 0`, `ranks 0-3, 6`
std::string numbered(std::string_view noun, const trace::Ranges& ranges) {
  return fmt::format("{}{} {}", noun, trace::count_in(ranges) > 1 ? "s" : "", trace::ranges_text(ranges));
}

std::string steps_text(const analysis::Coverage& coverage) {
  if (coverage.steps == 0) return "no training step";
  const trace::Ranges watched = trace::complement(coverage.full, coverage.steps);
  std::string text = (coverage.full.empty() ? "no step" : numbered("step", coverage.full)) + " op by op";
  if (!watched.empty()) text += fmt::format(", {} only watched", numbered("step", watched));
  return coverage.steps_are_exact ? text : text + ", and there may have been more";
}

std::string sources_text(const analysis::Coverage& coverage) {
  if (coverage.sources == 0) return "no source measured";
  return fmt::format("{} of {} measured", coverage.sources - coverage.unmeasured.size(),
                     count_text(coverage.sources, "source"));
}

std::string step_counts_text(const analysis::Coverage& coverage) {
  if (coverage.steps == 0) return steps_text(coverage);
  const std::int64_t full = trace::count_in(coverage.full);
  std::string text = count_text(full, "step") + " op by op";
  if (full >= coverage.steps) return text;
  return fmt::format("{}, {}{} watched", text, coverage.steps_are_exact ? "" : "at least ",
                     coverage.steps - full);
}

std::string with_sources_and_ranks(const std::string& steps, const analysis::Examination& examination) {
  const analysis::Coverage& coverage = examination.diagnosis.coverage;
  std::string text = steps + "; " + sources_text(coverage);
  if (!coverage.made_up_datasets.empty())
    text += "; made-up data in place of " + names_text(coverage.made_up_datasets);
  if (!coverage.left_out.empty()) text += "; " + count_text(coverage.left_out.size(), "loop") + " cut short";
  if (examination.trace->run.hit_a_limit()) text += "; the rest of the program not checked";
  if (coverage.ranks.empty()) return text;
  const std::optional<int>& world_size = examination.trace->run.world_size;
  return fmt::format("{}; {} of {}", text, numbered("rank", trace::ranges_of(coverage.ranks)),
                     world_size ? std::to_string(*world_size) : "an unknown number");
}

}  // namespace

std::string coverage_text(const analysis::Examination& examination) {
  return with_sources_and_ranks(steps_text(examination.diagnosis.coverage), examination);
}

std::string brief_coverage_text(const analysis::Examination& examination) {
  return with_sources_and_ranks(step_counts_text(examination.diagnosis.coverage), examination);
}

analysis::CoverageGap running_job_gap() {
  return {analysis::CoverageGap::Kind::truncated,
          "the job is still running, so only its steps so far were checked", "check again when it has ended"};
}

std::string_view gap_summary(const analysis::CoverageGap& gap) {
  if (gap == running_job_gap()) return "the job is still running";
  constexpr std::string_view summaries[] = {"the recording has a gap", "not every source was measured",
                                            "the trace ends early", "not every rank was checked",
                                            "whygrad met a limit of its own"};
  return summaries[static_cast<std::size_t>(gap.kind)];
}

}  // namespace whygrad::report
