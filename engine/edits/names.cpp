#include "engine/edits/names.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "engine/edits/definitions.hpp"
#include "engine/edits/flow.hpp"

namespace whygrad::edits {
namespace {

std::set<std::string_view> defined_names(const Source& source) {
  std::set<std::string_view> names;
  for (const Source* cell = &source; cell != nullptr; cell = cell->earlier()) {
    for (const Store& store : cell->flow().stores()) {
      if (as<syntax::Function>(store.binding.value) != nullptr ||
          as<syntax::Class>(store.binding.value) != nullptr)
        names.insert(last_name(store.binding.target));
    }
  }
  return names;
}

bool calls_own_function(const Source& source, const std::vector<const Stmt*>& statements) {
  const std::set<std::string_view> defined = defined_names(source);
  return std::ranges::any_of(statements, [&](const Stmt* statement) {
    return std::ranges::any_of(expressions_in(statement), [&](const Expr* expression) {
      return as<syntax::Call>(expression) != nullptr && defined.contains(last_name(expression));
    });
  });
}

bool is_in_lambda(const Source& source, const Expr* expression) {
  for (const Expr* outer = source.parent(expression); outer != nullptr; outer = source.parent(outer)) {
    if (const auto* function = as<syntax::Function>(outer)) return function->name == "<lambda>";
  }
  return false;
}

bool lies_in(const Source& source, const Expr* inner, const Expr* outer) {
  while (inner != nullptr && inner != outer) inner = source.parent(inner);
  return inner != nullptr;
}

// Finds the bindings of one name at one place.
class BindingSearch {
 public:
  struct Found {
    Binding binding;
    std::string rest;  // `.w`, if it binds `model` and the name is `model.w`
  };

  // `read` is null for the place just before the statement.
  BindingSearch(const Source& source, const Stmt* statement, const Expr* read, std::string name)
      : source_(source), name_(std::move(name)) {
    if (statement == nullptr || name_.empty()) return;
    if (const auto inner = binding_in_expression(source, read, root_of(name_))) {
      add(*inner, name_.substr(root_of(name_).size()));
      return;
    }
    if (read != nullptr) add_from_own_statement(statement, read);
    add_from_scopes(statement, is_in_lambda(source, read));
    look_into_instances();
  }

  const std::vector<Found>& found() const { return found_; }

  std::vector<Binding> bindings() const {
    std::vector<Binding> all;
    for (const Found& one : found_) {
      all.push_back(one.binding);
      if (!one.rest.empty()) all.back().value = nullptr;
    }
    return all;
  }

 private:
  void add(const Binding& binding, std::string rest) {
    if (std::ranges::find(found_, binding, &Found::binding) == found_.end())
      found_.push_back({binding, std::move(rest)});
  }

  void add(std::vector<const Store*> stores) {
    std::ranges::sort(stores);
    for (const Store* store : stores) {
      if (!store->deletes) add(store->binding, name_.substr(store->name.size()));
    }
  }

  void add_from_own_statement(const Stmt* statement, const Expr* read) {
    for (const Store* store : source_.flow().stores_in(statement)) {
      if (!store->is_certain && is_below(name_, store->name) && !lies_in(source_, read, store->binding.value))
        add({store});
    }
  }

  // A function runs at any time after its `def`, so it may see whatever is bound outside it from then on.
  void add_from_scopes(const Stmt* statement, bool runs_later) {
    const Flow& flow = source_.flow();
    const Stmt* own_scope = source_.scope_of(statement);
    const std::string_view root = root_of(name_);
    const Stmt* owner = flow.owner(own_scope, root);
    std::vector<const Stmt*> crossed;
    bool from_outside = true;
    for (const Stmt* place = statement; from_outside; place = source_.scope_of(place)) {
      const Stmt* scope = source_.scope_of(place);
      runs_later = runs_later || (place != statement && defined_by<syntax::Function>(place) != nullptr);
      if (flow.owner(scope, root) != owner) continue;
      const Flow::Reaching reaching = flow.before(place, name_);
      // A function that calls itself, and a class that names itself in a method, see their own definition.
      const bool is_itself = place != statement && last_name(operands(place).front()) == root;
      if (!is_itself) add(reaching.stores);
      if (runs_later) add(flow.from(place, name_));
      crossed.insert(crossed.end(), reaching.crossed.begin(), reaching.crossed.end());
      from_outside = reaching.from_outside && !is_itself;
      if (scope == owner) break;
    }

    const Variable variable = flow.variable(own_scope, name_);
    if (from_outside && variable.owner != owner) {
      add_attribute({&source_, variable.owner}, variable.name);
    } else if (from_outside && owner != nullptr) {
      add_parameter(owner);
    } else if (from_outside) {
      add_from_earlier_cells(crossed);
    }
    add_from_other_functions(variable, own_scope, runs_later, crossed);
  }

