#include <algorithm>
#include <set>
#include <unordered_map>

#include <fmt/core.h>

#include "engine/analysis/names.hpp"
#include "engine/analysis/views/timeline_making.hpp"

// Which sources are the same from step to step, and the tree of modules that their names make.
namespace whygrad::analysis {
namespace {

constexpr std::size_t deepest_module = 32;

// Where the paths of the modules around a source end. A piece of code, such as `tf.constant(1.5)`, has none.
std::vector<std::size_t> module_ends(std::string_view name) {
  std::vector<std::size_t> ends;
  if (name.find_first_of("( ") != std::string_view::npos) return ends;
  int brackets = 0;
  for (std::size_t at = 1; at + 1 < name.size() && ends.size() < deepest_module; ++at) {
    brackets += name[at] == '[' ? 1 : name[at] == ']' ? -1 : 0;
    if (brackets == 0 && (name[at] == '.' || name[at] == '/')) ends.push_back(at);
  }
  return ends;
}

std::int64_t element_count(const Value& value) {
  if (value.stats.measured()) return value.stats.size;
  double count = 1;
  for (const std::int64_t extent : value.shape) count *= static_cast<double>(extent < 0 ? 1 : extent);
  return static_cast<std::int64_t>(std::min(1e18, count));
}

// A variable is always the same source. A tensor, or a variable that is made anew for each pass, takes the
// place of an earlier one of its name that is no longer asked about.
class SourceNumbering {
 public:
  std::vector<ModelPart> sources;          // by number
  std::vector<std::uint32_t> of_variable;  // no_row for a variable that is no source

  // Fills in the line's `numbers`.
  explicit SourceNumbering(QueryLine& line)
      : of_variable(line.trace.variables.size(), no_row),
        line_(line),
        trace_(line.trace),
        last_pass_(trace_.variables.size()) {
    for (std::size_t pass = 0; pass < line.queries.size(); ++pass) {
      for (const SourceVerdict& source : line.verdicts(line.queries[pass])) {
        const VariableId variable = variable_of(trace_, source.value);
        if (variable != VariableId::none) last_pass_[row(variable)] = pass;
      }
    }
    for (std::size_t pass = 0; pass < line.queries.size(); ++pass) {
      SourceNumbers& numbers = line.numbers.emplace_back();
      for (const SourceVerdict& source : line.verdicts(line.queries[pass]))
        numbers.push_back(number_of(source.name, source.value, pass));
    }
  }

  // Such as an expert of a mixture that no kept step happened to use.
  void add_those_only_in_spans() {
    if (line_.first().kind == QueryKind::probe) return;
    IdSet<VariableId> unlisted;
    for (const HistorySpan& span : trace_.history) {
      if (!is_at_line(trace_, span.frame, line_.queries.front())) continue;
      for (const NormExtremes& norm : span.norms) {
        if (of_variable[row(norm.variable)] == no_row) unlisted.insert(norm.variable);
      }
    }
    for (const ValueId value : trace_.values.ids()) {
      const VariableId variable = trace_.values[value].variable;
      if (variable != VariableId::none && unlisted.contains(variable))
        number_of(variable_name(trace_, variable, {value}), value, 0);
    }
  }

 private:
  std::uint32_t number_of(const std::string& name, ValueId value, std::size_t pass) {
    const VariableId variable = variable_of(trace_, value);
    const bool is_variable = variable != VariableId::none;
    if (is_variable && of_variable[row(variable)] != no_row) return of_variable[row(variable)];

    SourceNumbers& bearers = bearers_[name];
    auto place = std::find_if(bearers.begin(), bearers.end(),
                              [&](std::uint32_t bearer) { return needed_until_[bearer] < pass; });
    if (place == bearers.end()) {
      place = bearers.insert(place, static_cast<std::uint32_t>(sources.size()));
      const std::string path = name.empty() ? "source" : name;
      sources.push_back({.path = bearers.size() == 1 ? path : fmt::format("{}#{}", path, bearers.size()),
                         .sources = {*place},
                         .value = value,
                         .variable = variable,
                         .elements = trace_.values.contains(value) ? element_count(trace_.values[value]) : 0,
                         .lasts = is_variable && trace_.variables[variable].parameter});
      needed_until_.push_back(0);
    } else {
      sources[*place].lasts = false;
    }
    needed_until_[*place] = is_variable ? std::max(pass, last_pass_[row(variable)]) : pass;
    if (is_variable) of_variable[row(variable)] = *place;
    return *place;
  }

  const QueryLine& line_;
  const Trace& trace_;
  std::vector<std::size_t> last_pass_;     // by variable
  std::vector<std::size_t> needed_until_;  // a pass, by source
  std::unordered_map<std::string, SourceNumbers> bearers_;
};

std::size_t add_child(Timeline& timeline, std::size_t parent, ModelPart part) {
  const std::size_t index = timeline.parts.size();
  part.parent = parent;
  timeline.parts[parent].children.push_back(index);
  timeline.parts_by_path.try_emplace(part.path, index);
  timeline.parts.push_back(std::move(part));
  return index;
}

// Empty unless just one outermost layer has layers whose numbers are modules of the timeline.
std::string list_name(const Timeline& timeline, const Trace& trace) {
  std::set<Symbol> names;
  for (const Scope& scope : trace.scopes) {
    const std::string& name = trace.text(scope.name);
    if (scope.kind != ScopeKind::layer || scope.parent == ScopeId::none || name.empty() ||
        name.find_first_not_of("0123456789") != std::string::npos || timeline.find(name) == nullptr)
      continue;
    const Scope& list = trace.scopes[scope.parent];
    if (list.kind == ScopeKind::layer && list.parent == ScopeId::none && list.name != list.type)
      names.insert(list.name);
  }
  return names.size() == 1 ? trace.text(*names.begin()) : "";
}

}  // namespace

void add_model_parts(Timeline& timeline, QueryLine& line) {
  SourceNumbering numbering(line);
  numbering.add_those_only_in_spans();
  std::vector<ModelPart>& sources = numbering.sources;
  timeline.source_of_variable = std::move(numbering.of_variable);
  timeline.source_parts.resize(sources.size());
  // A query's own order is kept. Autograd's means nothing to the user, so there the order of creation serves.
  if (line.first().kind == QueryKind::backward) std::ranges::stable_sort(sources, {}, &ModelPart::variable);
  std::unordered_map<std::string, std::size_t> modules;
  for (ModelPart& source : sources) {
    const std::uint32_t number = source.sources.front();
    std::size_t parent = 0;
    timeline.parts[parent].sources.push_back(number);
    for (const std::size_t end : module_ends(source.path)) {
      const auto [module, is_new] = modules.try_emplace(source.path.substr(0, end));
      if (is_new) module->second = add_child(timeline, parent, {.path = module->first});
      parent = module->second;
      timeline.parts[parent].sources.push_back(number);
    }
    timeline.source_parts[number] = add_child(timeline, parent, std::move(source));
  }
  timeline.list_name = list_name(timeline, line.trace);
}

}  // namespace whygrad::analysis
