#pragma once

#include "engine/analysis/cures/statements.hpp"
#include "engine/analysis/cures/updates/cures.hpp"

// Finds the calls of a hand-written training loop. A loop that a library runs has none, and gets no edit.
namespace whygrad::analysis::cures {

// `optimizer.step()` or `scaler.step(optimizer)`.
struct StepCall {
  Code code;  // all null if the frame is neither
  const Expr* optimizer = nullptr;
  const Expr* scaler = nullptr;
};

StepCall step_call(const CureSite& site, FrameId frame);
// The step's statement, or the `scaler.update()` that follows it.
const Stmt* end_of(const StepCall& step);

// The statement at a frame, if it is nothing but a call of this method.
Code method_call(const CureSite& site, FrameId frame, std::string_view method);

// The first statement that is nothing but `object.method(...)`, or `object.method` with the call forgotten.
const Stmt* find_call(const Statements& statements, const Expr* object, std::string_view method);
const Stmt* find_uncalled(const Statements& statements, std::string_view object, std::string_view method);

inline bool is_clipping(const Stmt* statement) {
  return is_call_of(bare_call(statement), "clip_grad_norm_ clip_grad_value_");
}
// Whether it, or anything in its blocks, calls a method of this name.
bool holds_call_of(const Stmt* statement, std::string_view method);

// Puts the brackets after `object.method`.
Fix complete_call(const edits::Source& source, const Stmt* uncalled, std::string change);

}  // namespace whygrad::analysis::cures
