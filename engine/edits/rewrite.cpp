// What all of Rewrite's steps share: patterns, and the list of edits.
#include "engine/edits/rewrite.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "engine/edits/imports.hpp"
#include "engine/edits/precedence.hpp"

namespace whygrad::edits {
namespace {

constexpr std::string_view operand_prefix = "whygrad_operand_";

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' ||
         static_cast<unsigned char>(c) >= 0x80;
}

// Where a pattern names an operand.
struct Hole {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::size_t operand = 0;
  int least_precedence = 0;
};

std::vector<Hole> holes_of(const Source& pattern) {
  std::vector<Hole> holes;
  for (const Stmt* statement : pattern.statements()) {
    for (const Expr* expression : expressions_in(statement)) {
      const auto* name = as<syntax::Name>(expression);
      if (name == nullptr || !name->id.starts_with(operand_prefix)) continue;
      const bool is_all = pattern.text(expression) == pattern.text().whole();
      holes.push_back({pattern.text().begin(expression->extent), pattern.text().end(expression->extent),
                       std::stoul(name->id.substr(operand_prefix.size())),
                       is_all ? 0 : least_precedence_at(pattern, expression)});
    }
  }
  std::ranges::sort(holes, {}, &Hole::begin);
  return holes;
}

// An expression that breaks its lines where only the brackets around it allow that.
bool relies_on_brackets(std::string_view code) {
  if (code.find('\n') == std::string_view::npos) return false;
  const auto alone = Source::parse(std::string(code));
  return alone == nullptr || alone->body().size() != 1;
}

const Stmt* first_import(const Source& source) {
  const auto found = std::ranges::find_if(source.body(), [](const Stmt* statement) {
    return as<syntax::Import>(statement) != nullptr && statement->extent.column == 1;
  });
  return found != source.body().end() ? *found : nullptr;
}

}  // namespace

Rewrite& Rewrite::fail() {
  failed_ = true;
  return *this;
}

std::string Rewrite::library_name(std::string_view qualified) {
  if (auto spelling = spelling_in(source_, qualified)) return *std::move(spelling);
  const std::string package(qualified.substr(0, qualified.find('.')));
  if (std::ranges::find(new_imports_, package) == new_imports_.end()) {
    new_imports_.push_back(package);
    insert_before(first_import(source_), "import " + package);
  }
  return std::string(qualified);
}

std::string Rewrite::as_python(std::string_view pattern) {
  std::string python;
  for (std::size_t mark = pattern.find('$'); mark != std::string_view::npos; mark = pattern.find('$')) {
    python += pattern.substr(0, mark);
    pattern.remove_prefix(mark + 1);
    const bool is_operand =
        !pattern.empty() && std::isdigit(static_cast<unsigned char>(pattern.front())) != 0;
    const std::string_view word(pattern.begin(), std::ranges::find_if_not(pattern, [&](char c) {
                                  return is_word_character(c) || (c == '.' && !is_operand);
                                }));
    python += is_operand ? fmt::format("{}{}", operand_prefix, word) : library_name(word);
    pattern.remove_prefix(word.size());
  }
  return python.append(pattern);
}

Rewrite& Rewrite::substitute(const Span& span, std::string python, const Operands& operands) {
  const bool is_header = python.ends_with(':');
  const auto pattern = Source::parse(is_header ? python + " pass" : python);
  if (pattern == nullptr || std::ranges::count(operands, nullptr) > 0) return fail();
  const Text& text = source_.text();
  const std::size_t end = text.end(span);
  std::size_t kept_until = text.begin(span);
  std::size_t used = 0;
  std::string pending;
  for (const Hole& hole : holes_of(*pattern)) {
    const Expr* operand = operands.at(hole.operand);
    const bool needs_brackets =
        precedence(operand) < hole.least_precedence || relies_on_brackets(source_.text(operand));
    const bool adds_brackets = needs_brackets && !is_bracketed(operand);
    const Span& place = needs_brackets ? operand->bracketed : operand->extent;
    pending.append(python, used, hole.begin - used).append(adds_brackets ? "(" : "");
    if (text.begin(place) >= kept_until && text.end(place) <= end) {
      replace_text(text.span(kept_until, text.begin(place)), std::exchange(pending, {}));
      kept_until = text.end(place);
    } else {
      pending += text.at(place);
    }
    pending += adds_brackets ? ")" : "";
    used = hole.end;
  }
  return replace_text(text.span(kept_until, end), pending.append(python, used));
}

std::string Rewrite::filled(std::string_view pattern, const Operands& operands) {
  Rewrite scratch(source_);
  scratch.substitute({1, 1, 1, 1}, as_python(pattern), operands);
  failed_ |= scratch.failed_;
  return scratch.edits_.empty() ? std::string() : scratch.edits_.front().replacement;
}

// What the old and the new text share at either end stays, but no word is cut in two.
Rewrite& Rewrite::replace_text(const Span& span, std::string_view replacement) {
  const Text& text = source_.text();
  std::string_view old = text.at(span);
  if (old == replacement) return *this;
  const auto splits_a_word = [](std::string_view code, std::size_t at) {
    return at > 0 && at < code.size() && is_word_character(code[at - 1]) && is_word_character(code[at]);
  };
  std::size_t head = std::ranges::mismatch(old, replacement).in1 - old.begin();
  while (splits_a_word(old, head) || splits_a_word(replacement, head)) --head;
  old.remove_prefix(head);
  replacement.remove_prefix(head);
  std::size_t tail =
      std::mismatch(old.rbegin(), old.rend(), replacement.rbegin(), replacement.rend()).first - old.rbegin();
  while (splits_a_word(old, old.size() - tail) || splits_a_word(replacement, replacement.size() - tail))
    --tail;
  replacement.remove_suffix(tail);
  const std::size_t begin = text.begin(span) + head;
  edits_.push_back({source_.path(), text.span(begin, begin + old.size() - tail), std::string(replacement)});
  return *this;
}

std::vector<Edit> Rewrite::edits() const {
  if (failed_) return {};
  std::vector<Edit> ordered = edits_;
  std::ranges::stable_sort(ordered, {}, &Edit::span);
  const auto overlap = [&](const Edit& one, const Edit& next) {
    return source_.text().end(one.span) > source_.text().begin(next.span);
  };
  return std::ranges::adjacent_find(ordered, overlap) == ordered.end() ? ordered : std::vector<Edit>();
}

}  // namespace whygrad::edits
