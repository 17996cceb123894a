#include "engine/analysis/compare/pairing.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "engine/analysis/code_text.hpp"
#include "engine/analysis/names.hpp"
#include "engine/analysis/views/timeline.hpp"
#include "engine/trace/text.hpp"

namespace whygrad::compare {
namespace {

struct NamedTensor {
  std::string name;
  std::string making;  // the code that made it, and its shape
};

class NamedTensors {
 public:
  explicit NamedTensors(const Trace& trace) : trace_(trace) {}

  void add(const std::string& name, ValueId id) {
    if (!seen_.insert(name).second) return;
    const Value& value = trace_.values[id];
    const FrameId made = value.variable == VariableId::none ? trace_.producer(id).frame
                                                            : trace_.variables[value.variable].frame;
    list.push_back({name, canonical_code(trace_, trace_.location(made)) + shape_text(value.shape)});
  }

  std::vector<NamedTensor> list;

 private:
  const Trace& trace_;
  std::set<std::string> seen_;
};

std::string without_digits(std::string name) {
  std::erase_if(name, [](char letter) { return letter >= '0' && letter <= '9'; });
  return without_counters(name);
}

// A name alone misleads: with a layer inserted, `2.weight` is the new one and the old one is `4.weight`.
NamePairs pair_tensors(Both<std::vector<NamedTensor>> unpaired) {
  std::vector<Both<NamedTensor>> pairs;
  pair_by(unpaired, pairs, [](Side, const NamedTensor& it) { return it.name + '\n' + it.making; });
  pair_by(unpaired, pairs,
          [](Side, const NamedTensor& it) { return without_digits(it.name) + '\n' + it.making; });
  pair_by(unpaired, pairs, [](Side, const NamedTensor& it) { return it.name; });
  pair_by(unpaired, pairs, [](Side, const NamedTensor& it) { return it.making; });
  NamePairs names;
  for (const Both<NamedTensor>& pair : pairs) {
    names.before[pair.before.name] = pair.after.name;
    names.after[pair.after.name] = pair.before.name;
  }
  return names;
}

std::vector<Both<QueryLine>> pair_lines(const Pairing& pairing) {
  Both<std::vector<QueryLine>> unpaired;
  for (const Side side : sides) {
    for (const QueryId first : query_lines(pairing.trace(side)))
      unpaired[side].push_back(queries_of_line(pairing.trace(side), first));
  }
  const auto code = [&](Side side, const QueryLine& line) {
    const Trace& trace = pairing.trace(side);
    return "code " + canonical_code(trace, trace.location(trace.queries[line.front()].frame));
  };
  const auto sources = [&](Side side, const QueryLine& line) {
    std::set<std::string> labels;
    for (const SourceVerdict& source : pairing.diagnosis(side).queries[row(line.front())].sources) {
      if (pairing.sources[side].contains(source.name))
        labels.insert(pairing.sources.label(side, source.name));
    }
    return fmt::format("{}", fmt::join(labels, "\n"));
  };
  std::vector<Both<QueryLine>> lines;
  pair_by(unpaired, lines,
          [&](Side side, const QueryLine& line) { return code(side, line) + sources(side, line); });
  pair_by(unpaired, lines, sources);
  pair_by(unpaired, lines, code);
  if (unpaired.before.size() == unpaired.after.size())
    pair_by(unpaired, lines, [](Side, const QueryLine&) { return "any"; });
  std::ranges::sort(lines, {}, [](const Both<QueryLine>& line) { return line.after.front(); });
  for (QueryLine& line : unpaired.after) lines.push_back({{}, std::move(line)});
  for (QueryLine& line : unpaired.before) lines.push_back({std::move(line), {}});
  return lines;
}

}  // namespace

std::string NamePairs::label(Side side, const std::string& name) const {
  const auto partner = (*this)[side].find(name);
  if (partner == (*this)[side].end()) return fmt::format("only {}: {}", side_name(side), name);
  return "both: " + (side == Side::old_run ? name : partner->second);
}

Pairing::Pairing(const Comparison& comparison, Both<std::size_t> chosen) : process(chosen) {
  Both<std::vector<NamedTensor>> all_variables;
  Both<std::vector<NamedTensor>> all_sources;
  for (const Side side : sides) {
    examined[side] = &comparison.runs[side].processes[process[side]];
    variable_names[side] = analysis::variable_names(trace(side));
    NamedTensors declared(trace(side));
    for (const ValueId id : trace(side).values.ids()) {
      const VariableId variable = trace(side).values[id].variable;
      if (variable != VariableId::none) declared.add(variable_names[side][row(variable)], id);
    }
    NamedTensors asked_for(trace(side));
    for (const QueryVerdict& query : diagnosis(side).queries) {
      for (const SourceVerdict& source : query.sources) asked_for.add(source.name, source.value);
    }
    all_variables[side] = std::move(declared.list);
    all_sources[side] = std::move(asked_for.list);
  }
  variables = pair_tensors(std::move(all_variables));
  // Autograd lists its sources in no useful order, so a variable's partner is its source's partner too.
  for (const Side side : sides) {
    std::erase_if(all_sources[side],
                  [&](const NamedTensor& it) { return variables[side].contains(it.name); });
  }
  sources = pair_tensors(std::move(all_sources));
  for (const Side side : sides) sources[side].insert(variables[side].begin(), variables[side].end());
  lines = pair_lines(*this);
}

std::int64_t Pairing::common_steps() const {
  return std::min(diagnosis(Side::old_run).coverage.steps, diagnosis(Side::new_run).coverage.steps);
}

const Both<QueryLine>* Pairing::line_of(Side side, QueryId query) const {
  const auto found = std::ranges::find_if(
      lines, [&](const Both<QueryLine>& line) { return std::ranges::binary_search(line[side], query); });
  return found == lines.end() ? nullptr : &*found;
}

Place Pairing::place_at(Side side, const QueryLine& line, std::int64_t step) const {
  Place place{.process = process[side]};
  if (line.empty()) return place;
  const Table<QueryId, Query>& queries = trace(side).queries;
  place.query = line.front();
  for (const QueryId id : line) {
    const Query& query = queries[id];
    if (query.step <= step && query.step > queries[place.query].step && !query.targets.empty())
      place.query = id;
  }
  const std::int64_t last = std::max(diagnosis(side).coverage.steps - 1, queries[line.back()].step);
  place.step = std::max(queries[place.query].step, std::min(step, last));
  place.location = trace(side).location(queries[place.query].frame);
  return place;
}

std::vector<Pairing> pair_processes(Comparison& comparison) {
  Both<std::vector<std::size_t>> unpaired;
  for (const Side side : sides) {
    for (std::size_t at = 0; at < comparison.runs[side].processes.size(); ++at) unpaired[side].push_back(at);
  }
  const auto rank_of = [&](Side side, std::size_t at) {
    return comparison.runs[side].processes[at].trace->run.rank;
  };
  std::vector<Both<std::size_t>> pairs;
  pair_by(unpaired, pairs,
          [&](Side side, std::size_t at) { return std::to_string(rank_of(side, at).value_or(0)); });
  if (pairs.empty()) pair_by(unpaired, pairs, [](Side, std::size_t) { return "any"; });
  for (const Side side : sides) {
    if (unpaired[side].empty()) continue;
    comparison.left_out.push_back(
        fmt::format("{} of {}'s {} processes {} no partner in {}, so only findings were compared there",
                    unpaired[side].size(), side_name(side), comparison.runs[side].processes.size(),
                    unpaired[side].size() == 1 ? "has" : "have", side_name(other(side))));
  }
  std::vector<Pairing> pairings;
  pairings.reserve(pairs.size());
  for (const Both<std::size_t>& pair : pairs) pairings.emplace_back(comparison, pair);
  return pairings;
}

bool ended_early(const Trace& trace) { return trace.run.failure || trace.run.truncated || trace.run.stopped; }

}  // namespace whygrad::compare
