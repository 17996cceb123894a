// Gives an optimizer the parameters that it lacks.
#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "engine/analysis/cures/intent.hpp"
#include "engine/analysis/cures/tapes/leaves.hpp"
#include "engine/analysis/cures/updates/training_loop.hpp"

namespace whygrad::analysis::cures {
namespace {

constexpr const char* now_trained = "they are now trained too";

const Expr* value_of(const Stmt* statement) {
  const auto* assign = as<syntax::Assign>(statement);
  return assign != nullptr ? assign->value : nullptr;
}

// The class that registers what this list or dict holds. Empty for anything else.
std::string_view container_for(const Expr* collection, bool holds_parameters) {
  const auto* display = as<syntax::Display>(collection);
  const auto* loop = as<syntax::Comprehension>(collection);
  if (as<syntax::DictDisplay>(collection) != nullptr ||
      (loop != nullptr && loop->kind == syntax::Collection::dict))
    return holds_parameters ? "ParameterDict" : "ModuleDict";
  const syntax::Collection kind = display != nullptr ? display->kind
                                  : loop != nullptr  ? loop->kind
                                                     : syntax::Collection::set;
  if (kind == syntax::Collection::list || kind == syntax::Collection::tuple)
    return holds_parameters ? "ParameterList" : "ModuleList";
  return {};
}

// The attribute or name that a statement adds to, by `append` or an index.
const Expr* collection_added_to(const Stmt* statement) {
  if (const Expr* call = bare_call(statement); is_call_of(call, "append extend insert"))
    return edits::receiver(call);
  if (const auto* item = as<syntax::Subscript>(assigned_by(statement))) return item->object;
  const auto* added = as<syntax::AugmentedAssign>(statement);
  return added != nullptr ? added->target : nullptr;
}

// A module does not look into a plain list or dict for parameters.
Fix register_collection(const Code& made, bool holds_parameters) {
  const edits::Source& source = *made.source;
  const Stmt* filled = made.statement;
  // `layer = Linear(...)`, and then `self.layers.append(layer)`.
  if (as<syntax::Name>(assigned_by(filled)) != nullptr) {
    for (const Place read : edits::reads_of(source, filled)) {
      const Stmt* user = read.statement();
      if (read.source == &source && collection_added_to(user) != nullptr) filled = user;
    }
  }
  const Expr* name = assigned_by(filled);
  const Expr* collection = value_of(filled);
  if (const Expr* added_to = collection_added_to(filled)) {
    const std::vector<edits::Binding> bindings =
        edits::bindings_before(source, filled, edits::dotted_name(added_to));
    if (bindings.size() != 1 || bindings.front().source != &source) return {};
    name = bindings.front().target;
    collection = bindings.front().value;
  }
  // `layers = []`, and in the end `self.layers = layers`.
  if (as<syntax::Name>(name) != nullptr) {
    for (const Place read : edits::reads_of(source, source.statement_of(name))) {
      if (read.source == &source && value_of(source.statement_of(read.expression)) == read.expression)
        name = assigned_by(source.statement_of(read.expression));
    }
  }
  const std::string_view container = container_for(collection, holds_parameters);
  if (container.empty() || !edits::dotted_name(name).starts_with("self.")) return {};
  const Expr* stored = value_of(source.statement_of(name));
  const bool is_empty = edits::operands(stored).empty() && stored == collection;
  return changing_updates(
      fmt::format("keep `{}` in a `{}`", source.text(name), container), now_trained,
      Rewrite(source).replace(stored, fmt::format("$torch.nn.{}({})", container, is_empty ? "" : "$0"),
                              {stored}));
}

// A network that is loaded, copied or only evaluated is a teacher, a target or a feature extractor.
bool looks_meant_to_stay(const Code& made, std::string_view name) {
  const auto is_taken_over = [](const Expr* call) {
    return is_call_of(call, "deepcopy from_pretrained load eval") ||
           edits::keyword_argument(call, "weights") != nullptr ||
           edits::keyword_argument(call, "pretrained") != nullptr;
  };
  const std::string_view network = name.substr(name.rfind('.') + 1);
  return any_expression({made.statement}, is_taken_over) ||
         is_called_on(*made.source, network, "load_state_dict") || is_only_evaluated(*made.source, network);
}

// Where the list is passed by a name, this is what the name was set to, unless it is filled later.
const Expr* parameters_given(const Code& optimizer) {
  const Expr* given = edits::argument(optimizer.expression, 0, "params");
  const std::optional<edits::Binding> binding =
      as<syntax::Name>(given) != nullptr ? edits::sure_binding(*optimizer.source, given) : std::nullopt;
  const bool is_written_out =
      binding && binding->source == optimizer.source && !edits::operands(binding->value).empty();
  return is_written_out ? binding->value : given;
}

// What a statement makes, or tells to require a gradient.
std::string name_made_by(const Stmt* statement) {
  const Expr* target = assigned_by(statement);
  if (edits::last_name(target) == "requires_grad") target = edits::receiver(target);
  if (is_call_of(bare_call(statement), "requires_grad_")) target = edits::receiver(bare_call(statement));
  return edits::dotted_name(target);
}

// The optimizer has other parameters that the same statement made.
bool holds_part_of(const CureSite& site, const Code& optimizer, const Code& made) {
  std::set<FrameId> frames;
  for (const OptimizerStep& step : site.trace.optimizer_steps) {
    if (site.code(step.created).statement != optimizer.statement) continue;
    for (const HeldVariable& held : step.variables) frames.insert(site.trace.variables[held.variable].frame);
    break;
  }
  return std::ranges::any_of(
      frames, [&](FrameId frame) { return code_beside(site, frame, optimizer).statement == made.statement; });
}

// A tensor, or all the parameters of a module.
struct Lacking {
  std::string name;  // empty if the optimizer is not to get it
  bool is_tensor = false;

