#include "engine/analysis/rules/left_framework/detour.hpp"

#include <algorithm>

namespace whygrad::analysis::cures {
namespace {

// In expressions. Nobody would review the edit of a longer one.
constexpr std::size_t longest_detour = 1000;

// Of a literal index or key; empty for any other.
std::string slot_named(const Expr* index) {
  if (const auto* number = as<syntax::IntLiteral>(index)) return std::to_string(number->value);
  const auto* key = as<syntax::StringLiteral>(index);
  return key != nullptr ? key->value : std::string();
}

Held element_of(Held held) {
  if (held.lists > 0) --held.lists;
  return held;
}

Held in_a_list(Held held) {
  ++held.lists;
  return held;
}

// A use that a tensor serves as well.
bool takes_a_tensor_too(Place read, const Held& held) {
  const Place use = consumer(read);
  if (!use)
    return as<syntax::Assign>(read.statement()) == nullptr &&
           as<syntax::Return>(read.statement()) == nullptr &&
           (as<syntax::AugmentedAssign>(read.statement()) == nullptr ||
            edits::is_target(*read.source, read.expression));
  if (is_builtin_call(use, "len") || method_receiver(use, "append extend insert clear") == read.expression)
    return true;
  if (as<syntax::Attribute>(use.expression) != nullptr)
    return is_one_of(edits::last_name(use.expression), "shape ndim");
  if (as<syntax::Subscript>(use.expression) != nullptr) return edits::is_target(*use.source, use.expression);
  const auto* formatted = as<syntax::FormattedValue>(use.expression);
  return held.kind == HostKind::number && held.lists == 0 &&
         (as<syntax::Compare>(use.expression) != nullptr ||
          (formatted != nullptr && formatted->spec != nullptr));
}

class Follower {
 public:
  Follower(const std::map<Place, Held>& exits, const Landmarks& landmarks) : landmarks_(landmarks) {
    for (const auto& [exit, held] : exits) reach(exit, held);
    while (!pending_.empty()) {
      if (nodes_.size() > longest_detour) {
        nodes_.clear();
        break;
      }
      current_ = pending_.back();
      pending_.pop_back();
      step(nodes_.at(current_).held);
    }
  }

  Detour detour() const {
    Detour found;
    std::vector<Place> pending;
    for (const auto& [place, node] : nodes_) {
      if (!node.arrives) continue;
      pending.push_back(place);
      if (node.entry) found.entries.insert(node.entry);
    }
    while (!pending.empty()) {
      const Place place = pending.back();
      pending.pop_back();
      const Node& node = nodes_.at(place);
      if (!found.way.emplace(place, node.held).second) continue;
      pending.insert(pending.end(), node.previous.begin(), node.previous.end());
      if (node.helper_call) found.helper_calls.insert(node.helper_call);
    }
    for (const auto& entry : found.way) pending.push_back(entry.first);
    for (std::set<Place> seen; !pending.empty();) {
      const Node& node = nodes_.at(pending.back());
      pending.pop_back();
      for (const Place next : node.next) {
        if (found.way.contains(next) || !seen.insert(next).second) continue;
        const Held& held = nodes_.at(next).held;
        if (!held.slot.empty()) {
          pending.push_back(next);
        } else if (!takes_a_tensor_too(next, held)) {
          found.side_uses.emplace(next, held);
        }
      }
    }
    return found;
  }

 private:
  struct Node {
    Held held;
    std::vector<Place> previous;
    std::vector<Place> next;
    bool arrives = false;  // in the framework, at `entry` if that is an expression
    Place entry;
    Place helper_call;
  };

  void reach(Place place, const Held& held) {
    const auto [known, is_new] = nodes_.try_emplace(place, Node{.held = held});
    Held& before = known->second.held;
    const bool widens = before.kind == HostKind::number && held.kind == HostKind::array;
    if (widens) before.kind = held.kind;
    if (before.slot != held.slot && before.lists > 0 && !before.slot.empty()) {
      before.slot.clear();
      pending_.push_back(place);
    }
    if (is_new || widens) pending_.push_back(place);
  }

  void go_to(Place next, const Held& held) {
    reach(next, held);
    nodes_.at(current_).next.push_back(next);
    nodes_.at(next).previous.push_back(current_);
  }

  void arrive(Place entry = {}) {
    nodes_.at(current_).arrives = true;
    nodes_.at(current_).entry = entry;
  }

  void go_to_reads(const edits::Binding& binding, const Held& held) {
    for (const Place read : edits::reads_of(*current_.source, binding)) go_to(read, held);
  }

