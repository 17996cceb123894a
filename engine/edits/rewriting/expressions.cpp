#include "engine/edits/rewriting/expressions.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include <fmt/core.h>

#include "engine/edits/precedence.hpp"
#include "engine/syntax/characters.hpp"
#include "engine/trace/text.hpp"

namespace whygrad::edits {
namespace {

// A pattern is parsed with an identifier for each operand.
constexpr std::string_view operand_prefix = "whygrad_operand_";

// Null unless the expression is such an identifier.
const Expr* operand_for(const Expr* hole, const Pattern& pattern) {
  const auto* name = as<syntax::Name>(hole);
  if (name == nullptr || !name->id.starts_with(operand_prefix)) return nullptr;
  std::size_t index = pattern.operands.size();
  std::from_chars(name->id.data() + operand_prefix.size(), name->id.data() + name->id.size(), index);
  require(index < pattern.operands.size());
  return pattern.operands[index];
}

std::string indented(std::string_view pattern, std::string_view indentation, std::string_view step) {
  constexpr std::string_view level = "    ";
  std::string text;
  for (const std::string& whole : trace::split_lines(pattern)) {
    std::string_view line = whole;
    if (!line.empty()) text += indentation;
    for (; line.starts_with(level); line.remove_prefix(level.size())) text += step;
    text.append(line).push_back('\n');
  }
  return text;
}

// The quote of the f-string that holds this byte, or else 0.
char quote_around(const Lines& lines, std::size_t at) {
  for (const Span& string : lines.source().strings()) {
    const Range range = lines.range(string);
    if (range.begin < at && at < range.end) return lines.text()[range.end - 1];
    if (range.begin >= at) break;
  }
  return 0;
}

bool prefers_single_quotes(const Source& source) {
  std::ptrdiff_t lead = 0;
  for (const Span& string : source.strings()) {
    const std::string_view text = source.text().at(string);
    if (!text.ends_with("\"\"\"")) lead += text.ends_with('\'') ? 1 : -1;
  }
  return lead > 0;
}

}  // namespace

void ExpressionEditor::replace(const Expr* expression, const Pattern& pattern) {
  require(expression != nullptr && (named_.erase(expression) > 0 || !replacements_.contains(expression)));
  replacements_.insert_or_assign(expression, pattern);
}

void ExpressionEditor::give_name(const Expr* expression, const std::string& name) {
  require(expression != nullptr);
  if (replacements_.try_emplace(expression, name, std::vector<const Expr*>()).second)
    named_.insert(expression);
}

ExpressionEditor::Slot ExpressionEditor::slot_of(const Lines& lines, const Expr* expression,
                                                 bool is_in_brackets) {
  return {least_precedence_at(lines.source(), expression), is_in_brackets,
          is_only_argument(lines.source(), expression)};
}

bool ExpressionEditor::fits(const Expr* expression, const Slot& slot) {
  return precedence(expression) >= slot.least_precedence ||
         (slot.takes_generator && is_bare_generator(expression));
}

// Brackets that only the old expression needed go with it.
ExpressionEditor::Target ExpressionEditor::target_of(const Expr* expression, bool is_in_brackets) const {
  const Source& source = lines_.source();
  const Site site{source.statement_of(expression), expression};
  const int least = least_precedence_unbracketed(source, expression);
  if (is_bracketed(expression) && precedence(expression) < least &&
      expression->bracketed.line == expression->bracketed.end_line)
    return {site, lines_.range(expression->bracketed), {least, is_in_brackets}};
  return {site, lines_.range(expression->extent),
          slot_of(lines_, expression, is_in_brackets || is_bracketed(expression))};
}

std::string ExpressionEditor::library_name(std::string_view qualified, const Site& site) {
  if (auto spelling = spelling_in(lines_.source(), qualified, site)) return *std::move(spelling);
  const NewImport import = import_for(lines_.source(), qualified, site).value_or(NewImport());
  require(import.anchor != nullptr);
  const auto same = std::ranges::find(new_imports_, import.statement, &NewImport::statement);
  if (same == new_imports_.end()) {
    new_imports_.push_back(import);
  } else if (import.anchor->extent < same->anchor->extent) {
    *same = import;
  }
  return import.spelling;
}

std::string ExpressionEditor::as_python(const Pattern& pattern, const Site& site) {
  require(std::ranges::count(pattern.operands, nullptr) == 0);
  std::string python;
  std::string_view rest = pattern.text;
  for (std::size_t mark = rest.find('$'); mark != std::string_view::npos; mark = rest.find('$')) {
    python += rest.substr(0, mark);
    rest.remove_prefix(mark + 1);
    const bool is_operand = !rest.empty() && syntax::is_digit(rest.front());
    const std::string_view word(rest.begin(), std::ranges::find_if_not(rest, [&](char c) {
                                  return is_operand ? syntax::is_digit(c) : is_word_character(c) || c == '.';
                                }));
    python += is_operand     ? fmt::format("{}{}", operand_prefix, word)
              : word.empty() ? "$"
                             : library_name(word, site);
    rest.remove_prefix(word.empty() && rest.starts_with('$') ? 1 : word.size());
  }
  python += rest;

  if (python.find('"') != std::string::npos && python.find_first_of("'\\") == std::string::npos) {
    const char outer =
        site.expression != nullptr ? quote_around(lines_, lines_.range(site.expression->extent).begin) : '\0';
    if (outer != 0 ? outer == '"' : prefers_single_quotes(lines_.source()))
      std::ranges::replace(python, '"', '\'');
  }
  return python;
}

void ExpressionEditor::add_expression(Pieces& pieces, const Pattern& pattern, const Target& target) {
  const std::string text = indented(as_python(pattern, target.site),
                                    lines_.indentation(target.site.statement), lines_.indentation_step());
  const auto python = Source::parse(text);
  require(python != nullptr && python->body().size() == 1 && python->comments().empty());
  const auto* whole = as<syntax::Evaluate>(python->body().front());
  require(whole != nullptr);
  const Expr* value = whole->value;
  const Range part{python->text().begin(value->bracketed), python->text().end(value->bracketed)};
  const bool needs_brackets =
      !is_bracketed(value) && operand_for(value, pattern) == nullptr && !fits(value, target.slot);
  Target inner = target;
  inner.slot.is_in_brackets = target.slot.is_in_brackets || needs_brackets;
  if (needs_brackets) pieces.push_back({{}, "("});
  add_filled(pieces, *python, part, pattern, inner);
  if (needs_brackets) pieces.push_back({{}, ")"});
}

ExpressionEditor::Pieces ExpressionEditor::statement_pieces(const Pattern& pattern, const Target& target) {
  const std::string indentation = lines_.indentation(target.site.statement);
  const std::string text = indented(as_python(pattern, target.site), indentation, lines_.indentation_step());
  require(text.size() > indentation.size() + 1 && text.starts_with(indentation));
  // A header and a decorator are parsed with something under them.
  std::string completed = text;
  if (text.ends_with(":\n")) completed.insert(text.size() - 1, " pass");
  if (text[indentation.size()] == '@' && pattern.text.find('\n') == std::string::npos)
    completed += indentation + "def f(): pass\n";
  const auto python = Source::parse(completed);
  require(python != nullptr);
  Pieces pieces;
  add_filled(pieces, *python, {indentation.size(), text.size() - 1}, pattern, target);
  return pieces;
}

void ExpressionEditor::add_filled(Pieces& pieces, const Source& python, const Range& part,
                                  const Pattern& pattern, const Target& target) {
  std::vector<const Expr*> holes;
  for (const Stmt* statement : python.statements()) {
    for (const Expr* expression : expressions_in(statement)) {
      if (operand_for(expression, pattern) != nullptr) holes.push_back(expression);
    }
  }
  std::ranges::sort(holes, {}, &Expr::extent);
  const Lines layout(python);
  std::size_t used = part.begin;
  const auto add_text = [&](std::size_t end) {
    pieces.push_back({{}, std::string(layout.at({used, end}))});
    require(pieces.back().text.find(operand_prefix) == std::string::npos);
  };
  for (const Expr* hole : holes) {
    const Range range = layout.range(hole->extent);
    add_text(range.begin);
    used = range.end;
    const Expr* operand = operand_for(hole, pattern);
    const Slot slot =
        range == part && target.site.expression != nullptr
            ? target.slot
            : slot_of(layout, hole, target.slot.is_in_brackets || layout.bracket_depth(range.begin) > 0);
    const bool is_inside = target.range.holds(lines_.range(operand->extent));
    const auto replacement = replacements_.find(operand);
    if (is_inside && operand != target.site.expression && replacement != replacements_.end()) {
      made_.insert(operand);
      add_expression(pieces, replacement->second,
                     {{target.site.statement, operand}, lines_.range(operand->extent), slot});
    } else {
      add_operand(pieces, operand, slot, is_inside);
    }
  }
  add_text(part.end);
}

void ExpressionEditor::add_operand(Pieces& pieces, const Expr* operand, const Slot& slot,
                                   bool with_replacements) {
  const Range extent = lines_.range(operand->extent);
  const bool needs_brackets =
      !fits(operand, slot) || (!slot.is_in_brackets && lines_.relies_on_brackets(extent));
  const bool adds_brackets = needs_brackets && !is_bracketed(operand);
  const Range whole = needs_brackets ? lines_.range(operand->bracketed) : extent;
  if (adds_brackets) pieces.push_back({{}, "("});
  std::size_t kept = whole.begin;
  for (const Expr* inner : with_replacements ? replaced_in(operand) : std::vector<const Expr*>()) {
    const bool is_deeper =
        lines_.bracket_depth(lines_.range(inner->bracketed).begin) > lines_.bracket_depth(extent.begin);
    const Target target = target_of(inner, slot.is_in_brackets || needs_brackets || is_deeper);
    pieces.push_back({{kept, target.range.begin}});
    made_.insert(inner);
    add_expression(pieces, replacements_.at(inner), target);
    kept = target.range.end;
  }
  pieces.push_back({{kept, whole.end}});
  if (adds_brackets) pieces.push_back({{}, ")"});
}

// The outermost ones below it, in order of place. With null, those of the whole file.
std::vector<const Expr*> ExpressionEditor::replaced_in(const Expr* expression) const {
  const Source& source = lines_.source();
  std::vector<const Expr*> found;
  for (const auto& entry : replacements_) {
    const Expr* outer = source.parent(entry.first);
    while (outer != nullptr && outer != expression && !replacements_.contains(outer))
      outer = source.parent(outer);
    if (outer == expression) found.push_back(entry.first);
  }
  std::ranges::sort(found, {}, &Expr::extent);
  return found;
}

std::string ExpressionEditor::text_of(const Pieces& pieces) const {
  std::string text;
  for (const Piece& piece : pieces) {
    const std::string_view next = piece.range.empty() ? piece.text : lines_.at(piece.range);
    if (!text.empty() && !next.empty() && is_word_character(text.back()) && is_word_character(next.front()))
      text += ' ';
    text += next;
  }
  return text;
}

// Text of the file that lies in the range, in order, stays where it is. Any other is copied.
void ExpressionEditor::put(const Range& range, const Pieces& pieces) {
  const std::string& text = lines_.text();
  const char quote = quote_around(lines_, range.begin);
  std::size_t kept = range.begin;
  Pieces pending;
  const auto flush = [&](std::size_t until) {
    std::string added = text_of(std::exchange(pending, {}));
    // Before Python 3.12, a field of an f-string can hold none of these.
    require(quote == 0 || added.find_first_of(std::string{quote, '\\', '\n', '{'}) == std::string::npos);
    // `not(a)` and `f(a)if b` have no space to part their words.
    const bool follows_word = kept > 0 && is_word_character(text[kept - 1]);
    if (follows_word && (kept != until || !added.empty()) &&
        is_word_character(added.empty() ? text[until] : added.front()))
      added.insert(0, " ");
    if (!added.empty() && is_word_character(added.back()) && is_word_character(text[until])) added += ' ';
    changes_.replace({kept, until}, std::move(added));
  };
  for (const Piece& piece : pieces) {
    if (piece.range.empty() || !Range{kept, range.end}.holds(piece.range)) {
      pending.push_back(piece);
    } else {
      flush(piece.range.begin);
      kept = piece.range.end;
    }
  }
  flush(range.end);
}

void ExpressionEditor::replace_statement(const Stmt* statement, const Pattern& pattern) {
  const Range range = lines_.range(statement);
  put(range, statement_pieces(pattern, {{statement}, range}));
}

std::string ExpressionEditor::statements(const Stmt* anchor, const Pattern& pattern) {
  return fmt::format("{}{}\n", lines_.indentation(anchor), text_of(statement_pieces(pattern, {{anchor}})));
}

std::string ExpressionEditor::item(const Expr* list, const Pattern& pattern) {
  Pieces pieces;
  add_expression(pieces, pattern,
                 {{lines_.source().statement_of(list), list}, {}, {item_precedence(), true}});
  std::string text = text_of(pieces);
  const char quote = quote_around(lines_, lines_.range(list->extent).begin);
  require(quote == 0 || text.find_first_of(std::string{quote, '\\', '\n'}) == std::string::npos);
  return text;
}

std::string ExpressionEditor::value(const Expr* expression) {
  Pieces pieces;
  add_operand(pieces, expression, {item_precedence()}, true);
  return text_of(pieces);
}

std::vector<const Stmt*> ExpressionEditor::finish() {
  std::vector<const Stmt*> changed;
  for (const Expr* expression : replaced_in(nullptr)) {
    if (!made_.insert(expression).second) continue;
    const Target target =
        target_of(expression, lines_.bracket_depth(lines_.range(expression->bracketed).begin) > 0);
    Pieces pieces;
    add_expression(pieces, replacements_.at(expression), target);
    put(target.range, pieces);
    changed.push_back(target.site.statement);
  }
  require(made_.size() == replacements_.size());
  return changed;
}

}  // namespace whygrad::edits
