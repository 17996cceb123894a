#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/core.h>

#include "engine/analysis/name_patterns.hpp"
#include "engine/analysis/names.hpp"
#include "engine/analysis/views/finding_steps.hpp"
#include "engine/analysis/views/query_line.hpp"
#include "engine/trace/text.hpp"
#include "viz/graph/phrases.hpp"
#include "viz/report/plain_text.hpp"
#include "viz/report/tables.hpp"
#include "viz/report/wording.hpp"

namespace whygrad::report {
namespace {

using analysis::Status;

constexpr std::size_t widest_source_name = 60;
constexpr std::size_t most_sources_in_order = 16;  // among more, those in trouble are listed first

// One source over all the repeats of a query line.
struct SourceHistory {
  const analysis::SourceVerdict* last = nullptr;
  const trace::Query* query = nullptr;    // in which it was last
  const trace::Source* source = nullptr;  // null if that query did not reach it
  std::map<Status, std::size_t> statuses;
  std::string_view rule;  // of a finding that objects to its gradient, whatever its status

  bool always_ok() const { return statuses.size() == 1 && last->status == Status::ok && rule.empty(); }
  Cell status() const {
    // A query that raised gave nothing, even to a source that it would have reached.
    if (last->status == Status::ok && query->error) return {"no answer", Style::faint};
    if (last->status == Status::ok && !rule.empty()) return {std::string(rule), Style::warning};
    return {std::string(to_string(last->status)), style_of(last->status)};
  }
};

struct LineHistory {
  const trace::Query* first = nullptr;
  std::int64_t last_step = 0;
  std::size_t repeats = 0;
  std::size_t raised = 0;
  bool scaled = false;
  std::string error;
  std::vector<SourceHistory> sources;
  // Sources may share a name, so the key also counts which of its bearers in a query this is.
  std::map<std::pair<std::string_view, int>, std::size_t> positions;

