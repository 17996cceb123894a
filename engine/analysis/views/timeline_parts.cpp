#include <algorithm>
#include <unordered_map>

#include <fmt/core.h>

#include "engine/analysis/names.hpp"
#include "engine/analysis/views/timeline_line.hpp"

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
  SourceNumbering(Timeline& timeline, QueryLine& line)
      : timeline_(timeline), line_(line), trace_(line.trace), last_pass_(trace_.variables.size()) {
    timeline_.source_of_variable.assign(trace_.variables.size(), no_row);
    for (std::size_t pass = 0; pass < line_.queries.size(); ++pass) {
      for (const SourceVerdict& source : line_.verdicts(line_.queries[pass])) {
        const VariableId variable = trace_.values[source.value].variable;
        if (variable != VariableId::none) last_pass_[row(variable)] = pass;
      }
    }
  }

  std::vector<ModelPart> number() {
    for (std::size_t pass = 0; pass < line_.queries.size(); ++pass) {
      SourceNumbers& numbers = line_.numbers.emplace_back();
      for (const SourceVerdict& source : line_.verdicts(line_.queries[pass]))
        numbers.push_back(number_of(source.name, source.value, pass));
    }
    add_those_only_in_spans();
    return std::move(sources_);
  }

 private:
  std::uint32_t number_of(const std::string& name, ValueId value, std::size_t pass) {
    const VariableId variable = trace_.values[value].variable;
    const bool is_variable = variable != VariableId::none;
    if (is_variable && timeline_.source_of_variable[row(variable)] != no_row)
      return timeline_.source_of_variable[row(variable)];

    SourceNumbers& bearers = bearers_[name];
    auto place = std::find_if(bearers.begin(), bearers.end(),
                              [&](std::uint32_t bearer) { return needed_until_[bearer] < pass; });
    if (place == bearers.end()) {
      place = bearers.insert(place, static_cast<std::uint32_t>(sources_.size()));
      const std::string path = name.empty() ? "source" : name;
      sources_.push_back({.path = bearers.size() == 1 ? path : fmt::format("{}#{}", path, bearers.size()),
                          .sources = {*place},
                          .value = value,
                          .variable = variable,
                          .elements = element_count(trace_.values[value])});
      needed_until_.push_back(0);
      timeline_.source_lasts.push_back(is_variable && trace_.variables[variable].parameter);
    } else {
      timeline_.source_lasts[*place] = false;
    }
    needed_until_[*place] = is_variable ? std::max(pass, last_pass_[row(variable)]) : pass;
    if (is_variable) timeline_.source_of_variable[row(variable)] = *place;
    return *place;
  }

  // Such as an expert of a mixture that no kept step happened to use.
  void add_those_only_in_spans() {
    if (line_.first().kind == QueryKind::probe) return;
    IdSet<VariableId> unlisted;
    for (const HistorySpan& span : trace_.history) {
      if (!is_at_line(trace_, span.frame, line_.queries.front())) continue;
      for (const NormExtremes& norm : span.norms) {
        if (timeline_.source_of_variable[row(norm.variable)] == no_row) unlisted.insert(norm.variable);
      }
    }
    for (const ValueId value : trace_.values.ids()) {
      const VariableId variable = trace_.values[value].variable;
      if (variable != VariableId::none && unlisted.contains(variable))
        number_of(variable_name(trace_, variable, {value}), value, 0);
    }
  }

  Timeline& timeline_;
  QueryLine& line_;
  const Trace& trace_;
  std::vector<std::size_t> last_pass_;     // by variable
  std::vector<std::size_t> needed_until_;  // a pass, by source
  std::unordered_map<std::string, SourceNumbers> bearers_;
  std::vector<ModelPart> sources_;
};

std::size_t add_child(Timeline& timeline, std::size_t parent, ModelPart part) {
  const std::size_t index = timeline.parts.size();
  part.parent = parent;
  timeline.parts[parent].children.push_back(index);
  timeline.parts_by_path.try_emplace(part.path, index);
  timeline.parts.push_back(std::move(part));
  return index;
}

}  // namespace

void add_model_parts(Timeline& timeline, QueryLine& line) {
  std::vector<ModelPart> sources = SourceNumbering(timeline, line).number();
  timeline.source_parts.resize(sources.size());
  // A query's own order is kept. Autograd's means nothing to the user, so there the order of creation serves.
  if (line.first().kind == QueryKind::backward) {
    std::stable_sort(sources.begin(), sources.end(),
                     [](const ModelPart& a, const ModelPart& b) { return a.variable < b.variable; });
  }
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
}

}  // namespace whygrad::analysis