  void add_parameter(const Stmt* owner) {
    const auto* function = defined_by<syntax::Function>(owner);
    if (function == nullptr) return;
    for (const syntax::Parameter& parameter : function->parameters) {
      if (is_below(name_, parameter.name))
        add({&source_, owner, nullptr, nullptr, &parameter}, name_.substr(parameter.name.size()));
    }
  }

  void add_from_earlier_cells(std::vector<const Stmt*>& crossed) {
    for (const Source* cell = source_.earlier(); cell != nullptr; cell = cell->earlier()) {
      const Flow::Reaching reaching = cell->flow().before(nullptr, name_);
      add(reaching.stores);
      crossed.insert(crossed.end(), reaching.crossed.begin(), reaching.crossed.end());
      if (!reaching.from_outside) return;
    }
  }

  // Through `global`, `nonlocal` or `self`, if such a function can have run since.
  void add_from_other_functions(const Variable& variable, const Stmt* own_scope, bool runs_later,
                                const std::vector<const Stmt*>& crossed) {
    std::vector<const Store*> stores;
    for (const Source* cell = &source_; cell != nullptr; cell = cell->earlier()) {
      for (const Store& store : cell->flow().stores()) {
        if (store.deletes || store.variable.owner != variable.owner ||
            !is_below(variable.name, store.variable.name))
          continue;
        const Stmt* scope = cell->scope_of(store.binding.statement);
        const auto* function = defined_by<syntax::Function>(scope);
        const bool is_construction =
            function != nullptr && function->name == "__init__" && variable.name.starts_with('.');
        if (scope != variable.owner && (runs_later || scope != own_scope) && !is_construction)
          stores.push_back(&store);
      }
    }
    if (stores.empty() || (!runs_later && !calls_own_function(source_, crossed))) return;
    for (const Store* store : stores) add(store->binding, variable.name.substr(store->variable.name.size()));
  }

  // `path` is `.w`. A member of a class hides that of its bases. False if nothing binds it.
  bool add_attribute(const Definition& type, const std::string& path) {
    bool is_bound = false;
    bool has_member = false;
    for (const Definition& holder : with_bases(type)) {
      const bool is_hidden = has_member;
      for (const Store& store : holder.source->flow().stores()) {
        if (store.deletes || store.variable.owner != holder.statement) continue;
        const bool is_member = !store.variable.name.starts_with('.');
        const std::string bound = is_member ? "." + store.name : store.variable.name;
        if (!is_below(path, bound) || (is_member && is_hidden)) continue;
        add(store.binding, path.substr(bound.size()));
        is_bound = true;
        has_member = has_member || is_member;
      }
    }
    return is_bound;
  }

  // After `model = Model()`, `model.w` is what the methods of Model make it.
  void look_into_instances() {
    std::vector<Binding> opened;
    for (std::size_t at = 0; at < found_.size(); ++at) {
      const Found holder = found_[at];
      if (holder.rest.empty()) continue;
      const Definition type = as<syntax::Class>(holder.binding.value) != nullptr
                                  ? Definition{holder.binding.source, holder.binding.statement}
                                  : class_made_by(*holder.binding.source, holder.binding.value);
      if (type && add_attribute(type, holder.rest)) opened.push_back(holder.binding);
    }
    std::erase_if(found_, [&](const Found& one) { return std::ranges::count(opened, one.binding) > 0; });
  }

