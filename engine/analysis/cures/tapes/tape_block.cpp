#include "engine/analysis/cures/tapes/tape_block.hpp"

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
    return is_call_of(constructor, {"GradientTape"})
               ? std::optional<TapeBlock>(
                     {&source, first_manager(source, with), body_of_with(with), constructor, name})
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

const Stmt* first_manager(const edits::Source& source, const Stmt* with) {
  while (source.parent(with) != nullptr && source.parent(with)->span == with->span)
    with = source.parent(with);
  return with;
}

Statements body_of_with(const Stmt* with) {
  const Block* body = &as<syntax::With>(with)->body;
  while (body->front()->span == with->span) body = &as<syntax::With>(body->front())->body;
  return {body->begin(), body->end()};
}

}  // namespace whygrad::analysis::cures
