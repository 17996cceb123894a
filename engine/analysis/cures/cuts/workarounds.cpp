#include "engine/analysis/cures/cuts/workarounds.hpp"

#include <algorithm>
#include <set>

#include "engine/analysis/cures/cuts/tidying.hpp"
#include "engine/analysis/cures/statements.hpp"
#include "engine/edits/revision.hpp"

namespace whygrad::analysis::cures {
namespace {

// What is assigned while the way from the cut is computed, in callers too.
std::set<Place> values_after(const CureSite& site, const CutSite& cut) {
  std::set<FrameId> frames{frame_of(cut.trace, cut.hop)};
  for (const Hop& hop : cut.routes.route(cut.hop.to)) frames.insert(frame_of(cut.trace, hop));
  std::set<Place> values;
  for (const FrameId frame : frames) {
    for (const Code& code : code_stack(site, frame)) {
      if (const auto* assign = as<syntax::Assign>(code.statement))
        values.insert({code.source, assign->value});
    }
  }
  return values;
}

bool share_a_line(const edits::Edit& one, const edits::Edit& other) {
  const auto last_line = [](const trace::Span& span) {
    return span.end_column == 1 && span.end_line > span.line ? span.end_line - 1 : span.end_line;
  };
  return one.file == other.file && one.span.line <= last_line(other.span) &&
         other.span.line <= last_line(one.span);
}

}  // namespace

Cure without_workarounds(Cure cure, const CutSite& cut) {
  if (!cure || !is_ambient(cut.trace, cut.query.tape)) return cure;
  return [cure = std::move(cure), cut](const CureSite& site) {
    std::vector<Fix> fixes = cure(site);
    std::erase_if(fixes, [](const Fix& fix) { return fix.edits.empty(); });
    if (fixes.empty()) return fixes;
    for (const Place value : values_after(site, cut)) {
      ChangeSet changes;
      remove_requests_for_a_gradient(changes, value);
      const std::vector<edits::Edit> removals = changes.edits();
      for (Fix& fix : fixes) {
        if (std::ranges::find_first_of(fix.edits, removals, share_a_line) == fix.edits.end())
          fix.edits = edits::combined(fix.edits, removals).value_or(fix.edits);
      }
    }
    return fixes;
  };
}

}  // namespace whygrad::analysis::cures
