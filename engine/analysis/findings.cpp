#include "engine/analysis/findings.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "engine/analysis/cures/privacy.hpp"
#include "engine/analysis/made_up_data.hpp"
#include "engine/analysis/name_patterns.hpp"
#include "engine/analysis/names.hpp"
#include "engine/analysis/wording.hpp"

namespace whygrad::analysis {
namespace {

Severity severity_of(const SourceFinding& part) {
  return part.exemption != nullptr ? Severity::note : part.severity.value_or(part.effect.severity);
}

bool rests_on_made_up_data(const Trace& trace, const SourceFinding& part) {
  return !trace.run.made_up_datasets.empty() &&
         part.wording.depends_on_values.value_or(contains(find_rule(part.rule)->exemptions, &made_up_data));
}

// Of many names, patterns that match no other variable.
Spans subject_of(const std::vector<std::string>& sufferers, const std::vector<std::string>& variables) {
  constexpr std::size_t most_named = 4;
  std::vector<NamePattern> patterns;
  if (sufferers.size() <= most_named) {
    for (std::size_t at = 0; at < sufferers.size(); ++at) patterns.push_back({sufferers[at], {at}});
  } else {
    const std::set<std::string_view> names(sufferers.begin(), sufferers.end());
    std::vector<std::string> others = variables;
    std::erase_if(others, [&](const std::string& name) { return names.contains(name); });
    patterns = name_patterns(sufferers, others);
  }
  const bool lists_all = patterns.size() <= most_named;
  if (!lists_all) patterns.resize(most_named - 1);
  Spans subject;
  std::size_t named = 0;
  for (const NamePattern& pattern : patterns) {
    if (named > 0) subject.push_back({lists_all && &pattern == &patterns.back() ? " and " : ", "});
    subject.push_back({pattern.text, true});
    named += pattern.members.size();
  }
  if (!lists_all) subject.push_back({fmt::format(" and {} more", sufferers.size() - named)});
  if (named > patterns.size()) subject.push_back({fmt::format(" ({} in all)", sufferers.size())});
  return subject;
}

// An op that shares its frame with a layer's call or construction is that layer's doing, not the user's.
// Gives the layers from the outermost to that one.
std::vector<std::string> library_layers(const Trace& trace, NodeId id) {
  if (id == NodeId::none) return {};
  const Node& node = trace.nodes[id];
  std::vector<std::string> names;
  for (ScopeId at = node.scope; at != ScopeId::none; at = trace.scopes[at].parent) {
    const Scope& scope = trace.scopes[at];
    if (scope.kind != ScopeKind::layer) continue;
    if (names.empty() && node.frame != scope.frame && node.frame != scope.declared) break;
    names.insert(names.begin(), trace.text(scope.name));
  }
  return names;
}

// The user's line tells which layer is meant, unless that is a part of another.
void place_in_library(const Trace& trace, Finding& finding) {
  const std::vector<std::string> layers = library_layers(trace, finding.node);
  if (layers.empty() || trace.nodes[finding.node].frame != finding.frame ||
      trace.nodes[finding.node].role == Role::variable)
    return;
  finding.module = fmt::format("{}", fmt::join(layers, "."));
  const Node& node = trace.nodes[finding.node];
  const ScopeId outer = trace.scopes[node.scope].parent;
  if (outer == ScopeId::none ||
      (trace.scopes[outer].frame != node.frame && trace.scopes[outer].declared != node.frame))
    return;
  finding.message.cause.push_back({", inside "});
  finding.message.cause.push_back({finding.module, true});
}

void add_further_cuts(Finding& finding, const std::vector<FurtherCut>& cuts) {
  for (const FurtherCut& cut : cuts) {
    const auto is_it = [&](const auto& known) {
      return known.rule == cut.rule && same_line(known.location, cut.location);
    };
    if (!is_it(finding) && std::none_of(finding.also.begin(), finding.also.end(), is_it))
      finding.also.push_back(cut);
  }
}

// A query's own order is kept. Autograd's means nothing to the user, so there the order of creation serves.
std::vector<const SourceFinding*> in_order_of_sources(const Trace& trace,
                                                      const std::vector<SourceFinding>& parts) {
  std::vector<const SourceFinding*> ordered;
  ordered.reserve(parts.size());
  for (const SourceFinding& part : parts) ordered.push_back(&part);
  const auto variable = [&](const SourceFinding* part) {
    return part->source == ValueId::none ? VariableId::none : trace.values[part->source].variable;
  };
  const QueryId query = parts.front().query;
  if (query == QueryId::none ? trace.run.recorded : trace.queries[query].kind == QueryKind::backward) {
    std::stable_sort(ordered.begin(), ordered.end(),
                     [&](const auto* a, const auto* b) { return variable(a) < variable(b); });
  }
  return ordered;
}

}  // namespace

void Findings::add(SourceFinding part) {
  if (part.frame == FrameId::none && part.query != QueryId::none) {
    part.frame = trace_.queries[part.query].frame;
  }
  const Location place = trace_.location(part.frame);
  // A generated file, such as Keras JSON, may have a whole model on one line.
  constexpr std::size_t longest_written_line = 1000;
  const bool generated = trace_.source_line(place.file, place.span.line).size() > longest_written_line;
  groups_[{place.file, place.span.line, generated ? place.span.column : 0, part.rule}].push_back(
      std::move(part));
}

void Findings::add_for(const SourceVerdict& source, SourceFinding part) {
  part.source_name = source.name;
  part.source = source.value;
  add(std::move(part));
}

Finding Findings::merge(const Group& group, const std::vector<std::string>& variables) const {
  // Of equally grave ones, the earliest op is where the trouble starts.
  const auto rank = [](const SourceFinding& part) {
    return std::tuple(-static_cast<int>(severity_of(part)), part.query, part.node);
  };
  const SourceFinding& gravest =
      *std::min_element(group.begin(), group.end(),
                        [&](const SourceFinding& a, const SourceFinding& b) { return rank(a) < rank(b); });
  SourceFinding lead = gravest;
  if (gravest.elaborate) gravest.elaborate(lead);
  const Severity found = severity_of(lead);
  if (found != Severity::note && rests_on_made_up_data(trace_, lead)) lead.exemption = &made_up_data;
  Finding finding{.rule = std::string(lead.rule),
                  .severity = severity_of(lead),
                  .reason = lead.wording.reason,
                  .help = lead.wording.help,
                  .location = trace_.location(lead.frame),
                  .frame = lead.frame,
                  .label = lead.wording.label,
                  .related = lead.wording.related,
                  .evidence = lead.wording.evidence,
                  .journey = lead.exemption == nullptr ? lead.wording.journey : Journey(),
                  .frozen = lead.wording.frozen,
                  .query = lead.query,
                  .node = lead.node,
                  .path = lead.path,
                  .lost = lead.wording.lost,
                  .first_step = lead.first_step,
                  .steps = lead.steps,
                  .inferred = lead.inferred};

  if (lead.exemption != nullptr)
    finding.exemption = {std::string(lead.exemption->name), std::string(lead.exemption->reason)};

  std::vector<std::string> sufferers;
  std::set<std::string_view> listed;
  constexpr std::size_t most_followed = 16;
  std::set<std::pair<QueryId, NodeId>> followed;
  for (const SourceFinding* next : in_order_of_sources(trace_, group)) {
    const SourceFinding& part = *next;
    if (severity_of(part) == Severity::note && found != Severity::note) continue;
    finding.repeats = std::max(finding.repeats, part.repeats);
    if (part.further_cuts && (followed.size() < most_followed || next == &gravest) &&
        followed.emplace(part.query, part.node).second)
      add_further_cuts(finding, part.further_cuts());
    if (part.source == ValueId::none) continue;
    if (!listed.insert(part.source_name).second) continue;
    finding.sources.push_back(part.source_name);
    finding.source_values.push_back(part.source);
    if (part.effect == lead.effect) sufferers.push_back(part.source_name);
  }
  finding.message.cause = spans_of(lead.wording.cause);
  if (!sufferers.empty() && !lead.effect.of_one.empty()) {
    finding.message.effect = subject_of(sufferers, variables);
    const Spans verb =
        spans_of(fmt::format(" {}", sufferers.size() == 1 ? lead.effect.of_one : lead.effect.of_several));
    finding.message.effect.insert(finding.message.effect.end(), verb.begin(), verb.end());
  }
  place_in_library(trace_, finding);
  finding.fixes = propose_fixes(lead.wording.cure, {trace_, finding, sources_});
  if (trace_.run.recorded) {
    for (Fix& fix : finding.fixes) conceal_private_text(fix, trace_, sources_);
  }
  return finding;
}

std::vector<Finding> Findings::finish() const {
  std::vector<Finding> findings;
  const std::vector<std::string> variables =
      groups_.empty() ? std::vector<std::string>() : variable_names(trace_);
  for (const auto& entry : groups_) findings.push_back(merge(entry.second, variables));
  return findings;
}

}  // namespace whygrad::analysis
