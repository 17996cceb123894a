#include "engine/analysis/triage.hpp"

#include <algorithm>
#include <set>

#include "engine/analysis/fingerprint.hpp"
#include "engine/analysis/rule.hpp"

namespace whygrad::analysis {
namespace {

std::string without_blanks(std::string_view text) {
  std::string packed(text);
  std::erase_if(packed, [](char letter) { return letter == ' ' || letter == '\t'; });
  return packed;
}

// `# whygrad: ignore`, `# whygrad: ignore[a]` or `# whygrad: ignore[a, b]`
bool silenced_by_comment(std::string_view line, std::string_view rule) {
  const std::string packed = without_blanks(line);
  constexpr std::string_view marker = "#whygrad:ignore";
  const std::size_t found = packed.find(marker);
  if (found == std::string::npos) return false;
  const std::size_t open = found + marker.size();
  if (open == packed.size() || packed[open] != '[') return true;
  const std::string names = "," + packed.substr(open + 1, packed.find(']', open) - open - 1) + ",";
  return names.find(fmt::format(",{},", rule)) != std::string::npos;
}

// A fault of the whole loss has no sources to go by. It answers only for what begins at a place that it
// names.
bool may_lead_to(const Finding& cause, const Finding& finding) {
  if (cause.sources.empty()) {
    const auto is_its_place = [&](const Label& label) { return same_line(label.location, finding.location); };
    return finding.node == NodeId::none || same_line(cause.location, finding.location) ||
           std::ranges::any_of(cause.related, is_its_place);
  }
  const std::set<std::string_view> names(cause.sources.begin(), cause.sources.end());
  return finding.sources.empty() ||
         std::ranges::any_of(finding.sources, [&](const std::string& name) { return names.contains(name); });
}

bool follows_from(const Finding& finding, const Finding& cause) {
  if (cause.severity == Severity::note || finding.severity == Severity::note) return false;
  const std::span<const std::string_view> explained = rule_named(cause.rule).explains;
  return std::ranges::find(explained, finding.rule) != explained.end() &&
         cause.first_step.value_or(0) <= finding.first_step.value_or(0) && may_lead_to(cause, finding);
}

// The cause is as grave as its worst consequence, so that folding changes no exit status.
void fold_under(Finding& cause, const Finding& finding) {
  cause.severity = std::max(cause.severity, finding.severity);
  cause.consequences.push_back({finding.rule, finding.message.text(), finding.location, finding.node});
  cause.consequences.insert(cause.consequences.end(), finding.consequences.begin(),
                            finding.consequences.end());
}

void fold_consequences(std::vector<Finding>& findings) {
  std::vector<Finding*> causes;
  for (Finding& finding : findings) {
    if (!rule_named(finding.rule).explains.empty()) causes.push_back(&finding);
  }
  // A cause that has a cause of its own takes its consequences along, so it folds last.
  std::vector<Finding*> order;
  for (Finding& finding : findings) {
    if (rule_named(finding.rule).explains.empty()) order.push_back(&finding);
  }
  order.insert(order.end(), causes.begin(), causes.end());
  std::set<const Finding*> folded;
  for (const Finding* finding : order) {
    const auto cause = std::ranges::find_if(causes, [&](const Finding* other) {
      return other != finding && !folded.contains(other) && follows_from(*finding, *other);
    });
    if (cause == causes.end()) continue;
    fold_under(**cause, *finding);
    folded.insert(finding);
  }
  std::vector<Finding> roots;
  for (Finding& finding : findings) {
    if (!folded.contains(&finding)) roots.push_back(std::move(finding));
  }
  findings = std::move(roots);
}

}  // namespace

void triage(const Trace& trace, std::vector<Finding> findings, Diagnosis& diagnosis) {
  give_fingerprints(trace, findings);
  for (Finding& finding : findings) {
    const std::string_view line = trace.source_line(finding.location.file, finding.location.span.line);
    const bool ignored =
        contains(diagnosis.ignored_rules, finding.rule) || silenced_by_comment(line, finding.rule);
    (ignored ? diagnosis.ignored : diagnosis.findings).push_back(std::move(finding));
  }
  fold_consequences(diagnosis.findings);
  std::ranges::stable_sort(diagnosis.findings, {}, [](const Finding& finding) {
    return std::pair(-static_cast<int>(finding.severity), finding.first_step.value_or(0));
  });
}

}  // namespace whygrad::analysis
