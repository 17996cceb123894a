#include <algorithm>

#include "engine/analysis/cures/statements.hpp"
#include "engine/analysis/rules/modified_in_place/cures.hpp"

namespace whygrad::analysis::cures {
namespace {

// Of those that end in `_`, these have no form without it that does the same.
constexpr std::string_view only_in_place[] = {
    "copy_",      "zero_",        "fill_",          "fill_diagonal_", "normal_", "uniform_", "random_",
    "bernoulli_", "exponential_", "requires_grad_", "index_put_",     "set_",    "resize_",  "detach_"};

bool has_out_of_place_form(const Expr* call) {
  const std::string_view name = edits::last_name(call);
  return as<syntax::Call>(call) != nullptr && name.ends_with('_') && !name.ends_with("__") &&
         !contains(only_in_place, name);
}

void drop_underscore(Rewrite& rewrite, const edits::Source& source, const Expr* call) {
  const std::string_view name = edits::last_name(call);
  const std::size_t end = source.text().end(as<syntax::Call>(call)->callee->extent);
  rewrite.replace_text(source.text().span(end - name.size(), end), name.substr(0, name.size() - 1));
}

// `x.mul_(2).add_(1)` and `torch.relu_(x)`
Fix call_out_of_place(const Code& code) {
  const edits::Source& source = *code.source;
  if (!has_out_of_place_form(code.expression) || edits::receiver(code.expression) == nullptr) return {};
  const Expr* outermost = code.expression;
  while (source.parent(outermost) != nullptr &&
         has_out_of_place_form(source.parent(source.parent(outermost))) &&
         edits::receiver(source.parent(source.parent(outermost))) == outermost)
    outermost = source.parent(source.parent(outermost));
  Rewrite rewrite(source);
  const Expr* written = outermost;
  while (has_out_of_place_form(written)) {
    drop_underscore(rewrite, source, written);
    written = edits::qualified_name(source, written).starts_with("torch.")
                  ? edits::argument(written, 0, "input")
                  : edits::receiver(written);
  }
  if (bare_call(code.statement) == outermost) {
    if (edits::dotted_name(written).empty()) return {};
    const std::size_t begin = source.text().begin(code.statement->extent);
    rewrite.replace_text(source.text().span(begin, begin), edits::dotted_name(written) + " = ");
  }
  const std::string_view name = edits::last_name(code.expression);
  return restoring(fmt::format("call `{}`, which makes a new tensor", name.substr(0, name.size() - 1)),
                   rewrite);
}

Fix assign_out_of_place(const Code& code) {
  const auto* augmented = as<syntax::AugmentedAssign>(code.statement);
  if (augmented == nullptr || edits::dotted_name(augmented->target).empty()) return {};
  const char* symbol = syntax::spelling(augmented->op);
  Rewrite rewrite(*code.source);
  rewrite.replace(code.statement, fmt::format("$0 = $0 {} $1", symbol),
                  {augmented->target, augmented->value});
  return restoring(fmt::format("make a new tensor instead of `{}=`", symbol), rewrite);
}

// Of the function that is called, or of the layer where it is constructed.
Fix remove_inplace_flag(const CureSite& site, const Code& code, const Node& writer) {
  Code call = code;
  if (edits::keyword_argument(code.expression, "inplace") == nullptr && writer.scope != ScopeId::none &&
      site.trace.scopes[writer.scope].kind == ScopeKind::layer &&
      site.trace.scopes[writer.scope].frame == writer.frame)
    call = site.code(site.trace.scopes[writer.scope].declared);
  const auto* node = as<syntax::Call>(call.expression);
  if (node == nullptr) return {};
  const auto* keyword = edits::keyword_argument(call.expression, "inplace");
  const bool is_frameworks = edits::qualified_name(*call.source, call.expression).starts_with("torch.nn.");
  const Expr* flag = keyword != nullptr                          ? keyword->value
                     : is_frameworks && !node->arguments.empty() ? node->arguments.back()
                                                                 : nullptr;
  if (!is_literal(flag, true)) return {};
  Rewrite rewrite(*call.source);
  // Another class may have `True` as its default.
  is_frameworks ? rewrite.remove_item(call.expression, flag) : rewrite.replace(flag, "False");
  if (bare_call(call.statement) == call.expression) {
    const std::string name = edits::dotted_name(edits::argument(call.expression, 0, "input"));
    const std::size_t begin = call.source->text().begin(call.statement->extent);
    if (name.empty()) return {};
    rewrite.replace_text(call.source->text().span(begin, begin), name + " = ");
  }
  return restoring("remove `inplace=True`", rewrite);
}

// `x`, of `x[i][:, 0] = y` and `x[i].zero_()`.
const Expr* tensor_written_by(const Code& code) {
  const Expr* written =
      assigned_by(code.statement) != nullptr && as<syntax::Subscript>(assigned_by(code.statement)) != nullptr
          ? assigned_by(code.statement)
      : bare_call(code.statement) != nullptr ? edits::receiver(bare_call(code.statement))
                                             : nullptr;
  while (const auto* element = as<syntax::Subscript>(written)) written = element->object;
  const bool is_tensor =
      !edits::dotted_name(written).empty() && edits::qualified_name(*code.source, written).empty();
  return is_tensor ? written : nullptr;
}

Fix clone_before_writing(const Code& code) {
  const Expr* written = tensor_written_by(code);
  if (written == nullptr) return {};
  const edits::Source& source = *code.source;
  // A function that returns nothing writes for its caller, who would not see the copy.
  const auto binding = edits::sure_binding(source, written);
  const auto returns = [](const Stmt* statement) { return as<syntax::Return>(statement) != nullptr; };
  const auto differentiates = [](const Expr* call) { return is_call_of(call, "backward grad"); };
  if (binding && binding->parameter != nullptr &&
      std::ranges::none_of(with_blocks(binding->statement), returns) &&
      !any_expression({binding->statement}, differentiates))
    return {};
  // One copy serves a loop that only fills it in.
  const Stmt* anchor = code.statement;
  const Stmt* loop = loop_around(source, anchor);
  const auto is_it = [&](const Expr* each) { return source.text(each) == source.text(written); };
  if (loop != nullptr && find_expressions({loop}, is_it).size() == 1) anchor = loop;
  return restoring(fmt::format("write into a copy of `{}`", source.text(written)),
                   Rewrite(source).insert_before(anchor, "$0 = $0.clone()", {written}));
}

// `h[t] = cell(h[t - 1])`: what is read from a buffer is a view of it.
Fix clone_what_is_read(const CureSite& site, const Code& writer, const Node& saver) {
  const Expr* buffer = tensor_written_by(writer);
  const Code reader = buffer != nullptr ? code_beside(site, saver.frame, writer) : Code();
  if (reader.source == nullptr) return {};
  const edits::Source& source = *reader.source;
  const Stmt* loop = loop_around(source, writer.statement);
  if (reader.statement != writer.statement && (loop == nullptr || !source.encloses(loop, reader.statement)))
    return {};
  const auto is_view = [&](const Expr* each) {
    const auto* element = as<syntax::Subscript>(each);
    return element != nullptr && source.text(element->object) == source.text(buffer) &&
           !edits::is_target(source, each);
  };
  Rewrite rewrite(source);
  for (const Expr* view : find_expressions({reader.statement}, is_view))
    rewrite.replace(view, "$0.clone()", {view});
  return restoring(fmt::format("copy what is read from `{}`", source.text(buffer)), rewrite);
}

// The op keeps a tensor of its own, and every name and view sees the write as before.
Fix clone_at_saver(const CureSite& site, const Overwrite& overwrite) {
  const Trace& trace = site.trace;
  const Code code = site.code(overwrite.saver);
  if (code.expression == nullptr) return {};
  ValueId saved = overwrite.tensor;
  while (trace.values[saved].producer > overwrite.saver && !trace.producer(saved).inputs.empty())
    saved = trace.producer(saved).inputs[0].from;
  const Expr* copied = nullptr;
  if (trace.values[saved].producer == overwrite.saver) {
    if (trace.nodes[overwrite.saver].outputs.size() == 1) copied = code.expression;
  } else {
    const std::vector<const Expr*> parts = edits::expressions_in(code.expression);
    const auto named = std::ranges::find_if(
        parts, [&](const Expr* part) { return is_bound_to(trace, saved, edits::dotted_name(part)); });
    if (named != parts.end()) copied = *named;
  }
  return restoring(fmt::format("give {} a copy of its own", quoted_op(trace, trace.nodes[overwrite.saver])),
                   Rewrite(*code.source).replace(copied, "$0.clone()", {copied}));
}

// The Trace has that as a write to the view's base, and then the view anew. A new tensor would leave the base
// as it was.
bool writes_through_a_view(const AnalysisContext& context, const Node& writer) {
  return !writer.outputs.empty() &&
         std::ranges::any_of(context.index.uses(writer.outputs[0]), [&](const Use& use) {
           const Node& next = context.trace.nodes[use.node];
           return next.frame == writer.frame && context.index.op(next).has(Property::aliases);
         });
}

}  // namespace

std::vector<Fix> write_elsewhere(const CureSite& site, const AnalysisContext& context,
                                 const Overwrite& overwrite) {
  const Node& writer = site.trace.nodes[overwrite.node];
  const Code code = site.code();
  if (code.source == nullptr) return {};
  const Fix own_copy = clone_at_saver(site, overwrite);
  if (as<syntax::Subscript>(assigned_by(code.statement)) != nullptr)
    return {clone_what_is_read(site, code, site.trace.nodes[overwrite.saver]), clone_before_writing(code),
            own_copy};
  for (const Fix& fix : {assign_out_of_place(code), call_out_of_place(code),
                         remove_inplace_flag(site, code, writer), clone_before_writing(code)}) {
    if (!fix.edits.empty())
      return writes_through_a_view(context, writer) ? std::vector{own_copy, fix} : std::vector{fix, own_copy};
  }
  return {own_copy};
}

}  // namespace whygrad::analysis::cures
