#include "importers/dsl/interpreter/naming.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/instances.hpp"
#include "importers/dsl/runtime/nest.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/stage.hpp"
#include "importers/dsl/tensors/tensor_object.hpp"

namespace whygrad::dsl {
namespace {

// Longer or deeper collections are data, and not a model's parameters.
constexpr std::int64_t most_named_elements = 1000;
constexpr int deepest_named_element = 3;
constexpr std::size_t longest_owner_name = 120;

bool is_collection(const Value& value) { return value.is_sequence() || value.is(Kind::dict); }

// The outermost name so far of each variable.
struct VariablePaths final : Object {
  struct Path {
    trace::Symbol name;
    int depth;
    bool through_attribute;
  };
  std::string_view class_path() const override { return "object"; }

  std::map<trace::VariableId, Path> paths;
};

std::map<trace::VariableId, VariablePaths::Path>& variable_paths(Execution& execution) {
  Value& slot = execution.slots["variable paths"];
  if (slot.is_none()) slot = make<VariablePaths>();
  return static_cast<VariablePaths*>(slot.object())->paths;
}

void note_path(Execution& execution, trace::Symbol name, int depth, const Tensor& version) {
  if (version.id() == trace::ValueId::none) return;
  const std::string& text = execution.trace.text(name);
  const VariablePaths::Path path{name, depth, text.substr(0, text.find("['")).find('.') != std::string::npos};
  const auto [known, added] =
      variable_paths(execution).try_emplace(execution.trace.values[version.id()].variable, path);
  if (!added && path.through_attribute && depth < known->second.depth) known->second = path;
}

// Walks one value that got a name.
class Binder {
 public:
  Binder(Execution& execution, int depth) : execution_(execution), depth_(depth) {}

  void bind(trace::Symbol name, const Value& value, int nesting = 0) {
    if (is_graph_tensor(value)) {
      if (GraphBuilder* graph = graph_builder(execution_)) graph->bind(name, value);
    } else if (has_identity(value)) {
      execution_.context.bind(name, value.is_tensor() ? value.tensor() : value.whole_origin(),
                              execution_.frame());
      if (value.is(Kind::variable)) note_path(execution_, name, depth_, value.tensor());
    } else if (is_collection(value)) {
      bind_elements(name, value, nesting);
    } else if (has_program_class(value)) {
      bind_attributes(name, *value.object());
    }
  }

 private:
  static bool has_parts(const Value& value) {
    return value.is_tensor() || is_collection(value) || has_program_class(value);
  }

  void bind_elements(trace::Symbol name, const Value& collection, int nesting) {
    const std::int64_t count = *collection.object()->length();
    if (nesting == deepest_named_element || count > allowance_) return;
    allowance_ -= count;
    const Values keys = collection.is(Kind::dict) ? dict_of(collection).keys() : Values();
    for (std::int64_t position = 0; position < count; ++position) {
      const Value key = keys.empty() ? Value(position) : keys[position];
      if (!key.is(Kind::integer) && !key.is(Kind::string)) continue;
      const Value element = keys.empty() ? collection.items()[position] : dict_of(collection).get(key);
      if (has_parts(element))
        bind(execution_.trace.intern(element_name(execution_.trace.text(name), key)), element, nesting + 1);
    }
  }

  void bind_attributes(trace::Symbol name, const Object& object) {
    Instance& instance = *object.instance();
    if (instance.name != trace::Symbol::empty && instance.name_depth <= depth_) return;
    instance.name = name;
    instance.name_depth = depth_;
    const std::string owner = execution_.trace.text(name);
    if (owner.size() > longest_owner_name) return;
    for (const Keyword& attribute : stored_attributes(object)) {
      if (has_parts(attribute.value))
        bind(execution_.trace.intern(owner + "." + attribute.name), attribute.value);
    }
  }

  Execution& execution_;
  int depth_;
  std::int64_t allowance_ = most_named_elements;
};

const syntax::Expr* written_entry(const syntax::DictDisplay& dict, const Value& key) {
  for (const syntax::DictEntry& entry : dict.entries) {
    const auto* literal = syntax::as<syntax::StringLiteral>(entry.key);
    if (literal != nullptr && key.is_text() && literal->value == key.text()) return entry.value;
  }
  return nullptr;
}

void append_names(const syntax::Expr* written, const Value& value, std::vector<trace::Symbol>& names) {
  if (!nest::is_nested(value)) {
    const auto* name = syntax::as<syntax::Name>(written);
    const bool tells_apart = name != nullptr && !(name->passing && value.is(Kind::variable));
    return names.push_back(tells_apart ? Execution::current().trace.intern(name->id) : trace::Symbol::empty);
  }
  const DepthGuard depth;
  const Values children = nest::children(value);
  const Values keys = value.is(Kind::dict) ? nest::sorted_keys(value) : Values();
  const auto* dict = keys.empty() ? nullptr : syntax::as<syntax::DictDisplay>(written);
  const auto* list = syntax::as<syntax::Display>(written);
  const bool aligned = list != nullptr && list->items.size() == children.size() &&
                       std::none_of(list->items.begin(), list->items.end(), syntax::as<syntax::Starred>);
  for (std::size_t index = 0; index < children.size(); ++index) {
    append_names(dict != nullptr ? written_entry(*dict, keys[index])
                 : aligned       ? list->items[index]
                                 : nullptr,
                 children[index], names);
  }
}

}  // namespace

void bind(Execution& execution, trace::Symbol name, const Value& value) {
  if (execution.context.rehearsing()) return;
  Binder(execution, execution.depth()).bind(name, value);
}

void bind(Execution& execution, const Spelled& place) {
  if (place.name.empty() || execution.context.rehearsing()) return;
  Binder(execution, place.depth).bind(execution.trace.intern(place.name), place.value);
}

void settle_variable_names(Execution& execution) {
  const auto slot = execution.slots.find("variable paths");
  if (slot == execution.slots.end()) return;
  trace::Trace& trace = execution.trace;
  std::map<trace::Symbol, int> uses;
  for (const trace::Variable& variable : trace.variables) ++uses[variable.name];
  std::map<trace::Symbol, int> paths_given;
  for (const auto& [id, path] : variable_paths(execution)) {
    if (!path.through_attribute || row(id) >= trace.variables.size()) continue;
    trace::Symbol& name = trace.variables[id].name;
    if (name != trace::Symbol::empty && uses[name] == 1) continue;
    const int count = ++paths_given[path.name];
    name = count == 1 ? path.name : trace.intern(fmt::format("{} ({})", trace.text(path.name), count));
  }
}

std::string element_name(std::string_view name, const Value& index) {
  if (!index.is(Kind::integer) && !index.is(Kind::string)) return {};
  return fmt::format("{}[{}]", name, repr(index));
}

std::vector<trace::Symbol> spelled_names(const Value& argument, std::size_t position,
                                         std::string_view keyword) {
  const syntax::Expr* written = nullptr;
  if (const syntax::Call* call = Execution::current().call_syntax) {
    const auto& given = call->arguments;
    if (position < given.size() && std::none_of(given.begin(), given.end(), syntax::as<syntax::Starred>)) {
      written = given[position];
    }
    for (const syntax::KeywordArgument& named : call->keywords) {
      if (named.name == keyword) written = named.value;
    }
  }
  std::vector<trace::Symbol> names;
  append_names(written, argument, names);
  return names;
}

}  // namespace whygrad::dsl
