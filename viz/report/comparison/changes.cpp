#include "viz/report/comparison/changes.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "engine/trace/text.hpp"

namespace whygrad::report {
namespace {

using compare::Fate;
using compare::GradientKind;
using compare::Side;
using Topic = Change::Topic;

Topic topic_of(Fate fate) {
  constexpr Topic topics[] = {Topic::added, Topic::gone, Topic::undecided, Topic::kept};
  return topics[static_cast<std::size_t>(fate)];
}

void add_findings(std::vector<Change>& changes, const compare::Comparison& comparison,
                  const Options& options) {
  for (const compare::FindingChange& found : comparison.findings) {
    const analysis::Finding& finding = *comparison.finding(found, found.side());
    if (!is_shown(finding, options)) continue;
    changes.push_back({.topic = topic_of(found.fate),
                       .style = found.fate == Fate::gone ? Style::good : style_of(finding.severity),
                       .title = fmt::format("{}[{}]", to_string(finding.severity), finding.rule),
                       .text = finding.message.text(),
                       .remark = found.remark,
                       .places = found.places,
                       .located = {found.side()}});
  }
}

std::string when_text(trace::Range steps) {
  return fmt::format("{} {}", steps.first == steps.last ? "at" : "within", analysis::steps_text(steps));
}

// In the order of their steps. An op is not the first if the runs part in steps whose ops were not recorded.
void add_partings(std::vector<Change>& changes, const compare::Comparison& comparison) {
  constexpr std::string_view kinds[] = {"structure", "values", "gradient"};
  const bool are_later =
      comparison.step && !comparison.ops.empty() && comparison.ops.front().step > comparison.step->steps.last;
  const auto first_op = std::ssize(changes);
  for (const compare::OpParting& op : comparison.ops) {
    changes.push_back({.topic = Topic::parting,
                       .style = Style::note,
                       .title = fmt::format("{} op, in {}", are_later ? "later" : "first",
                                            kinds[static_cast<std::size_t>(op.kind)]),
                       .text = fmt::format("for step {}, {}", op.step, op.text),
                       .places = op.places,
                       .located = {Side::old_run, Side::new_run},
                       .op = &op});
  }
  if (!comparison.step) return;
  changes.insert(are_later ? changes.begin() + first_op : changes.end(),
                 {.topic = Topic::parting,
                  .style = Style::note,
                  .title = "first step",
                  .text = when_text(comparison.step->steps) + ", " + comparison.step->text,
                  .places = comparison.step->places});
}

std::string subject_text(const compare::SourceChange& change) {
  constexpr std::size_t most_patterns = 4;
  const std::size_t shown = std::min(change.patterns.size(), most_patterns);
  const bool lists_all = shown == change.patterns.size();
  std::string text;
  for (std::size_t at = 0; at < shown; ++at) {
    const std::string_view joint = at == 0 ? "" : lists_all && at + 1 == shown ? " and " : ", ";
    text += fmt::format("{}`{}`", joint, change.patterns[at]);
  }
  if (!lists_all) text += " and more";
  return change.members.size() > shown ? fmt::format("{} ({} in all)", text, change.members.size()) : text;
}

std::string state_text(const compare::SourceState& state) {
  if (state.peak)
    return fmt::format("up to {} ({})", trace::number_text(*state.peak),
                       analysis::steps_text(state.peak_steps));
  std::string kind(to_string(state.kind));
  return state.since > 0 && state.kind != GradientKind::finite
             ? fmt::format("{} from step {}", kind, state.since)
             : kind;
}

// `, zero from step 25 in NEW`. Empty for a kind that holds from the start.
std::string onset_text(const compare::SourceChange& change, Side side) {
  trace::Range since{INT64_MAX, 0};
  for (const auto& member : change.members)
    since = {std::min(since.first, member[side].since), std::max(since.last, member[side].since)};
  if (since.last == 0 || change.kinds[side] == GradientKind::finite) return "";
  return fmt::format(", {} {} step {} in {}", to_string(change.kinds[side]),
                     since.first == since.last ? "from" : "by", since.last, side_name(side));
}

std::string factor_text(double factor) {
  constexpr double least_in_powers = 1e4;
  return factor < least_in_powers ? fmt::format("{:.0f}", factor) : fmt::format("{:.1e}", factor);
}

void describe_size(Change& change, const compare::SourceChange& sources) {
  const compare::Both<compare::SourceState>& first = sources.members.front();
  const Side larger = first.after.peak > first.before.peak ? Side::new_run : Side::old_run;
  std::vector<double> factors;
  factors.reserve(sources.members.size());
  for (const auto& member : sources.members)
    factors.push_back(member[larger].peak.value_or(1) / member[other(larger)].peak.value_or(1));
  const std::string least = factor_text(std::ranges::min(factors));
  const std::string most = factor_text(std::ranges::max(factors));
  change.title = larger == Side::new_run ? "larger" : "smaller";
  change.text = fmt::format("{}: the {} is {} times {} in NEW", subject_text(sources),
                            sources.steps.last > 0 ? "largest norm" : "norm",
                            least == most ? least : least + " to " + most, change.title);
  change.remark = fmt::format("`{}` has {} in OLD and {} in NEW", first.after.name, state_text(first.before),
                              state_text(first.after));
}

void add_sources(std::vector<Change>& changes, const compare::Comparison& comparison) {
  for (const compare::SourceChange& sources : comparison.sources) {
    const GradientKind now = sources.kinds.after;
    Change change{
        .topic = Topic::source, .style = Style::warning, .places = sources.places, .sources = &sources};
    if (sources.kinds.before == now) {
      describe_size(change, sources);
    } else {
      change.title = fmt::format("{} → {}", to_string(sources.kinds.before), to_string(now));
      change.text =
          subject_text(sources) + onset_text(sources, Side::old_run) + onset_text(sources, Side::new_run);
      if (now == GradientKind::finite) change.style = Style::good;
      if (now == GradientKind::frozen || now == GradientKind::absent ||
          sources.kinds.before == GradientKind::absent)
        change.style = Style::note;
    }
    // Where there is more than one query, it matters which.
    const Side side = sources.places.after.location.known() ? Side::new_run : Side::old_run;
    const trace::Trace& trace = *comparison.process(side, sources.places[side]).trace;
    const auto is_elsewhere = [&](const trace::Query& query) {
      return trace.location(query.frame) != sources.places[side].location;
    };
    if (sources.places[side].process > 0 ||
        std::any_of(trace.queries.begin(), trace.queries.end(), is_elsewhere))
      change.located = {side};
    changes.push_back(std::move(change));
  }
}

}  // namespace

std::vector<Change> changes_of(const compare::Comparison& comparison, const Options& options) {
  std::vector<Change> changes;
  add_findings(changes, comparison, options);
  add_partings(changes, comparison);
  add_sources(changes, comparison);
  for (Change& change : changes)
    std::erase_if(change.located, [&](Side side) { return !change.places[side].location.known(); });
  std::ranges::stable_sort(changes, {}, &Change::topic);
  return changes;
}

std::string_view heading_of(Topic topic) {
  constexpr std::string_view headings[] = {
      "new findings",        "findings that are gone", "findings that NEW cannot tell of",
      "where the runs part", "gradients that changed", "findings that are kept"};
  return headings[static_cast<std::size_t>(topic)];
}

std::optional<std::size_t> leading_change(const std::vector<Change>& changes) {
  if (changes.empty()) return std::nullopt;
  std::size_t leading = 0;
  for (std::size_t at = 0; at < changes.size(); ++at) {
    if (changes[at].op != nullptr) leading = at;
  }
  return leading;
}

std::string place_text(const compare::Comparison& comparison, Side side, const compare::Place& place) {
  const trace::Trace& trace = *comparison.process(side, place).trace;
  const bool has_ranks = comparison.runs[side].processes.size() > 1 && trace.run.rank;
  return fmt::format("{} {}{}", side_name(side), location_text(trace, place.location),
                     has_ranks ? fmt::format(", rank {}", *trace.run.rank) : "");
}

std::vector<Row> member_table(const compare::SourceChange& change) {
  std::vector<Row> rows{{{"source"}, {"OLD"}, {"NEW"}}};
  for (const auto& member : change.members) {
    rows.push_back({{member.after.name.empty() ? member.before.name : member.after.name},
                    {state_text(member.before)},
                    {state_text(member.after)}});
  }
  return rows;
}

std::string compared_text(const compare::Comparison& comparison) {
  std::string steps = comparison.common_steps == 0 ? "no training step"
                                                   : analysis::steps_text({0, comparison.common_steps - 1});
  const std::int64_t by_op = trace::count_in(comparison.steps_by_op);
  if (by_op == 0 || comparison.common_steps == 0) return steps;
  if (by_op == comparison.common_steps) return steps + ", op by op";
  return fmt::format("{}, of which {} op by op", steps, trace::ranges_text(comparison.steps_by_op));
}

std::string renamed_text(const compare::Comparison& comparison) {
  constexpr std::size_t most_named = 4;
  std::vector<std::string> pairs;
  for (const compare::Both<std::string>& names : comparison.renamed) {
    if (pairs.size() == most_named) break;
    pairs.push_back(fmt::format("`{}` is now `{}`", names.before, names.after));
  }
  if (comparison.renamed.size() > most_named)
    pairs.push_back(fmt::format("and {} more", comparison.renamed.size() - most_named));
  return fmt::format("{}", fmt::join(pairs, ", "));
}

Summary summarize(const compare::Comparison& comparison, const Options& options) {
  const std::vector<Change> changes = changes_of(comparison, options);
  const auto count = [&](Topic topic) {
    return static_cast<std::size_t>(std::ranges::count(changes, topic, &Change::topic));
  };
  const auto failing =
      static_cast<std::size_t>(std::ranges::count(comparison.findings, true, &compare::FindingChange::fails));
  const bool is_unchecked = comparison.verdict == compare::Verdict::unchecked;

  std::vector<std::string> details;
  const auto tell = [&](std::size_t number, std::string_view words) {
    if (number > 0) details.push_back(fmt::format("{} {}", count_text(number, "finding"), words));
  };
  if (is_unchecked) tell(failing, "new");
  tell(count(Topic::added) - failing, "new but too mild to count");
  tell(count(Topic::gone), "gone");
  tell(count(Topic::undecided), "undecided");
  tell(count(Topic::kept), "kept");
  std::size_t sources = 0;
  for (const compare::SourceChange& change : comparison.sources) sources += change.members.size();
  if (sources > 0) details.push_back(count_text(sources, "gradient") + " changed");
  if (comparison.step) {
    details.push_back("the runs part " + when_text(comparison.step->steps));
  } else if (sources == 0) {
    details.push_back(comparison.common_steps == 0
                          ? "no gradient could be compared"
                          : "no difference was found in " +
                                analysis::steps_text({0, comparison.common_steps - 1}));
  }

  Summary summary{"no new findings", fmt::format("{}", fmt::join(details, ", "))};
  if (count(Topic::added) > 0) summary = {"nothing new that counts", summary.detail, Summary::Tone::warning};
  if (failing > 0) summary = {count_text(failing, "new finding"), summary.detail, Summary::Tone::error};
  if (is_unchecked)
    summary = {fmt::format("{} was not checked", side_name(comparison.unchecked)), summary.detail,
               Summary::Tone::error};
  return summary;
}

}  // namespace whygrad::report
