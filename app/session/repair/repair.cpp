#include "app/session/repair/repair.hpp"

#include <algorithm>

#include "engine/analysis/compare/comparison.hpp"
#include "engine/edits/revision.hpp"
#include "engine/edits/source.hpp"
#include "engine/trace/input_error.hpp"

namespace whygrad::session {

Repair repair(const ExaminedRun& original, Runner& runner, const RepairOptions& options) {
  Repair result{.before = original.processes, .after = original.processes};
  for (std::size_t process = 0; process < result.before.size(); ++process) {
    std::vector<analysis::Finding>& findings = result.before[process].diagnosis.findings;
    for (std::size_t index = 0; index < findings.size(); ++index) {
      std::vector<analysis::Fix>& fixes = findings[index].fixes;
      for (analysis::Fix& fix : fixes) {
        result.cancelled = options.progress != nullptr && options.progress->cancelled;
        const auto edits = edits::combined(result.edits, fix.edits);
        if (!edits || result.cancelled) continue;
        const Trial trial{*edits,   edits::Revision(original.sources, *edits).texts(), 3, {}, ++result.trials,
                          fix.title};
        if (options.announce) options.announce(trial);
        ExaminedRun run;
        try {
          run = runner.run(trial);
        } catch (const trace::InputError&) {
          continue;
        }
        fix.evidence = run.problem;
        if (!run.problem.empty()) continue;
        const auto comparison = compare::compare_runs({{"", original.processes}, {"", run.processes}});
        fix.proved = comparison.verdict == compare::Verdict::no_new_findings &&
                     std::ranges::any_of(comparison.findings, [&](const compare::FindingChange& change) {
                       return change.fate == compare::Fate::gone && change.places.before.process == process &&
                              change.places.before.finding == index;
                     });
        if (!fix.proved) continue;
        fix.evidence = "the finding is gone, and no other appeared";
        result.fixes.push_back(fix);
        result.edits = *edits;
        result.after = std::move(run.processes);
        break;
      }
      std::stable_partition(fixes.begin(), fixes.end(), [](const analysis::Fix& fix) { return fix.proved; });
    }
  }
  for (auto& [path, text] : edits::Revision(original.sources, result.edits).texts())
    result.texts.push_back({path, original.sources(path)->text().whole(), std::move(text)});
  return result;
}

}  // namespace whygrad::session