  void add(const trace::Query& query, const analysis::QueryVerdict& verdict);
};

void LineHistory::add(const trace::Query& query, const analysis::QueryVerdict& verdict) {
  if (repeats++ == 0) first = &query;
  last_step = query.step;
  scaled |= query.loss_scale != 1;
  if (query.error) {
    ++raised;
    error = brief_exception_text(query.error->type, query.error->message);
  }
  std::map<std::string_view, int> bearers;
  for (std::size_t index = 0; index < verdict.sources.size(); ++index) {
    const analysis::SourceVerdict& source = verdict.sources[index];
    const auto position = positions.try_emplace({source.name, bearers[source.name]++}, sources.size());
    if (position.second) sources.emplace_back();
    SourceHistory& history = sources[position.first->second];
    history.last = &source;
    history.query = &query;
    history.source = index < query.sources.size() ? &query.sources[index] : nullptr;
    ++history.statuses[source.status];
  }
}

std::vector<LineHistory> fold_by_line(const analysis::Examination& examination) {
  const trace::Trace& trace = *examination.trace;
  std::vector<LineHistory> lines;
  std::map<std::tuple<trace::Location, trace::QueryKind, std::size_t>, std::size_t> positions;
  for (std::size_t index = 0; index < examination.diagnosis.queries.size(); ++index) {
    const trace::Query& query = trace.queries[static_cast<trace::QueryId>(index)];
    const std::size_t probe_number = query.kind == trace::QueryKind::probe ? index : 0;
    const auto position =
        positions.try_emplace({trace.location(query.frame), query.kind, probe_number}, lines.size());
    if (position.second) lines.emplace_back();
    lines[position.first->second].add(query, examination.diagnosis.queries[index]);
  }
  for (LineHistory& line : lines) {
    const analysis::Objections objections(examination, *line.first);
    for (SourceHistory& history : line.sources) history.rule = objections.against(*history.last);
  }
  return lines;
}

std::string non_finite_text(const trace::Stats& gradient) {
  if (gradient.only_known_non_finite()) return gradient.nans > 0 ? "holds nan" : "holds inf";
  const std::string nans = gradient.nans > 0 ? fmt::format("{} nan", gradient.nans) : "";
  const std::string infinities = gradient.infinities > 0 ? fmt::format("{} inf", gradient.infinities) : "";
  const bool both = !nans.empty() && !infinities.empty();
  return fmt::format("{}{}{} of {}", nans, both ? " and " : "", infinities, gradient.size);
}

std::string elements_text(const trace::Source& source) {
  if (source.gradient_shape.empty()) return trace::number_text(source.elements.front());
  std::string text;
  for (const double element : source.elements)
    text += (text.empty() ? "[" : ", ") + trace::number_text(element);
  return text + "]";
}

std::string gradient_text(const SourceHistory& history) {
  constexpr std::size_t most_elements = 4;
  if (history.query->error) return "";
  if (history.last->status == Status::none)
    return history.query->zero_filled ? "zeros in place of None" : "None";
  const std::optional<trace::Stats>& gradient = history.last->gradient;
  if (!gradient || !gradient->measured())
    return history.last->status == Status::ok ? "connected" : "not measured";
  const std::size_t kept = history.source == nullptr ? 0 : history.source->elements.size();
  if (kept > 0 && kept <= most_elements) return elements_text(*history.source);
  if (gradient->non_finite()) return non_finite_text(*gradient);
  if (graph::is_known_scalar(*gradient) && !gradient->all_zero()) return trace::number_text(gradient->mean);
  return gradient->all_zero() ? "all zero" : "norm " + trace::number_text(gradient->norm);
}

// `zero in 1, none in 4`
std::string earlier_statuses(const SourceHistory& history) {
  std::string text;
  for (const auto& [status, count] : history.statuses) {
    if (status == history.last->status) continue;
    text += fmt::format("{}{} {}", text.empty() ? "earlier " : ", ", to_string(status),
                        count_text(count, "time"));
  }
  return text;
}

Row source_row(const trace::Trace& trace, const SourceHistory& history) {
  const analysis::SourceVerdict& source = *history.last;
  return {{clipped(printable(source.name), widest_source_name)},
          {trace.values.contains(source.value) ? analysis::type_text(trace, source.value) : "", Style::faint},
          history.status(),
          {gradient_text(history)},
          {earlier_statuses(history), Style::faint}};
}

// `norm 1e-05 to 0.3`; empty unless all were measured and are finite.
std::string norms_text(const std::vector<const SourceHistory*>& sources) {
  std::vector<double> norms;
  for (const SourceHistory* history : sources) {
    const std::optional<trace::Stats>& gradient = history->last->gradient;
    if (!gradient || !gradient->measured() || gradient->non_finite()) return "";
    norms.push_back(gradient->norm);
  }
  const auto [least, most] = std::ranges::minmax(norms);
  return fmt::format("norm {} to {}", trace::number_text(least), trace::number_text(most));
}

// `... 310 more: 10 none, 300 ok (norm 1e-05 to 0.3)`
Row rest_row(const std::vector<const SourceHistory*>& rest) {
  std::map<std::string, std::vector<const SourceHistory*>> by_status;
  for (const SourceHistory* history : rest) by_status[history->status().text].push_back(history);
  std::string text;
  for (const auto& [status, alike] : by_status) {
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", alike.size(), status);
    const std::string norms = status == to_string(Status::ok) ? norms_text(alike) : "";
    if (!norms.empty()) text += " (" + norms + ")";
  }
  return {{fmt::format("... {} more: {}", rest.size(), text), Style::faint}};
}

// A backward pass meets its leaves in no order that a reader would expect.
void sort_by_creation(const trace::Trace& trace, std::vector<const SourceHistory*>& sources) {
  std::ranges::stable_sort(sources, {}, [&](const SourceHistory* history) {
    return analysis::variable_of(trace, history->last->value);
  });
}

// Sources that one row stands for.
struct SourceGroup {
  std::string pattern;
  std::vector<const SourceHistory*> sources;
};

// Sources that fare alike, by module. Those in trouble come first.
std::vector<SourceGroup> group_by_module(const std::vector<const SourceHistory*>& sources,
                                         std::size_t depth) {
  using Fate = std::tuple<bool, bool, bool, std::string>;
  const auto fate_of = [](const SourceHistory* history) {
    return Fate(history->rule.empty(), history->last->status == Status::ok, history->always_ok(),
                history->status().text);
  };
  std::map<Fate, std::vector<const SourceHistory*>> by_fate;
  for (const SourceHistory* history : sources) by_fate[fate_of(history)].push_back(history);
  std::vector<SourceGroup> groups;
  for (const auto& [fate, alike] : by_fate) {
    std::vector<std::string> names;
    std::vector<std::string> others;
    for (const SourceHistory* history : sources)
      (fate_of(history) == fate ? names : others).push_back(history->last->name);
    for (const analysis::NamePattern& pattern : analysis::name_patterns(names, others, depth)) {
      groups.push_back({pattern.text, {}});
      for (const std::size_t member : pattern.members) groups.back().sources.push_back(alike[member]);
    }
  }
  return groups;
}

// The finest modules that fit the table.
std::vector<SourceGroup> finest_groups(const std::vector<const SourceHistory*>& sources,
                                       std::size_t most_rows) {
  constexpr std::size_t deepest = 6;
  std::vector<SourceGroup> groups = group_by_module(sources, 1);
  for (std::size_t depth = 2; depth <= deepest && groups.size() <= most_rows; ++depth) {
    std::vector<SourceGroup> finer = group_by_module(sources, depth);
    if (finer.size() > most_rows) break;
    groups = std::move(finer);
  }
  return groups;
}

Row group_row(const trace::Trace& trace, const SourceGroup& group) {
  Row row = source_row(trace, *group.sources.front());
  if (group.sources.size() == 1) return row;
  const std::string norms = norms_text(group.sources);
  const bool read_alike = std::ranges::all_of(group.sources, [&](const SourceHistory* history) {
    return gradient_text(*history) == gradient_text(*group.sources.front());
  });
  return {{clipped(printable(group.pattern), widest_source_name)},
          {count_text(group.sources.size(), "source"), Style::faint},
          group.sources.front()->status(),
          {read_alike ? gradient_text(*group.sources.front()) : norms},
          {}};
}

std::vector<Row> source_rows(const trace::Trace& trace, const LineHistory& line, bool every_source) {
  if (line.sources.empty()) return {};
  std::vector<const SourceHistory*> sources;
  for (const SourceHistory& history : line.sources) sources.push_back(&history);
  if (line.first->kind == trace::QueryKind::backward) sort_by_creation(trace, sources);
  std::vector<Row> rows = {{{"source", Style::faint},
                            {"type", Style::faint},
                            {"status", Style::faint},
                            {line.repeats > 1 ? "last gradient" : "gradient", Style::faint},
                            {}}};
  if (every_source || sources.size() <= most_sources_in_order) {
    for (const SourceHistory* history : sources) rows.push_back(source_row(trace, *history));
    return rows;
  }
  constexpr std::size_t most_rows = 12;
  std::vector<const SourceHistory*> rest;
  for (const SourceGroup& group : finest_groups(sources, most_rows)) {
    if (rows.size() <= most_rows) {
      rows.push_back(group_row(trace, group));
    } else {
      rest.insert(rest.end(), group.sources.begin(), group.sources.end());
    }
  }
  if (!rest.empty()) rows.push_back(rest_row(rest));
  return rows;
}

// Only some passes of a long run are kept, so their number is not how often the program asked.
std::string repeats_text(const trace::Trace& trace, const LineHistory& line) {
  if (!trace.run.recorded && !trace.run.steps) return fmt::format("asked {} times", line.repeats);
  if (line.last_step <= line.first->step) return fmt::format("recorded {} times", line.repeats);
  return fmt::format("recorded {} times in steps {} to {}", line.repeats, line.first->step, line.last_step);
}

std::string title_of(const trace::Trace& trace, const LineHistory& line) {
  const trace::Query& query = *line.first;
  const bool probe = query.kind == trace::QueryKind::probe;
  std::string title = probe ? "probe" : "gradients";
  std::vector<std::string> targets;
  for (const trace::ValueId target : query.targets)
    targets.push_back(analysis::target_name(trace, query, target));
  if (!targets.empty()) title += " of " + names_text(targets);
  const trace::Location location = trace.location(query.frame);
  if (location.known() && !probe) title += " at " + location_text(trace, location);
  if (line.repeats > 1) title += ", " + repeats_text(trace, line);
  if (line.sources.empty()) title += ", with no sources";
  if (line.scaled) title += ", without the loss scale";
  if (!query.measured) title += ", from connectivity alone";
  return title;
}

}  // namespace

std::vector<SourceTable> source_tables(const analysis::Examination& examination, bool every_source) {
  std::vector<SourceTable> tables;
  for (const LineHistory& line : fold_by_line(examination)) {
    SourceTable table{title_of(*examination.trace, line), "",
                      source_rows(*examination.trace, line, every_source)};
    if (line.raised > 0) {
      const std::string often = line.repeats > 1 ? fmt::format(" ({})", count_text(line.raised, "time")) : "";
      table.error = fmt::format("raises{} {}", often, line.error);
    }
    tables.push_back(std::move(table));
  }
  return tables;
}

}  // namespace whygrad::report
