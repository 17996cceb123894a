#include "engine/edits/rewrite.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include <fmt/format.h>

#include "engine/edits/imports.hpp"
#include "engine/edits/rewriting/outcome.hpp"
#include "engine/edits/rewriting/statements.hpp"

namespace whygrad::edits {
namespace {

bool stand_together(const Source& source, const Statements& statements) {
  if (statements.empty()) return false;
  const Statements after = statements_after(source, statements.front());
  return statements.size() <= after.size() + 1 &&
         std::equal(statements.begin() + 1, statements.end(), after.begin());
}

}  // namespace

// Each part builds on those before it.
struct Draft {
  explicit Draft(const Source& source) : lines(source) {}

  Lines lines;
  Changes changes{lines};
  ExpressionEditor expressions{lines, changes};
  ListEditor lists{lines, changes, expressions};
  StatementEditor statements{lines, changes, expressions, lists};
};

Rewrite& Rewrite::add(Step step) {
  steps_.push_back(std::move(step));
  return *this;
}

Rewrite& Rewrite::replace(const Expr* expression, std::string_view pattern, const Operands& operands) {
  replacements_.emplace_back([expression, code = Pattern(pattern, operands)](Draft& draft) {
    draft.expressions.replace(expression, code);
  });
  return *this;
}

Rewrite& Rewrite::extract(const Expr* expression, std::string_view name) {
  replacements_.emplace_back([expression, name = std::string(name)](Draft& draft) {
    draft.expressions.give_name(expression, name);
  });
  return add(
      [expression, name = std::string(name)](Draft& draft) { draft.statements.extract(expression, name); });
}

Rewrite& Rewrite::set_keyword(const Expr* call, std::string_view keyword, std::string_view pattern,
                              const Operands& operands) {
  if (const auto* given = keyword_argument(call, keyword)) return replace(given->value, pattern, operands);
  return add([call, keyword = std::string(keyword), code = Pattern(pattern, operands)](Draft& draft) {
    draft.lists.append(call, keyword, code);
  });
}

Rewrite& Rewrite::remove_item(const Expr* list, const Expr* item) {
  return add([list, item](Draft& draft) { draft.lists.remove(list, item); });
}

Rewrite& Rewrite::append_item(const Expr* list, std::string_view pattern, const Operands& operands) {
  return add([list, code = Pattern(pattern, operands)](Draft& draft) { draft.lists.append(list, "", code); });
}

Rewrite& Rewrite::remove_decorator(const Expr* decorator) {
  return add([decorator](Draft& draft) { draft.statements.remove_decorator(decorator); });
}

Rewrite& Rewrite::replace(const Stmt* statement, std::string_view pattern, const Operands& operands) {
  return add([statement, code = Pattern(pattern, operands)](Draft& draft) {
    draft.statements.replace(statement, code);
  });
}

Rewrite& Rewrite::insert_before(const Stmt* anchor, std::string_view pattern, const Operands& operands) {
  return add([anchor, code = Pattern(pattern, operands)](Draft& draft) {
    draft.statements.insert(anchor, Side::before, code);
  });
}

Rewrite& Rewrite::insert_after(const Stmt* anchor, std::string_view pattern, const Operands& operands) {
  return add([anchor, code = Pattern(pattern, operands)](Draft& draft) {
    draft.statements.insert(anchor, Side::after, code);
  });
}

Rewrite& Rewrite::remove(const Stmt* statement) {
  return add([statement](Draft& draft) { draft.statements.remove(statement); });
}

Rewrite& Rewrite::move_before(const Stmt* anchor, const Stmt* first, const Stmt* last) {
  return add([=](Draft& draft) { draft.statements.move(anchor, Side::before, first, last); });
}

Rewrite& Rewrite::move_after(const Stmt* anchor, const Stmt* first, const Stmt* last) {
  return add([=](Draft& draft) { draft.statements.move(anchor, Side::after, first, last); });
}

Rewrite& Rewrite::move_before(const Stmt* anchor, const Statements& moved) {
  if (stand_together(*source_, moved)) return move_before(anchor, moved.front(), moved.back());
  for (const Stmt* statement : moved) move_before(anchor, statement, statement);
  return *this;
}

Rewrite& Rewrite::move_after(const Stmt* anchor, const Statements& moved) {
  if (stand_together(*source_, moved)) return move_after(anchor, moved.front(), moved.back());
  for (const Stmt* statement : moved) move_after(anchor, statement, statement);
  return *this;
}

Rewrite& Rewrite::copy_before(const Stmt* anchor, const Stmt* statement) {
  return add([=](Draft& draft) { draft.statements.copy_before(anchor, statement); });
}

Rewrite& Rewrite::wrap(const Stmt* first, const Stmt* last, std::string_view header,
                       const Operands& operands) {
  return add([first, last, code = Pattern(header, operands)](Draft& draft) {
    draft.statements.wrap(first, last, code);
  });
}

Rewrite& Rewrite::unwrap(const Stmt* with) {
  return add([with](Draft& draft) { draft.statements.unwrap(with); });
}

Rewrite& Rewrite::replace_text(const Span& span, std::string_view replacement) {
  return add([span, text = std::string(replacement)](Draft& draft) {
    draft.changes.replace(draft.lines.range(span), text);
  });
}

std::vector<Edit> Rewrite::draw_up(const std::vector<const Stmt*>& unused_imports,
                                   const std::vector<Span>& lost_comments) const {
  Draft draft(*source_);
  for (const Step& step : replacements_) step(draft);
  for (const Step& step : steps_) step(draft);
  for (const Stmt* import : unused_imports) draft.statements.remove(import);

  draft.statements.finish();
  draft.lists.finish();
  draft.statements.relocate();
  for (const Span& comment : lost_comments) draft.changes.keep_comment(draft.lines.range(comment));
  return draft.changes.edits();
}

// Which imports and comments a change affects shows only in its result, so it may be drawn up again.
std::vector<Edit> Rewrite::edits() const {
  try {
    std::vector<Edit> edits = draw_up({}, {});
    std::unique_ptr<Source> result = outcome_of(*source_, edits);
    const std::vector<const Stmt*> unused = imports_left_unused(*source_, *result);
    const std::vector<Span> lost = lost_comments(*source_, edits, *result);
    if (unused.empty() && lost.empty()) return edits;
    edits = draw_up(unused, lost);
    result = outcome_of(*source_, edits);
    require(lost_comments(*source_, edits, *result).empty());
    return edits;
  } catch (const CannotEdit&) {
    return {};
  }
}

std::string as_pattern(std::string_view code) {
  std::string pattern;
  for (const char c : code) pattern.append(c == '$' ? 2 : 1, c);
  return pattern;
}

std::string pattern_of(const Source& source, const Stmt* statement) {
  const std::string_view indentation = source.text().indentation(statement->extent.line);
  std::string lines;
  for (int number = statement->extent.line; number <= statement->extent.end_line; ++number) {
    std::string_view line = source.text().line(number);
    if (line.starts_with(indentation)) line.remove_prefix(indentation.size());
    lines.append(lines.empty() ? "" : "\n").append(line);
  }
  return as_pattern(lines);
}

void fill_operand(std::string& pattern, std::size_t operand, const std::string& code) {
  const std::string hole = fmt::format("${}", operand);
  for (std::size_t at = pattern.find(hole); at != std::string::npos; at = pattern.find(hole))
    pattern.replace(at, hole.size(), code);
}

}  // namespace whygrad::edits