  const Source& source_;
  std::string name_;
  std::vector<Found> found_;
};

// A function of an earlier cell knows nothing of a later one, but may run after it.
bool reads_global_later(const Source& cell, const Expr* read, const Binding& binding) {
  const std::string name = dotted_name(read);
  const Stmt* statement = cell.statement_of(read);
  const Stmt* bound_in = binding.source->scope_of(binding.statement);
  return name == dotted_name(binding.target) &&
         binding.source->flow().owner(bound_in, root_of(name)) == nullptr &&
         (cell.function_of(statement) != nullptr || is_in_lambda(cell, read)) &&
         cell.flow().owner(cell.scope_of(statement), root_of(name)) == nullptr &&
         !binding_in_expression(cell, read, root_of(name));
}

}  // namespace

std::vector<Binding> bindings_of(const Source& source, const Expr* read) {
  return BindingSearch(source, source.statement_of(read), read, dotted_name(read)).bindings();
}

std::vector<Binding> bindings_before(const Source& source, const Stmt* statement, std::string_view name) {
  return BindingSearch(source, statement, nullptr, std::string(name)).bindings();
}

std::optional<Binding> sure_binding(const Source& source, const Expr* read) {
  const BindingSearch search(source, source.statement_of(read), read, dotted_name(read));
  if (search.found().size() != 1 || !search.found().front().rest.empty()) return std::nullopt;
  return search.found().front().binding;
}

std::vector<Binding> bindings_in(const Source& source, const Stmt* statement) {
  std::vector<Binding> bindings;
  for (const Store* store : source.flow().stores_in(statement)) {
    if (!store->deletes) bindings.push_back(store->binding);
  }
  return bindings;
}

std::vector<Place> reads_of(const Source& source, const Binding& binding) {
  const std::string_view name =
      binding.parameter != nullptr ? binding.parameter->name : last_name(binding.target);
  const auto is_it = [&](const BindingSearch::Found& one) {
    return one.rest.empty() && one.binding.target == binding.target &&
           one.binding.parameter == binding.parameter;
  };
  std::vector<Place> reads;
  bool is_earlier = false;
  for (const Source* cell = &source; cell != nullptr && !name.empty(); cell = cell->earlier()) {
    std::vector<Place> own;
    for (const Stmt* statement : cell->statements()) {
      for (const Expr* read : expressions_in(statement)) {
        if (last_name(read) != name || as<syntax::Call>(read) != nullptr || is_target(*cell, read)) continue;
        if (is_earlier ? reads_global_later(*cell, read, binding)
                       : std::ranges::any_of(BindingSearch(*cell, statement, read, dotted_name(read)).found(),
                                             is_it))
          own.push_back({cell, read});
      }
    }
    reads.insert(reads.begin(), own.begin(), own.end());
    is_earlier = is_earlier || cell == binding.source;
  }
  return reads;
}

std::vector<Place> reads_of(const Source& source, const Stmt* statement) {
  std::vector<Place> reads;
  for (const Binding& binding : bindings_in(source, statement)) {
    const std::vector<Place> own = reads_of(source, binding);
    reads.insert(reads.end(), own.begin(), own.end());
  }
  return reads;
}

bool is_target(const Source& source, const Expr* expression) { return source.flow().is_target(expression); }

std::string fresh_name(const Source& source, std::string_view wanted) {
  std::set<std::string_view> used;
  for (const Source* cell = &source; cell != nullptr; cell = cell->earlier()) {
    for (const Stmt* statement : cell->statements()) {
      for (const Expr* expression : expressions_in(statement)) {
        if (const auto* name = as<syntax::Name>(expression)) used.insert(name->id);
        if (const auto* function = as<syntax::Function>(expression)) {
          for (const syntax::Parameter& parameter : function->parameters) used.insert(parameter.name);
        }
      }
    }
  }
  std::string name(wanted);
  for (int number = 2; used.contains(name); ++number) name = fmt::format("{}_{}", wanted, number);
  return name;
}

std::vector<Place> reads_of_result(Place value) {
  return assigned_name(value) != nullptr ? reads_of(*value.source, value.statement()) : std::vector<Place>();
}

std::string unused_name(const Source& source, const std::vector<std::string_view>& names) {
  for (const std::string_view name : names) {
    if (fresh_name(source, name) == name) return std::string(name);
  }
  return fresh_name(source, names.front());
}

Place resolved(Place place) {
  constexpr int most_names = 8;
  for (int names = 0; names < most_names && !dotted_name(place.expression).empty(); ++names) {
    const std::optional<Binding> binding = sure_binding(*place.source, place.expression);
    if (!binding || binding->value == nullptr) break;
    place = {binding->source, binding->value};
  }
  return place;
}

bool is_builtin_call(Place place, std::string_view names) {
  const auto* call = as<syntax::Call>(place.expression);
  const auto* callee = call != nullptr ? as<syntax::Name>(call->callee) : nullptr;
  return callee != nullptr && is_one_of(callee->id, names) &&
         bindings_of(*place.source, call->callee).empty();
}

}  // namespace whygrad::edits