  std::string as_list() const { return is_tensor ? fmt::format("[{}]", name) : name + ".parameters()"; }
  std::string as_items() const { return is_tensor ? name : "*" + as_list(); }
};

Lacking find_lacking(const CureSite& site, const Variable& variable, const Code& optimizer,
                     const Expr* given) {
  const edits::Source& source = *optimizer.source;
  const Code made = code_beside(site, variable.frame, optimizer);
  const std::string name = name_made_by(made.statement);
  if (name.empty() || made.source != &source || !precedes(made.statement, source.statement_of(given)) ||
      looks_meant_to_stay(made, name) || touches(edits::uses_of(source, given).reads, name))
    return {};
  const std::vector<Code> stack = code_stack(site, variable.frame);
  const bool is_tensor = holds_call_of(stack.front().statement, "Parameter") || !variable.parameter;
  if (stack.front().statement == made.statement) return {name, is_tensor};
  if (!holds_part_of(site, optimizer, made)) return {name};
  // Layers are left out of a model's optimizer on purpose. A parameter that is in no layer is overlooked by
  // code that collects `weight` and `bias`.
  const std::string attribute = name_made_by(stack.front().statement);
  if (!is_tensor || !attribute.starts_with("self.") || stack[1].statement != made.statement) return {};
  return {name + attribute.substr(attribute.find('.')), true};
}

Fix add_to_optimizer(const CureSite& site, const Variable& variable, const Code& optimizer, bool holds_none) {
  const Expr* given = parameters_given(optimizer);
  const Lacking lacking = given != nullptr ? find_lacking(site, variable, optimizer, given) : Lacking();
  if (lacking.name.empty()) return {};
  Rewrite rewrite(*optimizer.source);
  if (holds_none) {
    return changing_updates(fmt::format("give the optimizer `{}` instead", lacking.as_list()),
                            "it trains these, in place of those that the loss does not use",
                            rewrite.replace(given, lacking.as_list()));
  }
  const std::string group = fmt::format(R"({{"params": {}}})", lacking.as_list());
  const auto* list = as<syntax::Display>(given);
  const Expr* name = assigned_by(optimizer.statement);
  if (const Stmt* added =
          find_call(statements_after(*optimizer.source, optimizer.statement), name, "add_param_group")) {
    rewrite.insert_after(added, fmt::format("$0.add_param_group({})", group), {name});
  } else if (list == nullptr || list->items.empty()) {
    rewrite.replace(given, fmt::format("[*$0, {}]", lacking.as_items()), {given});
  } else {
    rewrite.append_item(given,
                        as<syntax::DictDisplay>(list->items.front()) != nullptr ? group : lacking.as_items());
  }
  return changing_updates(
      fmt::format("give the optimizer `{}` too", lacking.is_tensor ? lacking.name : lacking.as_list()),
      now_trained, rewrite);
}

// Of the last among the finding's variables.
FrameId latest_creation(const CureSite& site) {
  VariableId latest{0};
  for (const ValueId source : site.finding.source_values)
    latest = std::max(latest, site.trace.values[source].variable);
  return site.trace.variables[latest].frame;
}

}  // namespace

std::vector<Fix> give_to_optimizer(const CureSite& site, VariableId variable, FrameId frame,
                                   bool holds_none) {
  std::vector<Fix> fixes = make_optimizer_last(site, frame);
  const Variable& lacking = site.trace.variables[variable];
  // `self.scale = nn.Parameter(x) * 0.1` is a plain tensor, which its module does not list.
  const Code creation = site.code(lacking.frame);
  if (as<syntax::Binary>(value_of(creation.statement)) != nullptr)
    std::ranges::move(make_leaf_last(creation), std::back_inserter(fixes));
  bool is_innermost = true;
  for (const Code& made : code_stack(site, lacking.frame))
    fixes.push_back(register_collection(
        made, std::exchange(is_innermost, false) && holds_call_of(made.statement, "Parameter")));
  if (const Code optimizer = site.code(frame); optimizer.expression != nullptr)
    fixes.push_back(add_to_optimizer(site, lacking, optimizer, holds_none));
  return fixes;
}

std::vector<Fix> make_optimizer_last(const CureSite& site, FrameId frame) {
  const Siblings both = running_siblings(site, frame, latest_creation(site));
  if (both.source == nullptr || !precedes(both.one, both.other)) return {};
  const edits::Source& source = *both.source;
  // What is made from the optimizer, as a scheduler is, goes with it.
  Statements moved{both.one};
  for (const Stmt* later : statements_after(source, both.one)) {
    const bool uses_it = overlap(uses_of(source, later).reads, uses_of(source, moved).binds);
    if (later == both.other && uses_it) return {};
    if (later == both.other) break;
    if (uses_it) moved.push_back(later);
  }
  if (std::ranges::any_of(moved, is_loop)) return {};
  Rewrite rewrite(source);
  rewrite.move_after(both.other, moved);
  return {
      changing_updates("make the optimizer after the parameters that it is to train", now_trained, rewrite)};
}

}  // namespace whygrad::analysis::cures
