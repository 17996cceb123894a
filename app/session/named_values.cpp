#include "app/session/named_values.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "engine/analysis/names.hpp"
#include "engine/trace/input_error.hpp"
#include "engine/trace/text.hpp"

namespace whygrad::session {
namespace {

using trace::ValueId;

// The latest of the values up to `horizon`; failing those, the first after it.
void keep_nearer(ValueId& kept, ValueId candidate, ValueId horizon) {
  if (candidate <= horizon || kept == ValueId::none) kept = candidate;
}

// Every name as it stood once the value `horizon` existed.
class Names {
 public:
  Names(const trace::Trace& trace, ValueId horizon)
      : trace_(trace), versions_(trace.variables.size(), ValueId::none) {
    // In rising order of rank: a binding overrides a variable's name, and that a value's.
    Table of_values;
    for (const ValueId id : trace.values.ids()) {
      const trace::Value& value = trace.values[id];
      if (value.variable != trace::VariableId::none) keep_nearer(versions_[row(value.variable)], id, horizon);
      if (value.name != trace::Symbol::empty)
        keep_nearer(slot(of_values, trace.text(value.name)), id, horizon);
    }
    Table of_variables;
    for (const trace::VariableId id : trace.variables.ids()) {
      if (versions_[row(id)] != ValueId::none)
        of_variables[analysis::variable_name(trace, id)] = versions_[row(id)];
    }
    for (const trace::Binding& binding : trace.bindings) {
      if (binding.value != ValueId::none)
        keep_nearer(slot(table_, trace.text(binding.name)), binding.value, horizon);
    }
    table_.merge(of_variables);
    table_.merge(of_values);
  }

  // One value, or the members of a list or a layer.
  std::vector<ValueId> find(const std::string& name) const {
    if (const auto exact = table_.find(name); exact != table_.end()) return {current(exact->second)};
    std::set<ValueId> members;
    for (auto entry = table_.lower_bound(name); entry != table_.end() && entry->first.starts_with(name);
         ++entry) {
      if (std::string_view("[./").find(entry->first[name.size()]) != std::string_view::npos) {
        members.insert(current(entry->second));
      }
    }
    if (members.empty()) refuse(name);
    return {members.begin(), members.end()};
  }

  std::vector<ValueId> trainable_variables() const {
    std::vector<ValueId> found;
    for (const trace::VariableId id : trace_.variables.ids()) {
      if (trace_.variables[id].trainable && versions_[row(id)] != ValueId::none)
        found.push_back(versions_[row(id)]);
    }
    return found;
  }

 private:
  using Table = std::map<std::string, ValueId>;

  static ValueId& slot(Table& table, const std::string& name) {
    return table.try_emplace(name, ValueId::none).first->second;
  }

  ValueId current(ValueId value) const {
    const trace::VariableId variable = trace_.values[value].variable;
    return variable == trace::VariableId::none ? value : versions_[row(variable)];
  }

  [[noreturn]] void refuse(const std::string& name) const {
    constexpr std::size_t most_listed = 12;
    std::vector<std::string> known;
    for (const auto& entry : table_) known.push_back(entry.first);
    std::string help;
    if (const auto closest = trace::closest_spelling(name, known)) {
      help = fmt::format("did you mean `{}`?", *closest);
    } else {
      for (std::size_t index = 0; index < std::min(known.size(), most_listed); ++index) {
        help += fmt::format("{} `{}`", index == 0 ? "the names are" : ",", known[index]);
      }
      if (known.size() > most_listed) help += fmt::format(" and {} more", known.size() - most_listed);
    }
    throw trace::InputError(fmt::format("no tensor or variable is named `{}`", name), {}, help);
  }

  const trace::Trace& trace_;
  std::vector<ValueId> versions_;  // by variable
  Table table_;
};

}  // namespace

ValueId find_target(const trace::Trace& trace, const std::string& name) {
  const std::vector<ValueId> found = Names(trace, ValueId::none).find(name);
  if (found.size() == 1) return found.front();
  throw trace::InputError(
      fmt::format("`{}` holds {} values, and a target is one", name, found.size()), {},
      fmt::format("name one of them, such as `{}`", analysis::value_name(trace, found.back())));
}

std::vector<ValueId> find_sources(const trace::Trace& trace, const std::vector<std::string>& names,
                                  ValueId target) {
  const Names known(trace, target);
  std::vector<ValueId> sources = names.empty() ? known.trainable_variables() : std::vector<ValueId>();
  for (const std::string& name : names) {
    for (const ValueId value : known.find(name)) sources.push_back(value);
  }
  if (sources.empty()) {
    throw trace::InputError("there is no trainable variable to take as the source", {},
                            "name one with `--source`");
  }
  return sources;
}

}  // namespace whygrad::session