  void put_into(const Expr* container, const Held& held) {
    for (const edits::Binding& binding : edits::bindings_of(*current_.source, container)) {
      const bool is_array = binding.value != nullptr && is_host_call({binding.source, binding.value});
      if (is_array) {
        go_to({binding.source, binding.value}, {});
      } else {
        go_to_reads(binding, held);
      }
    }
  }

  // `scope` is the comprehension that binds the target, if one does.
  void bind(const Expr* target, Held held, const Expr* scope = nullptr) {
    if (const auto* several = as<syntax::Display>(target)) {
      const std::string slot = std::exchange(held.slot, {});
      for (std::size_t at = 0; at < several->items.size(); ++at) {
        if (slot.empty() || slot == std::to_string(at))
          bind(several->items[at], slot.empty() ? element_of(held) : held, scope);
      }
    } else if (const auto* item = as<syntax::Subscript>(target)) {
      const std::vector<Place> origins = origins_of(current_.at(item->object));
      if (landmarks_.entries.contains(current_.at(target)) ||
          landmarks_.entry_statements.contains(current_.statement()) ||
          std::ranges::any_of(origins, is_of_a_framework))
        return arrive();
      held.slot = as<syntax::StringLiteral>(item->index) != nullptr ? slot_named(item->index) : "";
      put_into(item->object, in_a_list(held));
    } else if (scope != nullptr) {
      for (const Expr* read : edits::expressions_in(scope)) {
        if (read != target && edits::dotted_name(read) == edits::dotted_name(target))
          go_to(current_.at(read), held);
      }
    } else {
      for (const edits::Binding& binding : edits::bindings_in(*current_.source, current_.statement())) {
        if (binding.target == target) go_to_reads(binding, held);
      }
    }
  }

  void step(Held held) {
    const Place use = consumer(current_);
    if (landmarks_.entries.contains(current_) && !nodes_.at(current_).previous.empty()) return arrive();
    if (!use) return step_in_statement(held);
    const Expr* outer = use.expression;
    if (as<syntax::Call>(outer) != nullptr) return step_into_call(use, held);
    if (landmarks_.entries.contains(use)) return arrive(use);
    if (const auto* subscript = as<syntax::Subscript>(outer)) return step_into_item(use, *subscript, held);
    if (const auto* loop = as<syntax::Comprehension>(outer)) {
      if (loop->element == current_.expression) go_to(use, in_a_list(held));
      for (const syntax::ForClause& clause : loop->clauses) {
        if (clause.iterable == current_.expression) bind(clause.target, element_of(held), outer);
      }
    } else if (const auto* display = as<syntax::Display>(outer)) {
      const bool is_record = display->kind == syntax::Collection::tuple && !use.parent();
      if (is_record)
        held.slot =
            std::to_string(std::ranges::find(display->items, current_.expression) - display->items.begin());
      go_to(use, is_record ? held : in_a_list(held));
    } else if (const auto* dict = as<syntax::DictDisplay>(outer)) {
      const auto entry = std::ranges::find(dict->entries, current_.expression, &syntax::DictEntry::value);
      if (entry != dict->entries.end()) go_to(use, {held.kind, held.lists + 1, slot_named(entry->key)});
    } else if (const auto* choice = as<syntax::Conditional>(outer)) {
      if (choice->condition != current_.expression) go_to(use, held);
    } else if (as<syntax::Attribute>(outer) != nullptr) {
      if (is_one_of(edits::last_name(outer), "T real imag")) go_to(use, held);
    } else if (as<syntax::Function>(outer) != nullptr) {
      arrive();
    } else if (as<syntax::FormattedValue>(outer) == nullptr) {
      const auto is_array = [&](const Expr* operand) {
        return host_kind_of(use.at(operand)) == HostKind::array;
      };
      if (std::ranges::any_of(edits::operands(outer), is_array)) held = {};
      go_to(use, held);
    }
  }

  void step_into_item(Place use, const syntax::Subscript& subscript, Held held) {
    if (edits::is_target(*use.source, use.expression)) {
      if (held.lists == 0) arrive(use);
      return;
    }
    const std::string wanted = slot_named(subscript.index);
    const bool is_record =
        !held.slot.empty() && (held.lists == 0 || as<syntax::IntLiteral>(subscript.index) == nullptr);
    if (is_record && !wanted.empty() && wanted != held.slot) return;
    if (is_record) held.slot.clear();
    go_to(use, as<syntax::Slice>(subscript.index) != nullptr ? held : element_of(held));
  }

