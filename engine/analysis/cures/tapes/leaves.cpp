#include "engine/analysis/cures/tapes/leaves.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace whygrad::analysis::cures {
namespace {

const Expr* requires_grad_flag(const Expr* call) {
  const auto* keyword = edits::keyword_argument(call, "requires_grad");
  return keyword != nullptr && is_literal(keyword->value, true) ? keyword->value : nullptr;
}

bool makes_a_leaf(const Expr* expression) {
  return is_call_of(expression, "Parameter Variable requires_grad_") ||
         requires_grad_flag(expression) != nullptr;
}

// Its operands are what they were in every step, so it is the starting value and no part of the model.
bool only_prepares(const Expr* value, const Expr* leaf) {
  const auto* call = as<syntax::Call>(value);
  return value != leaf && as<syntax::Display>(value) == nullptr &&
         as<syntax::Comprehension>(value) == nullptr && as<syntax::DictDisplay>(value) == nullptr &&
         as<syntax::Conditional>(value) == nullptr &&
         (call == nullptr || lies_within(leaf, call->callee) || contains(call->arguments, leaf));
}

// The largest expression around the leaf that is still one tensor.
const Expr* prepared_from(const edits::Source& source, const Expr* leaf) {
  const Expr* whole = leaf;
  while (source.parent(whole) != nullptr && only_prepares(source.parent(whole), whole) &&
         !is_call_of(source.parent(whole), "append"))
    whole = source.parent(whole);
  return whole;
}

}  // namespace

const Expr* leaf_made_in(const Expr* expression) {
  std::vector<const Expr*> leaves = edits::expressions_in(expression);
  std::erase_if(leaves, [](const Expr* each) { return !makes_a_leaf(each); });
  const auto is_in_first = [&](const Expr* each) { return lies_within(each, leaves.front()); };
  return !leaves.empty() && std::ranges::all_of(leaves, is_in_first) ? leaves.front() : nullptr;
}

std::vector<Fix> make_leaf_last(const Code& code) {
  const auto* assign = as<syntax::Assign>(code.statement);
  const Expr* leaf = leaf_made_in(code.expression);
  if (leaf == nullptr && assign != nullptr) leaf = leaf_made_in(assign->value);
  if (leaf == nullptr) return {};
  const edits::Source& source = *code.source;
  const Expr* whole = prepared_from(source, leaf);
  if (whole == leaf) return {};

  Rewrite rewrite(source);
  if (is_call_of(leaf, "Parameter Variable")) {
    const Expr* data = edits::argument(leaf, 0);
    if (data == nullptr) return {};
    const edits::Text& text = source.text();
    // A list or a number has neither the methods nor the arithmetic of a tensor.
    if (as<syntax::Display>(data) != nullptr) {
      rewrite.replace(leaf, "$tensorflow.constant($0)", {data});
    } else {
      rewrite.replace(leaf, "$0", {data});
    }
    const std::string_view opening =
        text.at(text.span(text.begin(leaf->extent), text.begin(data->bracketed)));
    const std::string_view closing = text.at(text.span(text.end(data->bracketed), text.end(leaf->extent)));
    rewrite.replace(whole, as_pattern(opening) + "$0" + as_pattern(closing), {whole});
    return {restoring(fmt::format("make the `{}` last, from the finished value", edits::last_name(leaf)),
                      rewrite)};
  }

  const Expr* flag = requires_grad_flag(leaf);
  const Expr* device = is_call_of(whole, "to") && edits::receiver(whole) == leaf
                           ? edits::argument(whole, 0, "device")
                           : nullptr;
  if (flag != nullptr && device != nullptr && edits::operands(whole).size() == 2 &&
      edits::last_name(device) == "device" && is_call_of(leaf, "zeros ones full tensor eye")) {
    const edits::Text& text = source.text();
    rewrite.set_keyword(leaf, "device", "$0", {device})
        .replace_text(text.span(text.end(leaf->bracketed), text.end(whole->extent)), "");
    return {restoring("make the tensor on its device", rewrite)};
  }
  if (flag != nullptr) {
    rewrite.remove_item(leaf, flag);
  } else {
    rewrite.replace(leaf, "$0", {edits::receiver(leaf)});
  }
  rewrite.replace(whole, "$0.requires_grad_()", {whole});
  return {restoring("require the gradient last, on the finished value", rewrite)};
}

}  // namespace whygrad::analysis::cures
