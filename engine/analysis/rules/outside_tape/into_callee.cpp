// `train_step(model(x), y)`: the function that holds the tape is given `x`, and calls the model itself.
#include <algorithm>

#include <fmt/format.h>

#include "engine/analysis/rules/outside_tape/cures.hpp"

namespace whygrad::analysis::cures {
namespace {

// The one call of a function, and what it computes for one parameter.
struct Handover {
  const edits::Source& source;
  edits::Definition function;
  const Expr* call = nullptr;
  const Expr* argument = nullptr;
  const Expr* value = nullptr;  // the argument, or what its name was set to

  const std::vector<syntax::Parameter>& parameters() const {
    return edits::defined_by<syntax::Function>(function.statement)->parameters;
  }
};

// It has one value for the whole run, or the call passes it on under the same name.
bool is_known_inside(const Handover& handover, const Expr* name) {
  const edits::Source& source = handover.source;
  for (const syntax::Parameter& parameter : handover.parameters()) {
    if (parameter.name != source.text(name)) continue;
    const Expr* passed = &parameter == &handover.parameters().front() && parameter.name == "self"
                             ? edits::receiver(handover.call)
                             : edits::argument_for(handover.call, handover.function, &parameter);
    return edits::dotted_name(passed) == parameter.name;
  }
  const std::vector<edits::Binding> bindings = edits::bindings_of(source, name);
  return std::ranges::all_of(bindings, [&](const edits::Binding& binding) {
    const bool is_in_value = binding.target != nullptr && lies_within(binding.target, handover.value);
    return is_in_value || (binding.source->parent(binding.statement) == nullptr &&
                           binding.parameter == nullptr && !is_loop(binding.statement));
  });
}

Fix hand_over_inputs(const Handover& handover, const syntax::Parameter& parameter, const Stmt* anchor) {
  const edits::Source& source = handover.source;
  std::set<std::string> locals;
  for (const Stmt* part : with_blocks(handover.function.statement)) {
    for (const edits::Binding& binding : edits::bindings_in(source, part))
      locals.insert(edits::dotted_name(binding.target));
  }
  std::vector<std::string> inputs;
  for (const Expr* part : edits::expressions_in(handover.value)) {
    if (as<syntax::Name>(part) == nullptr) continue;
    const std::string name(source.text(part));
    if (locals.contains(name)) return {};
    if (is_known_inside(handover, part) || contains(inputs, name)) continue;
    if (std::ranges::count(handover.parameters(), name, &syntax::Parameter::name) > 0) return {};
    inputs.push_back(name);
  }
  const auto is_read_early = [&](const Expr* each) {
    return source.text(each) == parameter.name && precedes(source.statement_of(each), anchor);
  };
  if (any_expression({handover.function.statement}, is_read_early)) return {};

  Rewrite rewrite(source);
  const edits::Text& text = source.text();
  if (inputs.empty()) {
    const std::size_t end = text.end(parameter.span);
    const std::size_t next = text.whole().compare(end, 2, ", ") == 0 ? 2 : 0;
    const std::size_t before = next == 0 && handover.parameters().size() > 1 ? 2 : 0;
    rewrite.replace_text(text.span(text.begin(parameter.span) - before, end + next), "")
        .remove_item(handover.call, handover.argument);
  } else {
    const std::string names = fmt::format("{}", fmt::join(inputs, ", "));
    rewrite.replace_text(parameter.span, names).replace_text(handover.argument->extent, names);
  }
  if (handover.value != handover.argument) rewrite.remove(source.statement_of(handover.value));
  rewrite.insert_before(anchor, parameter.name + " = $0", {handover.value});
  return restoring(fmt::format("compute `{}` inside the tape, and not in the caller", parameter.name),
                   rewrite);
}

}  // namespace

std::vector<Fix> compute_in_callee(const CureSite& site, const std::vector<FrameId>& frames,
                                   const Code& anchor) {
  const edits::Source& source = *anchor.source;
  const edits::Definition function{&source, source.function_of(anchor.statement)};
  if (!function) return {};
  const std::vector<Place> calls = edits::calls_of(source, function);
  if (calls.size() != 1 || calls.front().source != &source) return {};
  Handover handover{source, function, calls.front().expression};
  const Code caller{&source, source.statement_of(handover.call)};
  for (const syntax::Parameter& parameter : handover.parameters()) {
    handover.argument = handover.value = edits::argument_for(handover.call, function, &parameter);
    if (!contains(as<syntax::Call>(handover.call)->arguments, handover.argument) ||
        parameter.annotation != nullptr || parameter.default_value != nullptr)
      continue;
    if (const auto binding = edits::sure_binding(source, handover.argument);
        binding && binding->source == &source) {
      if (assigned_by(binding->statement) != binding->target ||
          edits::reads_of(source, *binding).size() != 1 ||
          !edits::can_move_before(source, caller.statement, binding->statement, binding->statement))
        continue;
      handover.value = binding->value;
    }
    const auto is_in_value = [&](FrameId frame) {
      return lies_within(code_beside(site, frame, caller).expression, handover.value);
    };
    if (std::ranges::all_of(frames, is_in_value))
      return {hand_over_inputs(handover, parameter, anchor.statement)};
  }
  return {};
}

}  // namespace whygrad::analysis::cures