  void step_in_statement(const Held& held) {
    const Stmt* statement = current_.statement();
    if (const auto* assign = as<syntax::Assign>(statement)) {
      for (const Expr* target : assign->targets) bind(target, held);
    } else if (const auto* update = as<syntax::AugmentedAssign>(statement)) {
      if (landmarks_.entry_statements.contains(statement)) return arrive();
      if (update->value == current_.expression) return go_to(current_.at(update->target), held);
      bind(update->target, held);
    } else if (const auto* loop = as<syntax::For>(statement)) {
      bind(loop->target, element_of(held));
    } else if (as<syntax::Return>(statement) != nullptr) {
      return_from(current_.source->function_of(statement), held);
    }
  }

  void return_from(const Stmt* function, const Held& held) {
    const auto* defined = edits::defined_by<syntax::Function>(function);
    const auto is_compiling = [](const Expr* decorator) { return edits::last_name(decorator) == "function"; };
    if (defined == nullptr || std::ranges::any_of(defined->decorators, is_compiling)) return arrive();
    const auto [first, last] = landmarks_.calls.equal_range(function);
    for (auto call = first; call != last; ++call) go_to(call->second, held);
    for (const Place call : edits::calls_of(*current_.source, {current_.source, function})) go_to(call, held);
    if (nodes_.at(current_).next.empty()) arrive();
  }

  void step_into_call(Place call, Held held) {
    const std::string name = call.qualified_name();
    const bool is_receiver = edits::receiver(call.expression) == current_.expression;
    if (is_builtin_call(call, "print len str repr format int isinstance range") ||
        name == "tensorflow.print" || name.starts_with("tensorflow.summary.") ||
        (landmarks_.other_entries.contains(call) && !landmarks_.entries.contains(call)))
      return;
    if (construction_at(call) || is_of_a_framework(call) || landmarks_.entries.contains(call))
      return arrive(call);
    if (method_receiver(call, "append extend insert") != nullptr) {
      const bool extends = edits::last_name(call.expression) == "extend";
      if (!is_receiver) put_into(edits::receiver(call.expression), extends ? held : in_a_list(held));
    } else if (const auto conversion = conversion_at(call)) {
      if (landmarks_.are_complete || !is_receiver) go_to(call, {conversion->kind});
    } else if (is_builtin_call(call, "zip enumerate")) {
      const auto& arguments = as<syntax::Call>(call.expression)->arguments;
      const auto position = std::ranges::find(arguments, current_.expression) - arguments.begin();
      held.slot = is_builtin_call(call, "zip") ? std::to_string(position) : "1";
      go_to(call, held);
    } else if (is_builtin_call(call, "sum max min")) {
      go_to(call, element_of(held));
    } else if (is_builtin_call(call, "abs pow round list tuple sorted reversed")) {
      go_to(call, held);
    } else if (is_receiver && held.lists > 0) {
      const std::string_view method = edits::last_name(call.expression);
      go_to(call,
            {held.kind, held.lists - (is_one_of(method, "pop get") ? 1 : 0), method == "items" ? "1" : ""});
    } else if (is_host_call(call) || (is_receiver && (host_function_at(call) != nullptr || cast_at(call)))) {
      const bool stays_a_number =
          held.kind == HostKind::number && held.lists == 0 && !name.ends_with("array");
      const bool is_number = stays_a_number || reduces_to_number(call) || name.starts_with("math.");
      go_to(call, {is_number ? HostKind::number : HostKind::array});
    } else if (!step_into_function(call, held) &&
               (!landmarks_.are_complete || landmarks_.calls_around_entries.contains(call))) {
      arrive(call);
    }
  }

  bool step_into_function(Place call, const Held& held) {
    const edits::Definition function = edits::definition_of(*call.source, call.expression);
    const auto* defined = edits::defined_by<syntax::Function>(function.statement);
    if (defined == nullptr) return false;
    nodes_.at(current_).helper_call = call;
    for (const syntax::Parameter& parameter : defined->parameters) {
      if (edits::argument_for(call.expression, function, &parameter) == current_.expression)
        go_to_reads({.source = function.source, .statement = function.statement, .parameter = &parameter},
                    held);
    }
    return true;
  }

  const Landmarks& landmarks_;
  std::map<Place, Node> nodes_;
  std::vector<Place> pending_;
  Place current_;
};

}  // namespace

Detour follow_detour(const std::map<Place, Held>& exits, const Landmarks& landmarks) {
  return Follower(exits, landmarks).detour();
}

}  // namespace whygrad::analysis::cures
