#include "engine/analysis/findings.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "engine/analysis/wording.hpp"

namespace whygrad::analysis {
namespace {

struct EffectText {
  Severity severity;
  std::string_view of_one;
  std::string_view of_several;
};

constexpr EffectText effect_texts[] = {
    {Severity::error, "gets no gradient", "get no gradient"},
    {Severity::error, "cannot get its gradient", "cannot get their gradients"},
    {Severity::error, "gets a non-finite gradient", "get non-finite gradients"},
    {Severity::warning, "gets zeros in place of `None`", "get zeros in place of `None`"},
    {Severity::warning, "gets a zero gradient", "get zero gradients"},
    {Severity::warning, "gets only part of its gradient", "get only part of their gradients"},
    {Severity::warning, "gets a vanishing gradient", "get vanishing gradients"},
    {Severity::warning, "gets an exploding gradient", "get exploding gradients"},
    {Severity::warning, "gets a wrong gradient", "get wrong gradients"},
    {Severity::warning, "is never updated", "are never updated"},
    {Severity::warning, "is updated with a stale gradient", "are updated with stale gradients"},
    {Severity::note, "", ""},
};

const EffectText& text_of(Effect effect) { return effect_texts[static_cast<std::size_t>(effect)]; }

Severity severity_of(const Complaint& complaint) {
  return complaint.severity.value_or(text_of(complaint.effect).severity);
}

std::string message_of(const Complaint& lead, const std::vector<std::string>& sufferers) {
  const EffectText& effect = text_of(lead.effect);
  if (sufferers.empty() || effect.of_one.empty()) return lead.wording.cause;
  return fmt::format("{} {}: {}", listing(sufferers),
                     sufferers.size() == 1 ? effect.of_one : effect.of_several, lead.wording.cause);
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
std::vector<const Complaint*> in_order_of_sources(const Trace& trace,
                                                  const std::vector<Complaint>& complaints) {
  std::vector<const Complaint*> ordered;
  ordered.reserve(complaints.size());
  for (const Complaint& complaint : complaints) ordered.push_back(&complaint);
  const auto variable = [&](const Complaint* complaint) {
    return complaint->source == ValueId::none ? VariableId::none : trace.values[complaint->source].variable;
  };
  if (is_pytorch(trace)) {
    std::stable_sort(ordered.begin(), ordered.end(),
                     [&](const auto* a, const auto* b) { return variable(a) < variable(b); });
  }
  return ordered;
}

}  // namespace

void Findings::add(Complaint complaint) {
  if (complaint.frame == FrameId::none && complaint.query != QueryId::none) {
    complaint.frame = trace_.queries[complaint.query].frame;
  }
  const Location place = trace_.location(complaint.frame);
  // A generated file, such as Keras JSON, may have a whole model on one line.
  constexpr std::size_t longest_written_line = 1000;
  const bool generated = trace_.source_line(place.file, place.span.line).size() > longest_written_line;
  groups_[{place.file, place.span.line, generated ? place.span.column : 0, complaint.rule}].push_back(
      std::move(complaint));
}

void Findings::add_for(const SourceVerdict& source, Complaint complaint) {
  complaint.source_name = source.name;
  complaint.source = source.value;
  add(std::move(complaint));
}

Finding Findings::merge(const Group& group) const {
  // Of equally grave ones, the earliest op is where the trouble starts.
  const auto rank = [](const Complaint& complaint) {
    return std::tuple(-static_cast<int>(severity_of(complaint)), complaint.query, complaint.node);
  };
  const Complaint& gravest = *std::min_element(
      group.begin(), group.end(), [&](const Complaint& a, const Complaint& b) { return rank(a) < rank(b); });
  Complaint lead = gravest;
  if (gravest.elaborate) gravest.elaborate(lead);
  Finding finding{.rule = std::string(lead.rule),
                  .severity = severity_of(lead),
                  .reason = lead.wording.reason,
                  .help = lead.wording.help,
                  .location = trace_.location(lead.frame),
                  .frame = lead.frame,
                  .label = lead.wording.label,
                  .related = lead.wording.related,
                  .evidence = lead.wording.evidence,
                  .query = lead.query,
                  .node = lead.node,
                  .path = lead.path,
                  .lost = lead.wording.lost,
                  .first_step = lead.first_step,
                  .inferred = lead.inferred};

  std::vector<std::string> sufferers;
  std::set<std::string_view> listed;
  constexpr std::size_t most_followed = 16;
  std::set<std::pair<QueryId, NodeId>> followed;
  for (const Complaint* next : in_order_of_sources(trace_, group)) {
    const Complaint& complaint = *next;
    if (severity_of(complaint) == Severity::note && finding.severity != Severity::note) continue;
    finding.repeats = std::max(finding.repeats, complaint.repeats);
    if (complaint.further_cuts && (followed.size() < most_followed || next == &gravest) &&
        followed.emplace(complaint.query, complaint.node).second)
      add_further_cuts(finding, complaint.further_cuts());
    if (complaint.source == ValueId::none) continue;
    if (!listed.insert(complaint.source_name).second) continue;
    finding.sources.push_back(complaint.source_name);
    finding.source_values.push_back(complaint.source);
    if (complaint.effect == lead.effect) sufferers.push_back(complaint.source_name);
  }
  finding.message = message_of(lead, sufferers);
  return finding;
}

std::vector<Finding> Findings::finish() const {
  std::vector<Finding> findings;
  for (const auto& entry : groups_) findings.push_back(merge(entry.second));
  std::stable_sort(findings.begin(), findings.end(),
                   [](const Finding& a, const Finding& b) { return a.severity > b.severity; });
  return findings;
}

}  // namespace whygrad::analysis
