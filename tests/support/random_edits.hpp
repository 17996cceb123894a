#pragma once

#include <algorithm>
#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "engine/edits/names.hpp"
#include "engine/edits/rewrite.hpp"

namespace whygrad::testing {

// Makes random steps of a Rewrite, and the same changes to an outline of the syntax tree, which knows nothing
// of text. The edited file must have that outline, and all its comments.
class RandomEdit {
 public:
  RandomEdit(const edits::Source& source, std::mt19937& random)
      : source_(source), random_(random), rewrite_(source) {}

  // False if what it drew is no place for that step.
  bool add_step() {
    return !source_.statements().empty() && (below(3) == 0 ? replace_expression() : edit_statement());
  }

  // Empty if all is well.
  std::string fault(bool may_refuse) const {
    const std::vector<edits::Edit> edits = rewrite_.edits();
    if (edits.empty()) {
      const bool is_needless = may_refuse || outline(source_.body()) == plain_outline(source_);
      return is_needless ? "" : fmt::format("refused: {}", steps_);
    }
    const std::string text = edits::apply_edits(source_.path(), source_.code().whole(), edits);
    const auto result = edits::Source::parse(text);
    const char* fault = result == nullptr                                              ? "it does not parse"
                        : plain_outline(*result) != outline(source_.body())            ? "it is another tree"
                        : !std::ranges::includes(comments(*result), comments(source_)) ? "a comment is lost"
                                                                                       : nullptr;
    return fault != nullptr ? fmt::format("{} after {}\n{}", fault, steps_, text) : "";
  }

 private:
  using Expr = syntax::Expr;
  using Stmt = syntax::Stmt;
  using Run = std::vector<const Stmt*>;
  struct Replacement {
    std::string pattern;
    const Expr* operand = nullptr;
  };
  struct Arrival {
    std::string code;  // or else
    Run moved;
  };

  std::size_t below(std::size_t count) { return random_() % count; }
  const auto& any_of(const auto& choices) { return choices[below(std::size(choices))]; }

  // It has a value, so it may stand wherever another expression does.
  bool is_value(const Expr* expression) const {
    using namespace syntax;
    const Stmt* statement = source_.statement_of(expression);
    const auto* update = edits::as<AugmentedAssign>(statement);
    if (edits::as<Delete>(statement) != nullptr || edits::as<Match>(statement) != nullptr ||
        (update != nullptr && update->target == expression) || expression->span == statement->span)
      return false;
    for (const Expr* outer = expression; outer != nullptr; outer = source_.parent(outer)) {
      if (as<JoinedString>(source_.parent(outer)) != nullptr) return false;
    }
    return std::ranges::none_of(edits::expressions_in(expression), [&](const Expr* part) {
      const bool is_own = part == expression || source_.parent(part) == expression;
      return edits::is_target(source_, part) || (as<Starred>(part) != nullptr && part == expression) ||
             (as<Slice>(part) != nullptr && is_own);
    });
  }

  bool replace_expression() {
    static const char* const patterns[] = {"$0",        "$0 + 1",          "1 - $0 * $0", "-$0 ** 2",
                                           "$0.t()",    "g($0, k=$0)",     "not $0",      "$0 < 1",
                                           "$0 or z",   "z if $0 else $0", "lambda: $0",  "z[$0]",
                                           "[*$0, $0]", "g($0)",           "$0, z"};
    const std::vector<const Expr*> candidates = edits::expressions_in(any_of(source_.statements()));
    if (candidates.empty()) return false;
    const Expr* target = any_of(candidates);
    const std::vector<const Expr*> parts = edits::expressions_in(target);
    const Replacement replacement{any_of(patterns), any_of(parts)};
    if (!is_value(target) || !is_value(replacement.operand) || !replaced_.emplace(target, replacement).second)
      return false;
    rewrite_.replace(target, replacement.pattern, {replacement.operand});
    steps_ += fmt::format("[{}:{} by {} of {}]", target->extent.line, target->extent.column,
                          replacement.pattern, source_.text(replacement.operand));
    return true;
  }

  // No clause, import or docstring, and not the object of another step.
  bool claim(const Stmt* statement) {
    const Stmt* outer = source_.parent(statement);
    const auto* evaluated = edits::as<syntax::Evaluate>(statement);
    return (outer == nullptr || outer->extent != statement->extent) &&
           !source_.text().at(statement->span).starts_with("elif") &&
           edits::as<syntax::Import>(statement) == nullptr &&
           (evaluated == nullptr || syntax::as<syntax::StringLiteral>(evaluated->value) == nullptr) &&
           claimed_.insert(statement).second;
  }

