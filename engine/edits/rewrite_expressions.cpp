#include <algorithm>

#include <fmt/core.h>

#include "engine/edits/precedence.hpp"
#include "engine/edits/rewrite.hpp"

namespace whygrad::edits {
namespace {

// Of each argument, with its keyword, in order of place.
std::vector<Span> argument_spans(const syntax::Call& call) {
  std::vector<Span> spans;
  for (const Expr* positional : call.arguments) spans.push_back(positional->bracketed);
  for (const syntax::KeywordArgument& keyword : call.keywords) spans.push_back(keyword.extent);
  std::ranges::sort(spans);
  return spans;
}

}  // namespace

Rewrite& Rewrite::replace(const Expr* expression, std::string_view pattern, const Operands& operands) {
  const auto result = Source::parse(filled(pattern, operands));
  if (expression == nullptr || result == nullptr || result->body().size() != 1) return fail();
  const auto* value = as<syntax::Evaluate>(result->body().front());
  if (value == nullptr) return fail();
  const bool needs_brackets =
      !is_bracketed(value->value) && precedence(value->value) < least_precedence_at(source_, expression);
  const std::string python = as_python(pattern);
  return substitute(expression->extent, needs_brackets ? fmt::format("({})", python) : python, operands);
}

Rewrite& Rewrite::set_keyword(const Expr* call, std::string_view keyword, std::string_view pattern,
                              const Operands& operands) {
  const auto* node = as<syntax::Call>(call);
  if (node == nullptr) return fail();
  if (const auto* given = keyword_argument(call, keyword)) return replace(given->value, pattern, operands);
  const Text& text = source_.text();
  const std::string added = fmt::format("{}={}", keyword, filled(pattern, operands));
  const std::vector<Span> spans = argument_spans(*node);
  const std::size_t at = spans.empty() ? text.end(call->extent) - 1 : text.end(spans.back());
  return replace_text(text.span(at, at), spans.empty() ? added : ", " + added);
}

Rewrite& Rewrite::remove_argument(const Expr* call, const Expr* value) {
  const auto* node = as<syntax::Call>(call);
  if (node == nullptr || value == nullptr) return fail();
  const Text& text = source_.text();
  const std::vector<Span> spans = argument_spans(*node);
  const auto own =
      std::ranges::find(spans, text.end(value->bracketed), [&](const Span& span) { return text.end(span); });
  if (own == spans.end()) return fail();
  if (own + 1 != spans.end()) return replace_text(text.span(text.begin(*own), text.begin(own[1])), "");
  if (own != spans.begin()) return replace_text(text.span(text.end(own[-1]), text.end(*own)), "");
  return replace_text(text.span(text.begin(*own), text.end(call->extent) - 1), "");
}

}  // namespace whygrad::edits
