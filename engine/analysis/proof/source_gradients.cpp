#include "engine/analysis/proof/source_gradients.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <fmt/format.h>

#include "engine/analysis/code_text.hpp"
#include "engine/analysis/compare/figures.hpp"
#include "engine/analysis/views/query_line.hpp"
#include "engine/analysis/wording.hpp"
#include "engine/trace/text.hpp"

namespace whygrad::proof {
namespace {

constexpr std::size_t most_told_singly = 2;

// What one source got in one query.
struct Received {
  enum class Kind : std::uint8_t { not_asked, raised, none, zeros, non_finite, unmeasured, finite };

  Kind kind = Kind::not_asked;
  double norm = 0;
  bool is_partial = false;
  bool is_noise = false;  // finite, but only the rounding error of a zero

  bool is_usable() const { return kind == Kind::finite; }
};

Received received(const Query& query, const SourceVerdict& source) {
  using Kind = Received::Kind;
  if (query.error) return {Kind::raised};
  if (source.status == Status::none || !source.gradient) return {Kind::none};
  if (source.status == Status::unknown || !source.gradient->measured()) return {Kind::unmeasured};
  if (source.gradient->non_finite()) return {Kind::non_finite};
  if (source.gradient->all_zero()) return {Kind::zeros};
  return {Kind::finite, source.gradient->norm, source.status == Status::partial,
          source.status == Status::zero};
}

// A loss scaler overflows on purpose, and a query that raised is judged as a crash.
bool is_fed(const Query& query, const SourceVerdict& source) {
  const Received::Kind kind = received(query, source).kind;
  return source.status != Status::none && kind != Received::Kind::zeros &&
         (kind != Received::Kind::non_finite || query.loss_scale != 1);
}

bool was_missing(const Received& before, const Received& after) {
  if (!before.is_usable()) return before.kind <= Received::Kind::zeros;
  return before.is_noise || (before.is_partial && are_apart(before.norm, after.norm, float_tolerance));
}

// `None`, `norm 0.31`, `None or norms 0.1 to 0.4`
std::string received_text(const std::vector<Received>& all) {
  constexpr std::string_view names[] = {"no gradient", "an exception", "None",
                                        "zeros",       "NaN or inf",   "not measured"};
  std::set<Received::Kind> kinds;
  std::set<double> norms;
  for (const Received& each : all) {
    if (each.is_usable()) {
      norms.insert(each.norm);
    } else {
      kinds.insert(each.kind);
    }
  }
  std::vector<std::string> words;
  words.reserve(kinds.size() + 1);
  for (const Received::Kind kind : kinds) words.emplace_back(names[static_cast<std::size_t>(kind)]);
  if (!norms.empty()) {
    const std::string low = number_text(*norms.begin());
    const std::string high = number_text(*norms.rbegin());
    words.push_back(low == high ? "norm " + low : fmt::format("norms {} to {}", low, high));
  }
  return fmt::format("{}", fmt::join(words, " or "));
}

std::string change_text(const std::string& subject, const Both<std::vector<Received>>& got) {
  const std::string before = received_text(got.before);
  const std::string after = received_text(got.after);
  return before == after ? fmt::format("{}: {} before and after", subject, after)
                         : fmt::format("{}: {} before, {} after", subject, before, after);
}

// For each name, the first usable gradient in these queries, or else the first of any kind. A layer that
// starts at zero holds back the gradient of the one before it for a step, and a loss scaler overflows on
// purpose. Any other NaN stands.
std::map<std::string, Received> best_received(const Pairing& pairing, Side side, const QueryLine& queries,
                                              std::set<std::string> open) {
  std::map<std::string, Received> best;
  for (auto id = queries.begin(); id != queries.end() && !open.empty(); ++id) {
    const Query& query = pairing.trace(side).queries[*id];
    for (const SourceVerdict& source : pairing.diagnosis(side).queries[row(*id)].sources) {
      if (!open.contains(source.name)) continue;
      const Received got = received(query, source);
      const bool is_final =
          got.is_usable() || (got.kind == Received::Kind::non_finite && query.loss_scale == 1);
      if (is_final || !best.contains(source.name)) best[source.name] = got;
      if (is_final) open.erase(source.name);
    }
  }
  return best;
}

QueryLine queries_from(const Trace& trace, std::int64_t step) {
  QueryLine queries;
  for (const QueryId id : trace.queries.ids()) {
    if (trace.queries[id].step >= step) queries.push_back(id);
  }
  return queries;
}

// Where to look in each run: at the finding's query, and at its line from that pass on. A finding about an
// update has no query, and another process numbers its queries differently, so then every line counts.
Both<QueryLine> queries_about(const Pairing& pairing, const Finding& finding, bool is_its_process) {
  const Both<QueryLine>* line = is_its_process ? pairing.line_of(Side::old_run, finding.query) : nullptr;
  if (line == nullptr) {
    const std::int64_t start = finding.first_step.value_or(0);
    return {queries_from(pairing.trace(Side::old_run), start),
            queries_from(pairing.trace(Side::new_run), start)};
  }
  const std::int64_t step = pairing.trace(Side::old_run).queries[finding.query].step;
  const QueryId same = same_pass(pairing, *line, finding.query);
  QueryLine after = line->after;
  std::erase_if(after, [&](QueryId id) {
    return same != QueryId::none ? id < same : pairing.trace(Side::new_run).queries[id].step < step;
  });
  return {{finding.query}, std::move(after)};
}

// A tensor that stood in for a variable is no more after its fix. Its place among the query's sources tells
// which variable that is.
void add_names_by_position(const Pairing& pairing, QueryId query, std::map<std::string, std::string>& names) {
  const Both<QueryLine>* line = pairing.line_of(Side::old_run, query);
  const QueryId same = line != nullptr ? same_pass(pairing, *line, query) : QueryId::none;
  if (same == QueryId::none || pairing.trace(Side::old_run).queries[query].kind != QueryKind::named) return;
  const std::vector<SourceVerdict>& before = pairing.diagnosis(Side::old_run).queries[row(query)].sources;
  const std::vector<SourceVerdict>& after = pairing.diagnosis(Side::new_run).queries[row(same)].sources;
  if (before.size() != after.size()) return;
  std::set<std::string> labels;
  for (const SourceVerdict& source : before) labels.insert(pairing.sources.label(Side::old_run, source.name));
  for (std::size_t at = 0; at < before.size(); ++at) {
    if (variable_of(pairing.trace(Side::old_run), before[at].value) == VariableId::none &&
        !labels.contains(pairing.sources.label(Side::new_run, after[at].name)))
      names.emplace(before[at].name, after[at].name);
  }
}

// A layer that was made anew in every pass is one layer after its fix, so its copies have no partners of
// their own. They go by the one that was made at the same place, and has the same name but for a counter.
void add_names_of_twins(const Pairing& pairing, const Finding& finding,
                        std::map<std::string, std::string>& names) {
  const Trace& trace = pairing.trace(Side::old_run);
  const auto making = [&](VariableId variable) {
    return std::pair(trace.location(trace.variables[variable].frame),
                     without_counters(pairing.variable_names.before[row(variable)]));
  };
  std::map<std::pair<Location, std::string>, std::string> partners;
  for (const VariableId variable : trace.variables.ids()) {
    const auto partner = pairing.variables.before.find(pairing.variable_names.before[row(variable)]);
    if (partner != pairing.variables.before.end()) partners.emplace(making(variable), partner->second);
  }
  for (std::size_t at = 0; at < finding.sources.size(); ++at) {
    const VariableId variable = variable_of(trace, finding.source_values[at]);
    const auto twin = variable == VariableId::none ? partners.end() : partners.find(making(variable));
    if (twin != partners.end()) names.emplace(finding.sources[at], twin->second);
  }
}

// An edit of the line that makes a variable may change both its name and the code that it is known by. Its
// place in the order of creation stays.
void add_names_by_creation(const Pairing& pairing, const Finding& finding,
                           std::map<std::string, std::string>& names) {
  if (pairing.variable_names.before.size() != pairing.variable_names.after.size()) return;
  for (std::size_t at = 0; at < finding.sources.size(); ++at) {
    const VariableId variable = variable_of(pairing.trace(Side::old_run), finding.source_values[at]);
    if (variable == VariableId::none) continue;
    const std::string& name = pairing.variable_names.after[row(variable)];
    if (!pairing.variables.after.contains(name)) names.emplace(finding.sources[at], name);
  }
}

std::map<std::string, std::string> later_names(const Pairing& pairing, const Finding& finding,
                                               bool is_its_process) {
  std::map<std::string, std::string> names;
  for (const std::string& source : finding.sources) {
    if (const auto partner = pairing.sources.before.find(source); partner != pairing.sources.before.end())
      names.insert(*partner);
  }
  if (is_its_process && names.size() < finding.sources.size()) {
    add_names_of_twins(pairing, finding, names);
    add_names_by_position(pairing, finding.query, names);
    add_names_by_creation(pairing, finding, names);
  }
  return names;
}

std::optional<Objection> object_to(const std::vector<std::string>& names,
                                   const std::vector<Received>& after) {
  std::vector<std::string> failing;
  std::vector<Received> got;
  for (std::size_t at = 0; at < names.size(); ++at) {
    if (after[at].is_usable()) continue;
    failing.push_back(names[at]);
    got.push_back(after[at]);
  }
  if (failing.empty() && std::ranges::all_of(after, &Received::is_noise))
    return Objection{.reason = fmt::format("{}: only rounding noise after the edit", listing(names))};
  if (failing.empty()) return std::nullopt;
  const bool is_unknown =
      std::ranges::all_of(got, [](const Received& it) { return it.kind == Received::Kind::unmeasured; });
  // A bias may cancel, as in the distance of two embeddings. The edit is then no proof, but may well be
  // right.
  const bool may_cancel = failing.size() < names.size() && std::ranges::all_of(got, [](const Received& it) {
                            return it.kind == Received::Kind::zeros;
                          });
  return Objection{is_unknown || may_cancel ? Objection::Kind::leaves_open : Objection::Kind::refutes,
                   fmt::format("{}: {} after the edit", listing(failing), received_text(got))};
}

std::string lost_text(const std::vector<std::string>& names, const Both<std::vector<Received>>& got) {
  constexpr std::size_t most_shown = 3;
  std::vector<std::string> lines;
  for (std::size_t at = 0; at < names.size() && lines.size() < most_shown; ++at) {
    const std::string before = received_text({got.before[at]});
    const std::string after = received_text({got.after[at]});
    if (before == after || got.before[at].kind == Received::Kind::non_finite) continue;
    lines.push_back(fmt::format("{}{}{}; would be of {}",
                                names.size() > 1 ? fmt::format("`{}`: ", names[at]) : "",
                                got.before[at].is_usable() ? "of " : "", before, after));
  }
  return fmt::format("{}", fmt::join(lines, "\n"));
}

// The first of these queries in which any source has a gradient, with all of them taken as one.
Received received_in_all(const Pairing& pairing, Side side, const QueryLine& queries) {
  Received first;
  for (const QueryId id : queries) {
    const Query& query = pairing.trace(side).queries[id];
    Received all;
    bool is_spoilt = false;
    for (const SourceVerdict& source : pairing.diagnosis(side).queries[row(id)].sources) {
      const Received got = received(query, source);
      is_spoilt |= got.kind == Received::Kind::non_finite;
      all = {std::max(all.kind, got.kind), std::hypot(all.norm, got.norm)};
    }
    if (is_spoilt) all = {Received::Kind::non_finite};
    if (all.is_usable() || (is_spoilt && query.loss_scale == 1)) return all;
    if (first.kind == Received::Kind::not_asked) first = all;
  }
  return first;
}

SourceGradients measure_whole_gradient(const Pairing& pairing, const Both<QueryLine>& queries) {
  Both<std::vector<Received>> got;
  for (const Side side : sides) got[side] = {received_in_all(pairing, side, queries[side])};
  constexpr const char* subject = "the gradient of all sources";
  if (got.after.front().is_usable())
    return {{.evidence = change_text(subject, got)}, got.before.front().is_usable()};
  const bool is_unknown = got.after.front().kind == Received::Kind::unmeasured;
  return {{Objection{is_unknown ? Objection::Kind::leaves_open : Objection::Kind::refutes,
                     fmt::format("{}: {} after the edit", subject, received_text(got.after))}}};
}

}  // namespace

SourceGradients measure_sources(const Pairing& pairing, const Finding& finding, bool is_its_process) {
  const Both<QueryLine> queries = queries_about(pairing, finding, is_its_process);
  if (queries.after.empty()) {
    const bool was_stopped = pairing.trace(Side::new_run).run.stopped;
    return {{Objection{was_stopped ? Objection::Kind::too_short : Objection::Kind::refutes,
                       "the edited program does not get to the finding's gradient query"}}};
  }
  std::vector<std::string> names = finding.sources;
  if (names.empty()) return measure_whole_gradient(pairing, queries);

  std::map<std::string, std::string> later = later_names(pairing, finding, is_its_process);
  std::set<std::string> wanted;
  for (const auto& entry : later) wanted.insert(entry.second);
  auto before = best_received(pairing, Side::old_run, queries.before, {names.begin(), names.end()});
  // Beside the weights that train in vain, that finding lists those which the optimizer holds in their place.
  const auto had_a_gradient = [&](const std::string& name) { return before[name].is_usable(); };
  if (finding.rule == "never-updated" && std::ranges::any_of(names, had_a_gradient))
    std::erase_if(names, [&](const std::string& name) { return before[name].kind <= Received::Kind::none; });
  auto after = best_received(pairing, Side::new_run, queries.after, wanted);
  // A finding gathers the sources of every query that its line harms, and names only the first of those.
  std::erase_if(wanted, [&](const std::string& name) { return after[name].is_usable(); });
  for (const auto& [name, partner] : later) {
    if (before.contains(name)) wanted.erase(partner);
  }
  for (const auto& [name, got] :
       best_received(pairing, Side::new_run, queries_from(pairing.trace(Side::new_run), 0), wanted))
    after[name] = got;

  Both<std::vector<Received>> got;
  for (const std::string& name : names) {
    got.before.push_back(before[name]);
    got.after.push_back(later.contains(name) ? after[later[name]] : Received());
  }
  if (std::optional<Objection> objection = object_to(names, got.after)) return {{std::move(objection)}};

  std::vector<std::string> parts;
  if (names.size() > most_told_singly) {
    parts.push_back(change_text(listing(names), got));
  } else {
    for (std::size_t at = 0; at < names.size(); ++at)
      parts.push_back(change_text(listing({names[at]}), {{got.before[at]}, {got.after[at]}}));
  }
  return {{.evidence = fmt::format("{}", fmt::join(parts, "; ")), .lost = lost_text(names, got)},
          std::ranges::all_of(got.before, &Received::is_usable),
          std::ranges::equal(got.before, got.after, was_missing)};
}

std::vector<std::string> starved_by_the_edit(const Pairing& pairing) {
  const Trace& before = pairing.trace(Side::old_run);
  std::set<VariableId> held;
  for (const OptimizerSetup& setup : before.optimizer_setups)
    held.insert(setup.variables.begin(), setup.variables.end());
  for (const OptimizerStep& step : before.optimizer_steps) {
    for (const HeldVariable& variable : step.variables) held.insert(variable.variable);
  }
  // `backward()` also reaches a scratch copy of the weights, which a fix may well take off the path.
  const auto is_wanted = [&](const Query& query, const SourceVerdict& source) {
    const VariableId variable = variable_of(before, source.value);
    return variable != VariableId::none && before.variables[variable].parameter &&
           (query.kind != QueryKind::backward || held.empty() || held.contains(variable));
  };
  Both<std::set<std::string>> fed;
  for (const Both<QueryLine>& line : pairing.lines) {
    if (line.after.empty()) continue;
    const std::int64_t last_step = pairing.trace(Side::new_run).queries[line.after.back()].step;
    for (const Side side : sides) {
      const Trace& trace = pairing.trace(side);
      for (const QueryId id : line[side]) {
        if (trace.queries[id].step > last_step) break;
        for (const SourceVerdict& source : pairing.diagnosis(side).queries[row(id)].sources) {
          const Query& query = trace.queries[id];
          const bool counts = side == Side::new_run ? is_fed(query, source)
                                                    : source.status == Status::ok && is_wanted(query, source);
          if (counts) fed[side].insert(source.name);
        }
      }
    }
  }
  std::vector<std::string> starved;
  for (const std::string& name : fed.before) {
    const auto partner = pairing.variables.before.find(name);
    if (partner != pairing.variables.before.end() && !fed.after.contains(partner->second))
      starved.push_back(name);
  }
  return starved;
}

}  // namespace whygrad::proof
