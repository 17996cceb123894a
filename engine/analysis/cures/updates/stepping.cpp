// Adds or moves a step or a backward pass.
#include <algorithm>

#include <fmt/core.h>

#include "engine/analysis/cures/updates/training_loop.hpp"

namespace whygrad::analysis::cures {
namespace {

constexpr const char* now_trains = "the optimizer's parameters are now trained";

// Empty unless the loop can see the name that the optimizer was given.
std::string name_in_loop(const Code& made, const Code& pass) {
  const std::string name = edits::dotted_name(assigned_by(made.statement));
  const bool is_known = !name.empty() && made.source == pass.source &&
                        !edits::bindings_before(*pass.source, pass.statement, name).empty();
  return is_known ? name : "";
}

}  // namespace

std::vector<Fix> step_after_pass(const CureSite& site, FrameId frame, FrameId pass) {
  const StepCall step = step_call(site, frame);
  const Siblings both = running_siblings(site, frame, pass);
  if (step.optimizer == nullptr || both.one != step.code.statement || !precedes(both.one, both.other))
    return {};
  return {changing_updates("call `backward()` before the step", now_trains,
                           Rewrite(*both.source).move_after(both.other, both.one, end_of(step)))};
}

std::vector<Fix> add_step(const CureSite& site, FrameId optimizer, FrameId frame) {
  const Code pass = site.code(frame);
  if (pass.source == nullptr) return {};
  const edits::Source& source = *pass.source;
  const std::string name = name_in_loop(site.code(optimizer), pass);
  if (name.empty()) return {};
  if (const Stmt* uncalled = find_uncalled(statements_beside(*pass.source, pass.statement), name, "step"))
    return {complete_call(source, uncalled, now_trains)};
  // A step that could be reached is under a condition that only the author can mend.
  const auto is_its_step = [&](const Expr* call) {
    return is_call_of(call, "step") && (edits::dotted_name(edits::receiver(call)) == name ||
                                        edits::dotted_name(edits::argument(call, 0)) == name);
  };
  for (const Expr* written : find_expressions(top_level(source), is_its_step)) {
    const Stmt* function = source.function_of(source.statement_of(written));
    if (function == source.function_of(pass.statement) ||
        !edits::calls_of(source, {&source, function}).empty())
      return {};
  }

  // It goes beside the other optimizers' steps, and else after what clips the gradients.
  const Stmt* anchor = pass.statement;
  std::string call = name + ".step()";
  for (const OptimizerStep& other : site.trace.optimizer_steps) {
    const StepCall step = step_call(site, other.frame);
    if (step.code.source != &source || !precedes(pass.statement, step.code.statement) ||
        source.function_of(step.code.statement) != source.function_of(pass.statement))
      continue;
    anchor = step.code.statement;
    if (step.scaler != nullptr) call = fmt::format("{}.step({})", source.text(step.scaler), name);
    break;
  }
  for (const Stmt* later : anchor == pass.statement ? statements_after(source, anchor) : Statements()) {
    if (is_clipping(later)) anchor = later;
  }
  return {changing_updates(fmt::format("call `{}`", call), now_trains,
                           Rewrite(source).insert_after(anchor, call))};
}

std::vector<Fix> add_pass(const CureSite& site, FrameId frame) {
  const StepCall step = step_call(site, frame);
  if (step.optimizer == nullptr) return {};
  const edits::Source& source = *step.code.source;
  const Statements earlier = statements_before(source, step.code.statement);
  if (const Stmt* uncalled = find_uncalled(earlier, "", "backward"))
    return {complete_call(source, uncalled, now_trains)};
  // No query tells which value is the loss, so only its name can.
  const bool has_loss = std::ranges::any_of(
      earlier, [&](const Stmt* statement) { return uses_of(source, statement).binds.contains("loss"); });
  if (!has_loss || step.scaler != nullptr) return {};
  return {changing_updates("call `loss.backward()` before the step", now_trains,
                           Rewrite(source).insert_before(step.code.statement, "loss.backward()"))};
}

}  // namespace whygrad::analysis::cures
