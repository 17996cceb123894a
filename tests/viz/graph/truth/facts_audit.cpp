#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "tests/viz/graph/truth/audits.hpp"

namespace whygrad::graph::truth {
namespace {

using trace::QueryId;
using trace::ValueId;

std::string stated(const std::vector<Fact>& facts, const std::string& label) {
  for (const Fact& fact : facts) {
    if (fact.label == label) return plain_text(fact.text);
  }
  return "";
}

// A run of one step need not name it.
bool names_steps(const Oracle& oracle, const std::string& when, trace::Range steps) {
  const std::vector<double> numbers = numbers_in(when);
  if (numbers.empty()) {
    const auto ids = oracle.trace.queries.ids();
    bool has_other_steps = false;
    for (const QueryId id : ids)
      has_other_steps |= oracle.is_on_line(id) && oracle.trace.queries[id].step != steps.first;
    return !has_other_steps;
  }
  // Of a span, it may name a part that has the step shown.
  const trace::Range named{std::llround(numbers.front()), std::llround(numbers.back())};
  return named == steps || (steps.first <= named.first && named.first <= oracle.step &&
                            oracle.step <= named.last && named.last <= steps.last);
}

bool states_figures(const FactSection& section, const trace::Stats& stats) {
  const std::string note = plain_text(section.note);
  const auto figures_are = [&](const std::string& text, const std::vector<double>& truth) {
    const std::vector<double> numbers = numbers_in(text);
    return std::equal(numbers.begin(), numbers.end(), truth.begin(), truth.end(), agrees);
  };
  const auto count_is = [&](const char* label, std::int64_t count) {
    const std::string text = stated(section.facts, label);
    return count == 0
               ? text.empty()
               : text == (count == stats.size ? "all"
                                              : std::to_string(count) + " of " + std::to_string(stats.size));
  };
  if (stats.size <= 0 || stats.only_known_non_finite())
    return numbers_in(note).empty() && stated(section.facts, "Norm").empty();
  if (stats.size == 1)
    return stats.non_finite() ? note.starts_with(stats.nans > 0 ? "NaN" : "inf")
                              : figures_are(note, {stats.mean});
  if (!count_is("NaN", stats.nans) || !count_is("Infinite", stats.infinities) ||
      !count_is("Zero", stats.zeros))
    return false;
  if (stats.size == std::int64_t{stats.nans} + stats.infinities) return stated(section.facts, "Norm").empty();
  return figures_are(stated(section.facts, "Range"), {stats.min, stats.max}) &&
         figures_are(stated(section.facts, "Mean"), {stats.mean}) &&
         figures_are(stated(section.facts, "Norm"), {stats.norm});
}

void audit_row(Audit& audit, const Oracle& oracle, const SourceFacts& row,
               const analysis::SourceVerdict& source, const std::string& when) {
  const Known known = oracle.gradient_of(source);
  audit.expect(source.name.ends_with(row.name) || row.subject.path != source.name, row.name, "its name");
  audit.expect(row.type == oracle.type_of(row.subject.value), row.name, row.type);
  audit.expect(is_true_of(row.gradient.text, known), row.name, "gradient " + row.gradient.text);
  if (!numbers_in(row.gradient.text).empty())
    audit.expect(names_steps(oracle, when, known.steps), row.name, "of " + when);

  const trace::VariableUpdate* update = oracle.update_of(source.value);
  if (const std::vector<double> numbers = numbers_in(row.update.text); !numbers.empty()) {
    audit.expect(
        update != nullptr && agrees(numbers[0], update->change == 0 ? 0 : update->change / update->weight),
        row.name, "update " + row.update.text);
  }

  bool is_named_here = false;
  bool is_objected_to = false;
  for (const analysis::Finding& finding : oracle.examination.diagnosis.findings) {
    if (std::count(finding.sources.begin(), finding.sources.end(), source.name) == 0) continue;
    is_objected_to |= finding.rule == row.status.text && oracle.may_hold(finding);
    const bool is_of_this_step =
        finding.query == QueryId::none ? oracle.may_hold(finding) : finding.query == oracle.kept;
    is_named_here |= finding.severity != analysis::Severity::note && is_of_this_step &&
                     oracle.trace.queries[oracle.line].kind != trace::QueryKind::probe;
  }
  const analysis::SourceVerdict* own = oracle.own_verdict(source);
  const bool is_its_status = own == nullptr ? row.status.tone != Tone::warning || row.status.text == "zero"
                                            : row.status.text == to_string(own->status);
  audit.expect(is_its_status || is_objected_to, row.name, "status " + row.status.text);
  audit.expect(!is_named_here || row.status.text != "ok", row.name, "plain `ok`, though a finding names it");
}

void audit_parameters(Audit& audit, const Oracle& oracle, const Scene& scene, const Item& item,
                      const Facts& facts) {
  std::set<trace::VariableId> listed;
  for (const SourceFacts& row : facts.parameters.sources) {
    listed.insert(oracle.trace.values[row.subject.value].variable);
    const analysis::SourceVerdict* source = oracle.verdict(scene.query, row.subject.value);
    if (source == nullptr) source = oracle.verdict(oracle.kept, row.subject.value);
    if (source != nullptr) {
      audit_row(audit, oracle, row, *source, facts.parameters.when);
    } else if (row.subject.path.empty()) {
      audit.expect(numbers_in(row.gradient.text).empty(), row.name, "has a gradient, though it is no source");
    }
  }
  if (item.kind != ItemKind::closed_group) return;
  for (const trace::NodeId node : item.nodes) {
    const trace::Role role = oracle.trace.nodes[node].role;
    if (role == trace::Role::write || role == trace::Role::variable) continue;
    for (const trace::Edge& edge : oracle.trace.nodes[node].inputs) {
      const trace::VariableId variable = oracle.trace.values[edge.from].variable;
      const analysis::SourceVerdict* source = oracle.verdict(scene.query, edge.from);
      if (variable != trace::VariableId::none && source != nullptr && source->value == edge.from)
        audit.expect(listed.contains(variable), facts.title, "leaves out its parameter " + source->name);
    }
  }
}

void audit_source_gradient(Audit& audit, const Oracle& oracle, const std::string& name,
                           const FactSection& section, const Known& known) {
  const std::string words =
      section.facts.empty() ? plain_text(section.note) : "norm " + stated(section.facts, "Norm");
  const bool is_true =
      known.kind == Known::Kind::exact ? states_figures(section, known.stats) : is_true_of(words, known);
  audit.expect(is_true, name, "its gradient: " + words);
  if (!numbers_in(words).empty())
    audit.expect(names_steps(oracle, section.when, known.steps), name, "gradient of " + section.when);
}

}  // namespace

void audit_facts(Audit& audit, const Oracle& oracle, const Scene& scene, const Item& item,
                 const Facts& facts) {
  const trace::Trace& trace = oracle.trace;
  const std::string& name = item.label;
  audit.expect(!facts.title.empty(), name, "has no facts");
  audit.expect(facts.remark.empty() == (scene.query == oracle.kept), name, "remark: " + facts.remark);
  for (const FindingFacts& entry : facts.findings) {
    const analysis::Finding& finding = oracle.examination.diagnosis.findings[entry.finding];
    audit.expect(!entry.holds || oracle.may_hold(finding), name,
                 "repeats " + finding.rule + " where it does not hold");
    audit.expect(entry.holds || item.finding != entry.finding, name,
                 "is marked " + finding.rule + ", which its facts deny");
  }
  audit_parameters(audit, oracle, scene, item, facts);
  if (facts.value == ValueId::none) return;

  if (item.value != ValueId::none)
    audit.expect(facts.value == item.value, name, "describes another value than its box");
  const std::int64_t drawn_step = trace.queries[scene.query].step;
  const analysis::SourceVerdict* source =
      item.kind == ItemKind::box ? oracle.verdict(scene.query, facts.value) : nullptr;
  if (source != nullptr && source->value != facts.value) source = nullptr;
  if (item.kind == ItemKind::box && oracle.verdict(scene.query, facts.value) == nullptr &&
      !stated(facts.facts, "Status").empty())
    source = oracle.verdict(oracle.kept, facts.value);
  if (item.kind == ItemKind::box)
    audit.expect(stated(facts.facts, "Type") == oracle.type_of(facts.value), name, "its type");

  for (const FactSection& section : facts.sections) {
    const std::string subject = name + ", " + section.title;
    if (section.title == "Value" || section.title == "Output") {
      const analysis::SourceVerdict* own = source == nullptr ? nullptr : oracle.own_verdict(*source);
      const bool is_own = own != nullptr && names_steps(oracle, section.when, {oracle.step, oracle.step});
      audit.expect(is_own || names_steps(oracle, section.when, {drawn_step, drawn_step}), subject,
                   "of " + section.when);
      audit.expect(states_figures(section, trace.values[is_own ? own->value : facts.value].stats), subject,
                   "its figures");
    } else if (section.title == "Gradient" && source != nullptr) {
      audit_source_gradient(audit, oracle, name, section, oracle.gradient_of(*source));
    } else if (section.title.starts_with("Gradient")) {
      const std::vector<trace::Stats> parts = oracle.gradient_parts(scene.query, facts.value);
      std::optional<trace::Stats> truth = oracle.whole_gradient(scene.query, facts.value);
      if (!truth && parts.size() == 1) truth = parts[0];
      const std::string note = plain_text(section.note);
      const bool says_none = note.starts_with("None");
      audit.expect(names_steps(oracle, section.when, {drawn_step, drawn_step}), subject,
                   "of " + section.when);
      if (truth && !(says_none && truth->all_zero() && trace.queries[scene.query].zero_filled)) {
        audit.expect(!says_none && states_figures(section, *truth), subject, "its figures: " + note);
      } else if (parts.empty()) {
        audit.expect(section.facts.empty() && numbers_in(note).empty(), subject,
                     "has figures, though none arrived");
      }
    } else if (section.title == "Update" && !section.facts.empty()) {
      const trace::VariableUpdate* update = oracle.update_of(facts.value);
      audit.expect(
          update != nullptr && agrees(numbers_in(stated(section.facts, "Change")).at(0), update->change),
          subject, "its change");
    }
    if (section.tensor)
      audit.expect(section.tensor->caption.find(facts.title) != std::string::npos, subject,
                   "caption " + section.tensor->caption);
  }
}

void audit_sources(Audit& audit, const Oracle& oracle, QueryId drawn, const SourceList& list) {
  for (const QueryId query : {drawn, oracle.kept}) {
    if (query == QueryId::none) continue;
    for (const analysis::SourceVerdict& source :
         oracle.examination.diagnosis.queries[trace::row(query)].sources) {
      const auto row = std::find_if(list.sources.begin(), list.sources.end(), [&](const SourceFacts& listed) {
        const bool is_variable = oracle.trace.values[source.value].variable != trace::VariableId::none;
        return is_variable
                   ? oracle.verdict(query, listed.subject.value) == oracle.verdict(query, source.value)
               : query == oracle.kept ? listed.subject.value == source.value
                                      : listed.name == source.name;
      });
      audit.expect(row != list.sources.end(), source.name, "is not among the sources");
      if (row != list.sources.end()) audit_row(audit, oracle, *row, source, list.when);
    }
  }
}

void audit_contents(Audit& audit, const std::string& subject, const trace::Stats& stats,
                    const trace::Contents& contents) {
  const std::int64_t finite = stats.size - stats.nans - stats.infinities;
  audit.expect(std::ssize(contents.elements) == std::min(stats.size, trace::max_kept_elements), subject,
               "the number of elements");
  audit.expect(std::reduce(contents.histogram.begin(), contents.histogram.end()) == finite, subject,
               "the histogram's total");
  if (finite == 0 || stats.size > trace::max_kept_elements) return;
  double norm = 0;
  double sum = 0;
  for (const double element : contents.elements) {
    if (!std::isfinite(element)) continue;
    norm = std::hypot(norm, element);
    sum += element;
  }
  audit.expect(agrees(contents.low, stats.min) && agrees(contents.high, stats.max), subject,
               "the histogram's range");
  audit.expect(agrees(norm, stats.norm), subject, "the norm of the elements");
  audit.expect(std::abs(sum / static_cast<double>(finite) - stats.mean) <= 1e-4 * norm, subject,
               "the mean of the elements");
}

}  // namespace whygrad::graph::truth
