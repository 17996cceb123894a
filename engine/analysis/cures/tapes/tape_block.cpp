#include "engine/analysis/cures/tapes/tape_block.hpp"

#include <algorithm>

#include "engine/analysis/flow/tracking.hpp"

namespace whygrad::analysis::cures {

std::optional<TapeBlock> tape_block(const CureSite& site, TapeId tape) {
  // A tape that is reset goes on as the next tape of the Trace.
  while (tape != TapeId::none && row(tape) > 0 && reset_that_began(site.trace, tape) != nullptr)
    tape = static_cast<TapeId>(row(tape) - 1);
  const Code made = tape == TapeId::none ? Code() : site.code(site.trace.tapes[tape].frame);
  if (made.source == nullptr) return std::nullopt;
  const edits::Source& source = *made.source;
  const auto block = [&](const Stmt* with, const Expr* constructor, const Expr* name) {
    return is_call_of(constructor, "GradientTape")
               ? std::optional<TapeBlock>(
                     {&source, first_manager(source, with), body_of(with), constructor, name})
               : std::nullopt;
  };
  const auto* with = as<syntax::With>(made.statement);
  if (with != nullptr && as<syntax::Call>(with->manager) != nullptr)
    return block(made.statement, with->manager, with->target);

  // `tape = tf.GradientTape()`, and later `with tape:`
  const Expr* name = with != nullptr ? with->manager : assigned_by(made.statement);
  if (name == nullptr) return std::nullopt;
  Statements entries;
  std::vector<const Expr*> constructors;
  for (const Stmt* statement : source.statements()) {
    const auto* entry = as<syntax::With>(statement);
    const auto* assign = as<syntax::Assign>(statement);
    if (entry != nullptr && source.text(entry->manager) == source.text(name)) entries.push_back(statement);
    if (assign != nullptr && source.text(assign->targets.front()) == source.text(name))
      constructors.push_back(assign->value);
  }
  if (entries.size() != 1 || constructors.size() != 1) return std::nullopt;
  return block(entries.front(), constructors.front(), name);
}

bool always_pauses(const Expr* manager) {
  if (is_call_of(manager, "set_grad_enabled")) return is_literal(edits::argument(manager, 0, "mode"), false);
  const Expr* mode = edits::argument(manager, 0, "mode");
  const std::string_view name = edits::last_name(manager);
  return (name == "no_grad" || name == "inference_mode" || name == "stop_recording") &&
         (mode == nullptr || is_literal(mode, true));
}

bool is_paused(const edits::Source& source, const Stmt* statement) {
  return std::ranges::any_of(enclosing(source, statement), [](const Stmt* around) {
    const auto* function = edits::defined_by<syntax::Function>(around);
    return (as<syntax::With>(around) != nullptr && always_pauses(as<syntax::With>(around)->manager)) ||
           (function != nullptr && std::ranges::any_of(function->decorators, always_pauses));
  });
}

}  // namespace whygrad::analysis::cures
