#include <algorithm>

#include <fmt/core.h>

#include "viz/graph/facts/describer.hpp"
#include "viz/graph/facts/spans.hpp"
#include "viz/graph/places.hpp"

// The findings that an inspector lists with what is selected.
namespace whygrad::graph::describing {

using analysis::Finding;
using trace::QueryId;

// Those that sit in its boxes or name its sources, at whatever step.
std::set<std::size_t> Describer::findings_concerning(const Draft& draft) const {
  const std::vector<Finding>& findings = examination_.diagnosis.findings;
  std::set<std::size_t> concerning;
  if (draft.first != no_box) {
    for (const auto& [finding, box] : graph_.finding_boxes) {
      if (draft.first <= box && box <= draft.last) concerning.insert(finding);
    }
    for (auto mark = graph_.marks.lower_bound(draft.first); mark != graph_.marks.upper_bound(draft.last);
         ++mark) {
      if (const std::optional<std::size_t> finding = mark->second.finding) concerning.insert(*finding);
    }
  }
  const std::set<const StepSource*> own(draft.sources.begin(), draft.sources.end());
  for (std::size_t index = 0; index < findings.size() && !own.empty(); ++index) {
    const std::vector<trace::ValueId>& named = findings[index].source_values;
    if (std::any_of(named.begin(), named.end(),
                    [&](trace::ValueId value) { return own.contains(sources_.find(value)); }))
      concerning.insert(index);
  }
  return concerning;
}

void Describer::add_findings(Draft& draft, std::optional<std::size_t> selected) const {
  const std::vector<Finding>& findings = examination_.diagnosis.findings;
  std::set<std::size_t> concerning = findings_concerning(draft);
  const auto add = [&](std::size_t index) {
    const Finding& finding = findings[index];
    const bool is_fault =
        finding.severity != analysis::Severity::note &&
        (finding.query == QueryId::none || trace_.queries[finding.query].kind != trace::QueryKind::probe);
    const Tone tone = !is_fault                                       ? Tone::plain
                      : finding.severity == analysis::Severity::error ? Tone::error
                                                                      : Tone::warning;
    Phrase text{{finding.rule, Span::Kind::words, tone, Subject{.finding = index}}, words(": ")};
    for (const analysis::TextSpan& span : finding.message.spans())
      text.push_back(span.is_code ? code(span.text) : words(span.text));
    draft.facts.findings.push_back({index, true, std::move(text)});
  };
  if (selected && *selected < findings.size()) {
    concerning.erase(*selected);
    if (holds_[*selected]) {
      add(*selected);
    } else {
      draft.facts.findings.push_back({*selected, false, where_it_holds(*selected)});
    }
  }
  for (const std::size_t index : concerning) {
    if (holds_[index]) add(index);
  }
}

Phrase Describer::where_it_holds(std::size_t index) const {
  const Finding& finding = examination_.diagnosis.findings[index];
  Phrase text{{finding.rule, Span::Kind::words, Tone::plain, Subject{.finding = index}}};
  const std::int64_t first =
      finding.first_step.value_or(finding.query == QueryId::none ? 0 : trace_.queries[finding.query].step);
  if (analysis::holds_at(examination_, finding, shown_.graph, first)) {
    text.push_back(muted(fmt::format(" was found at step {}, and is not known to hold at {}.", first,
                                     analysis::steps_text(sources_.period()))));
  } else if (finding.query == QueryId::none) {
    text.push_back(muted(" is about the program's own training, not about this probe."));
  } else if (trace_.queries[finding.query].kind == trace::QueryKind::probe) {
    text.push_back(muted(" is the answer to a probe, not about the query shown."));
  } else {
    const trace::Location asked = trace_.location(trace_.queries[finding.query].frame);
    text.push_back(muted(with_place(" was found in another query", ", at ", trace_, asked) + "."));
  }
  return text;
}

}  // namespace whygrad::graph::describing