  bool edit_statement() {
    static const char* const patterns[] = {"new()", "one = 1\ntwo = 2", "if z:\n    new()"};
    const Stmt* statement = any_of(source_.statements());
    const syntax::Block& block = source_.block_of(statement);
    const auto next = std::ranges::find(block, statement) + 1;
    if (!claim(statement)) return false;
    Run run{statement};
    if (next != block.end() && below(3) == 0 && claim(*next)) run.push_back(*next);
    const std::string pattern = any_of(patterns);
    const bool is_after = below(2) == 0;
    const std::size_t kind = below(6);
    const Stmt* anchor = any_of(source_.statements());
    if (kind == 0) {
      is_after ? rewrite_.insert_after(statement, pattern) : rewrite_.insert_before(statement, pattern);
      (is_after ? after_ : before_)[statement] = {pattern};
    } else if (kind == 1) {
      for (const Stmt* each : run) rewrite_.remove(each);
      gone_.insert(run.begin(), run.end());
    } else if (kind == 2) {
      rewrite_.replace(statement, pattern);
      gone_.insert(statement);
      before_[statement] = {pattern};
    } else if (kind == 3) {
      rewrite_.wrap(run.front(), run.back(), "with z:");
      gone_.insert(run.begin(), run.end());
      before_[statement] = {"with z: pass", run};
    } else if (kind == 4 && edits::as<syntax::With>(statement) != nullptr) {
      rewrite_.unwrap(statement);
      unwrapped_.insert(statement);
    } else {
      if (!claim(anchor) || source_.encloses(run.front(), anchor) || source_.encloses(run.back(), anchor))
        return false;
      is_after ? rewrite_.move_after(anchor, run.front(), run.back())
               : rewrite_.move_before(anchor, run.front(), run.back());
      gone_.insert(run.begin(), run.end());
      (is_after ? after_ : before_)[anchor] = {"", run};
    }
    steps_ += fmt::format("[step {} on {} at {}:{}, {} {}:{}]", kind, run.size(), statement->extent.line,
                          statement->extent.column, is_after ? "after" : "before", anchor->extent.line,
                          anchor->extent.column);
    return true;
  }

  static std::string label(const Expr* expression) {
    return std::visit(
        [&](const auto& node) {
          std::string text = fmt::format("{} {}", expression->node.index(), edits::last_name(expression));
          if constexpr (requires { node.op; }) text += syntax::spelling(node.op);
          if constexpr (requires { node.is_and; }) text += node.is_and ? "and" : "or";
          if constexpr (requires { node.bytes; }) text += node.value;
          if constexpr (requires { node.keywords; }) text = fmt::format("call {}", node.keywords.size());
          return text;
        },
        expression->node);
  }

  std::string outline(const Expr* expression, const std::string& operand = {},
                      bool as_written = false) const {
    if (!operand.empty() && edits::dotted_name(expression) == "operand") return operand;
    if (const auto found = replaced_.find(expression); found != replaced_.end() && !as_written) {
      std::string code = found->second.pattern;
      for (std::size_t at = code.find("$0"); at != std::string::npos; at = code.find("$0"))
        code.replace(at, 2, "operand");
      const auto pattern = edits::Source::parse(code);
      return outline(edits::operands(pattern->body().front()).front(),
                     outline(found->second.operand, {}, found->second.operand == expression));
    }
    std::string text = "(" + label(expression);
    for (const Expr* inner : edits::operands(expression)) text += outline(inner, operand);
    return text + ")";
  }

  // `pass` comes and goes with empty blocks, and an import with its last use.
  std::string outline(const Stmt* statement) const {
    if (edits::as<syntax::Pass>(statement) != nullptr || edits::as<syntax::Import>(statement) != nullptr)
      return {};
    if (unwrapped_.contains(statement)) return outline(*edits::blocks(statement).front());
    std::string text = fmt::format("<{}", statement->node.index());
    for (const Expr* expression : edits::operands(statement)) text += outline(expression);
    for (const syntax::Block* block : edits::blocks(statement)) text += "{" + outline(*block) + "}";
    return text + ">";
  }

  std::string outline(const std::map<const Stmt*, Arrival>& arrivals, const Stmt* anchor) const {
    const auto found = arrivals.find(anchor);
    if (found == arrivals.end()) return {};
    std::string moved;
    for (const Stmt* statement : found->second.moved) moved += outline(statement);
    std::string text = plain_outline(*edits::Source::parse(found->second.code));
    return text.insert(moved.empty() || text.empty() ? 0 : text.rfind('}'), moved);
  }

  std::string outline(const syntax::Block& block) const {
    std::string text;
    for (const Stmt* statement : block)
      text += outline(before_, statement) + (gone_.contains(statement) ? "" : outline(statement)) +
              outline(after_, statement);
    return text;
  }

  std::string plain_outline(const edits::Source& source) const {
    return RandomEdit(source, random_).outline(source.body());
  }

  static std::multiset<std::string_view> comments(const edits::Source& source) {
    std::multiset<std::string_view> all;
    for (const trace::Span& comment : source.comments()) all.insert(source.code().at(comment));
    return all;
  }

  const edits::Source& source_;
  std::mt19937& random_;
  edits::Rewrite rewrite_;
  std::string steps_;
  std::map<const Expr*, Replacement> replaced_;
  std::map<const Stmt*, Arrival> before_;
  std::map<const Stmt*, Arrival> after_;
  std::set<const Stmt*> claimed_;
  std::set<const Stmt*> gone_;
  std::set<const Stmt*> unwrapped_;
};

}  // namespace whygrad::testing
