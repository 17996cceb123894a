#include "engine/analysis/cures/statements.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "engine/analysis/wording.hpp"
#include "engine/edits/revision.hpp"

namespace whygrad::analysis::cures {

std::vector<Code> code_stack(const CureSite& site, FrameId frame) {
  std::vector<Code> stack;
  for (; frame != FrameId::none; frame = site.trace.frames()[frame].caller) {
    if (const Code code = site.code(frame); code.source != nullptr) stack.push_back(code);
  }
  return stack;
}

Code code_beside(const CureSite& site, FrameId frame, const Code& beside) {
  Code found;
  // The outermost, since a lambda or a comprehension may have a frame of its own.
  for (const Code& code : code_stack(site, frame)) {
    const bool is_beside = code.source == beside.source && code.source->function_of(code.statement) ==
                                                               code.source->function_of(beside.statement);
    if (is_beside && (found.source == nullptr || found.statement != code.statement)) found = code;
  }
  return found;
}

Siblings running_siblings(const CureSite& site, FrameId one, FrameId other) {
  for (const Code& second : code_stack(site, other)) {
    const Code first = code_beside(site, one, second);
    if (first.source == nullptr) continue;
    const edits::Source& source = *first.source;
    for (const Stmt* a : enclosing_in_function(source, first.statement)) {
      for (const Stmt* b : enclosing_in_function(source, second.statement)) {
        if (&source.block_of(a) == &source.block_of(b)) return {&source, a, b};
      }
    }
  }
  return {};
}

Statements running_among(const CureSite& site, const edits::Source& source, const Statements& candidates,
                         const std::vector<FrameId>& frames) {
  std::set<const Stmt*> running;
  IdSet<FrameId> seen;
  for (FrameId frame : frames) {
    for (; frame != FrameId::none && seen.insert(frame); frame = site.trace.frames()[frame].caller) {
      const Code code = site.code(frame);
      if (code.source != &source) continue;
      for (const Stmt* around : enclosing_in_function(source, code.statement)) running.insert(around);
    }
  }
  Statements found = candidates;
  std::erase_if(found, [&](const Stmt* statement) { return !running.contains(statement); });
  return found;
}

std::vector<FrameId> frames_of(const Trace& trace, const std::vector<NodeId>& nodes) {
  std::vector<FrameId> frames;
  frames.reserve(nodes.size());
  for (const NodeId node : nodes) frames.push_back(trace.nodes[node].frame);
  return frames;
}

Statements immovable_among(const CureSite& site, const edits::Source& source, const Statements& candidates,
                           TapeId tape) {
  const Trace& trace = site.trace;
  std::vector<FrameId> frames;
  for (const Variable& variable : trace.variables) frames.push_back(variable.frame);
  for (const OptimizerStep& step : trace.optimizer_steps) frames.push_back(step.frame);
  for (const Query& query : trace.queries) {
    if (query.tape == tape) frames.push_back(query.frame);
  }
  return running_among(site, source, candidates, frames);
}

std::string results_of(const edits::Source& source, const Statements& statements) {
  std::vector<std::string> names;
  for (const Stmt* statement : statements) {
    for (const Stmt* part : with_blocks(statement)) {
      const Expr* target = assigned_by(part);
      if (target != nullptr && !contains(names, source.text(target))) names.emplace_back(source.text(target));
    }
  }
  return names.empty() ? "this computation" : listing(names);
}

bool is_bound_to(const Trace& trace, ValueId value, std::string_view name) {
  const auto names_it = [&](const Binding& binding) {
    return binding.value == value && trace.text(binding.name) == name;
  };
  return !name.empty() &&
         (trace.text(trace.values[value].name) == name || std::ranges::any_of(trace.bindings, names_it));
}

void add_edits(Fix& fix, const Rewrite& rewrite) {
  const std::vector<edits::Edit> more = rewrite.edits();
  if (more.empty() || fix.edits.empty()) return fix.edits.clear();
  fix.edits = edits::combined(fix.edits, more).value_or(std::vector<edits::Edit>());
}

}  // namespace whygrad::analysis::cures
