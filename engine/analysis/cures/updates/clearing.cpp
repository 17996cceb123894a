// Adds or moves the clearing of gradients.
#include <algorithm>

#include <fmt/core.h>

#include "engine/analysis/cures/updates/training_loop.hpp"

namespace whygrad::analysis::cures {
namespace {

constexpr const char* uses_own_gradient = "each step uses only the gradients since the last one";
constexpr const char* uses_every_pass = "each step uses all the backward passes since the last one";

// The first of the passes that lead to this step, if they are in its block.
const Stmt* first_pass_before(const edits::Source& source, const Stmt* step) {
  const Statements earlier = statements_before(source, step);
  const Stmt* first = nullptr;
  for (auto statement = earlier.rbegin(); statement != earlier.rend(); ++statement) {
    if (first != nullptr && holds_call_of(*statement, "step")) break;
    if (holds_call_of(*statement, "backward")) first = *statement;
  }
  return first;
}

// The `zero_grad()` that is in the wrong place: in the step's block, or just once before its loop.
const Stmt* misplaced_clearing(const StepCall& step) {
  const edits::Source& source = *step.code.source;
  const Block& block = source.block_of(step.code.statement);
  if (const Stmt* beside = find_call({block.begin(), block.end()}, step.optimizer, "zero_grad"))
    return beside;
  const Stmt* loop = loop_around(source, step.code.statement);
  const Statements before_loop = loop != nullptr ? statements_before(source, loop) : Statements();
  return before_loop.empty() ? nullptr : find_call({before_loop.back()}, step.optimizer, "zero_grad");
}

// The tensors whose `.grad` the statement reads, each once.
std::vector<const Expr*> gradient_owners(const Stmt* statement) {
  std::vector<const Expr*> owners;
  for (const Expr* expression : edits::expressions_in(statement)) {
    const auto* attribute = as<syntax::Attribute>(expression);
    if (attribute == nullptr || attribute->name != "grad" || !edits::is_safe_to_repeat(attribute->object))
      continue;
    const auto is_same = [&](const Expr* known) {
      return edits::dotted_name(known) == edits::dotted_name(attribute->object);
    };
    if (std::ranges::none_of(owners, is_same)) owners.push_back(attribute->object);
  }
  return owners;
}

// The statement of the pass in the block of `other`, or else just around that block.
const Stmt* pass_beside(const CureSite& site, FrameId pass, const Code& other) {
  const Code code = code_beside(site, pass, other);
  if (code.source == nullptr) return nullptr;
  for (const Stmt* statement : enclosing(*code.source, code.statement)) {
    if (&code.source->block_of(statement) == &code.source->block_of(other.statement)) return statement;
  }
  return code.statement;
}

// Where the loop clears somewhere else too, this clearing can simply go.
void propose_removal(std::vector<Fix>& fixes, const Code& clearing) {
  const Stmt* loop = loop_around(*clearing.source, clearing.statement);
  Statements others =
      loop != nullptr ? with_blocks(loop) : statements_beside(*clearing.source, clearing.statement);
  std::erase(others, clearing.statement);
  if (find_call(others, edits::receiver(clearing.expression), "zero_grad") == nullptr) return;
  fixes.push_back(
      changing_updates(fmt::format("remove this second `{}`", clearing.source->text(clearing.expression)),
                       uses_every_pass, Rewrite(*clearing.source).remove(clearing.statement)));
}

}  // namespace

std::vector<Fix> clear_for_each_step(const CureSite& site, FrameId frame) {
  const StepCall step = step_call(site, frame);
  if (step.optimizer == nullptr) return {};
  const edits::Source& source = *step.code.source;
  const std::string_view optimizer = source.text(step.optimizer);
  if (const Stmt* uncalled =
          find_uncalled(statements_beside(*step.code.source, step.code.statement), optimizer, "zero_grad"))
    return {complete_call(source, uncalled, uses_own_gradient)};

  const Stmt* pass = first_pass_before(source, step.code.statement);
  const Stmt* misplaced = misplaced_clearing(step);
  const auto title = [&](std::string_view place) {
    return fmt::format("{} `{}.zero_grad()` {}", misplaced != nullptr ? "move" : "call", optimizer, place);
  };
  if (pass != nullptr) {
    Rewrite rewrite(source);
    if (misplaced != nullptr)
      rewrite.move_before(pass, misplaced, misplaced);
    else
      rewrite.insert_before(pass, "$0.zero_grad()", {step.optimizer});
    return {changing_updates(title("before `backward()`"), uses_own_gradient, rewrite)};
  }
  // The passes lie elsewhere, as they do where several are accumulated.
  Rewrite rewrite(source);
  if (misplaced != nullptr)
    rewrite.move_after(end_of(step), misplaced, misplaced);
  else
    rewrite.insert_after(end_of(step), "$0.zero_grad()", {step.optimizer});
  return {changing_updates(title("after the step"), uses_own_gradient, rewrite)};
}

std::vector<Fix> clear_after_update(const CureSite& site, FrameId update) {
  const Code code = site.code(update);
  if (code.source == nullptr) return {};
  // The updates of one step stand together, and each may read any of the gradients.
  const Block& block = code.source->block_of(code.statement);
  const Stmt* last_read = nullptr;
  for (const Stmt* statement : block) {
    if (!gradient_owners(statement).empty()) last_read = statement;
  }
  const std::vector<const Expr*> owners = gradient_owners(code.statement);
  if (owners.size() != 1) return {};
  return {changing_updates(fmt::format("clear `{}.grad` after the update", code.source->text(owners.front())),
                           uses_own_gradient,
                           Rewrite(*code.source).insert_after(last_read, "$0.grad = None", owners))};
}

std::vector<Fix> clear_before_pass(const CureSite& site, FrameId pass, FrameId read) {
  const Code code = site.code(read);
  const std::vector<const Expr*> owners = gradient_owners(code.statement);
  if (owners.size() != 1) return {};
  return {changing_updates(
      fmt::format("clear `{}.grad` before this `backward()`", code.source->text(owners.front())),
      "`.grad` holds the gradient of the last pass alone",
      Rewrite(*code.source).insert_before(pass_beside(site, pass, code), "$0.grad = None", owners))};
}

std::vector<Fix> move_clearing_before_pass(const CureSite& site, FrameId frame, FrameId pass) {
  std::vector<Fix> fixes;
  const Code clearing = method_call(site, frame, "zero_grad");
  if (clearing.source == nullptr) return fixes;
  propose_removal(fixes, clearing);
  const edits::Source& source = *clearing.source;
  const Stmt* beside = pass_beside(site, pass, clearing);
  const std::string_view call = source.text(clearing.expression);
  if (beside != nullptr && &source.block_of(beside) == &source.block_of(clearing.statement)) {
    fixes.push_back(
        changing_updates(fmt::format("move `{}` before `backward()`", call), uses_every_pass,
                         Rewrite(source).move_before(beside, clearing.statement, clearing.statement)));
  }
  return fixes;
}

std::vector<Fix> move_clearing_after_step(const CureSite& site, FrameId frame, FrameId step_frame) {
  std::vector<Fix> fixes;
  const Code clearing = method_call(site, frame, "zero_grad");
  const StepCall step = step_call(site, step_frame);
  if (clearing.source == nullptr) return fixes;
  propose_removal(fixes, clearing);
  const edits::Source& source = *clearing.source;
  if (step.code.source != &source ||
      source.function_of(step.code.statement) != source.function_of(clearing.statement))
    return fixes;
  fixes.push_back(changing_updates(
      fmt::format("move `{}` after the step", source.text(clearing.expression)), uses_every_pass,
      Rewrite(source).move_after(end_of(step), clearing.statement, clearing.statement)));
  return fixes;
}

}  // namespace whygrad::analysis::cures
