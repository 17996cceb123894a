// Puts a loss scaler's calls where they belong.
#include <fmt/core.h>

#include "engine/analysis/cures/updates/training_loop.hpp"

namespace whygrad::analysis::cures {
namespace {

constexpr const char* true_size = "the step gets the gradients at their true size";

const Stmt* unscaling_among(const Statements& statements, const StepCall& step) {
  for (const Stmt* statement : statements) {
    if (find_call({statement}, step.scaler, "unscale_") != nullptr &&
        edits::dotted_name(edits::argument(bare_call(statement), 0, "optimizer")) ==
            edits::dotted_name(step.optimizer))
      return statement;
  }
  return nullptr;
}

}  // namespace

std::vector<Fix> unscale_before_clipping(const CureSite& site, FrameId clipping, FrameId frame) {
  const StepCall step = step_call(site, frame);
  const Siblings both = running_siblings(site, clipping, frame);
  if (step.scaler == nullptr || both.source != step.code.source || both.one == both.other ||
      both.source->function_of(both.one) != both.source->function_of(step.code.statement))
    return {};
  const edits::Source& source = *both.source;
  const std::string change = "the limit applies to the gradients at their true size";
  if (const Stmt* late = unscaling_among(statements_after(source, both.one), step))
    return {changing_updates("unscale before clipping", change,
                             Rewrite(source).move_before(both.one, late, late))};
  const Operands names{step.scaler, step.optimizer};
  const std::string call =
      fmt::format("{}.unscale_({})", source.text(step.scaler), source.text(step.optimizer));
  if (both.other == step.code.statement)
    return {changing_updates(fmt::format("call `{}` before clipping", call), change,
                             Rewrite(source).insert_before(both.one, "$0.unscale_($1)", names))};
  // Each micro-batch clips, and a scaler may unscale only once for each step.
  return {changing_updates(fmt::format("clip once for each step, after `{}`", call), change,
                           Rewrite(source)
                               .insert_before(step.code.statement, "$0.unscale_($1)", names)
                               .move_before(step.code.statement, both.one, both.one))};
}

std::vector<Fix> unscale_after_last_pass(const CureSite& site, FrameId unscaling, FrameId frame) {
  const StepCall step = step_call(site, frame);
  const Code early = method_call(site, unscaling, "unscale_");
  if (step.scaler == nullptr || early.source != step.code.source) return {};
  const Stmt* last = early.statement;
  for (const Stmt* next : statements_after(*early.source, early.statement)) {
    if (!is_clipping(next)) break;
    last = next;
  }
  return {changing_updates("unscale right before the step", true_size,
                           Rewrite(*early.source).move_before(step.code.statement, early.statement, last))};
}

std::vector<Fix> scale_the_loss(const CureSite& site, FrameId frame, FrameId step_frame) {
  const StepCall step = step_call(site, step_frame);
  const Code pass = method_call(site, frame, "backward");
  if (step.scaler == nullptr || pass.source != step.code.source) return {};
  const Expr* loss = edits::receiver(pass.expression);
  return {changing_updates("scale the loss before `backward()`", true_size,
                           Rewrite(*pass.source).replace(loss, "$1.scale($0)", {loss, step.scaler}))};
}

std::vector<Fix> step_through_scaler(const CureSite& site, FrameId frame, FrameId step_frame) {
  const StepCall step = step_call(site, step_frame);
  const Code pass = method_call(site, frame, "backward");
  const Expr* scaled = edits::receiver(pass.expression);
  if (step.optimizer == nullptr || pass.source != step.code.source || !is_call_of(scaled, "scale")) return {};
  const Expr* scaler = edits::receiver(scaled);
  Rewrite rewrite(*pass.source);
  rewrite.replace(step.code.expression, "$1.step($0)", {step.optimizer, scaler});
  if (find_call(statements_after(*pass.source, step.code.statement), scaler, "update") == nullptr)
    rewrite.insert_after(step.code.statement, "$0.update()", {scaler});
  return {changing_updates("take the step through the scaler", true_size, rewrite)};
}

}  // namespace whygrad::analysis::cures
