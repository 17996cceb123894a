#include "importers/dsl/interpreter/naming.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/nest.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl {
namespace {

// Longer or deeper collections are data, and not a model's parameters.
constexpr std::int64_t most_named_elements = 1000;
constexpr int deepest_named_element = 3;

bool is_collection(const Value& value) { return value.is_sequence() || value.is(Kind::dict); }

void bind_elements(Execution& execution, const std::string& name, const Value& collection, int depth,
                   std::int64_t& allowance) {
  const std::int64_t count = length(collection);
  if (depth == deepest_named_element || count > allowance) return;
  allowance -= count;
  const Values keys = collection.is(Kind::dict) ? dict_of(collection).keys() : Values();
  for (std::int64_t position = 0; position < count; ++position) {
    const Value key = keys.empty() ? Value(position) : keys[position];
    const Value element = item(collection, key);
    if (!element.is_tensor() && !is_collection(element)) continue;
    const std::string full_name = element_name(name, key);
    if (full_name.empty()) continue;
    if (element.is_tensor()) {
      execution.context.bind(execution.trace.intern(full_name), element.tensor(), execution.frame());
    } else {
      bind_elements(execution, full_name, element, depth + 1, allowance);
    }
  }
}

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
  if (has_identity(value)) {
    execution.context.bind(name, value.is_tensor() ? value.tensor() : value.whole_origin(),
                           execution.frame());
  } else if (is_collection(value)) {
    std::int64_t allowance = most_named_elements;
    bind_elements(execution, execution.trace.text(name), value, 0, allowance);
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
