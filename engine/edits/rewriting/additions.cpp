// New statements, and the places that they go to.
#include <algorithm>

#include <fmt/core.h>

#include "engine/edits/rewriting/statements.hpp"

namespace whygrad::edits {
namespace {

bool is_compound(const Pattern& pattern) {
  const std::string_view word(pattern.text.begin(),
                              std::ranges::find_if_not(pattern.text, is_word_character));
  return pattern.text.find('\n') != std::string::npos ||
         std::ranges::count(std::initializer_list<std::string_view>{"if", "for", "while", "with", "try",
                                                                    "def", "class", "async"},
                            word) > 0;
}

// Whenever its statement runs, and once.
bool is_always_evaluated(const Source& source, const Expr* expression) {
  using namespace syntax;
  for (const Expr* outer = source.parent(expression); outer != nullptr;
       outer = source.parent(expression = outer)) {
    const auto* loop = as<Comprehension>(outer);
    const auto* choice = as<Conditional>(outer);
    const auto* logical = as<Logical>(outer);
    const auto* chain = as<Compare>(outer);
    if (as<Function>(outer) != nullptr || (loop != nullptr && loop->clauses.front().iterable != expression) ||
        (choice != nullptr && choice->condition != expression) ||
        (logical != nullptr && logical->left != expression) ||
        (chain != nullptr && chain->left != expression && chain->comparisons.front().right != expression))
      return false;
  }
  const Stmt* statement = source.statement_of(expression);
  if (const auto* match = as<Match>(statement)) return match->subject == expression;
  if (const auto* loop = as<For>(statement)) return loop->iterable == expression;
  return as<While>(statement) == nullptr && as<Try>(statement) == nullptr && as<Assert>(statement) == nullptr;
}

}  // namespace

void StatementEditor::require_statement(const Stmt* statement) const {
  require(statement != nullptr);
  const Stmt* outer = source_.parent(statement);
  const bool is_later_manager = outer != nullptr && outer->extent == statement->extent;
  const bool is_elif =
      as<syntax::If>(statement) != nullptr && source_.code().at(statement->span).starts_with("elif");
  const Range range = lines_.range(statement);
  require(!is_later_manager && !is_elif && lines_.is_python({range.begin, range.begin + 1}));
}

StatementEditor::Statements StatementEditor::run_of(const Stmt* first, const Stmt* last) const {
  require_statement(first);
  require_statement(last);
  const Block& block = source_.block_of(first);
  const auto begin = std::ranges::find(block, first);
  const auto end = std::find(begin, block.end(), last);
  require(end != block.end());
  // The names of one import are not parted.
  require((begin == block.begin() || begin[-1]->extent != first->extent) &&
          (end + 1 == block.end() || end[1]->extent != last->extent));
  return {begin, end + 1};
}

const Stmt* StatementEditor::next_in_block(const Stmt* statement) const {
  const Block& block = source_.block_of(statement);
  const auto next = std::find_if(std::ranges::find(block, statement), block.end(),
                                 [&](const Stmt* other) { return other->extent != statement->extent; });
  require(next != block.end());
  return *next;
}

bool StatementEditor::has_own_lines(Statements run) const {
  return lines_.begins_line(run.front()) && lines_.ends_line(run.back());
}

// Comments right above a statement speak of it, unless they open the file or mark a cell.
std::size_t StatementEditor::top_of_comments(const Stmt* statement) const {
  const std::size_t own = lines_.line_start(lines_.range(statement).begin);
  std::size_t top = own;
  while (top > 0) {
    const std::size_t above = lines_.line_start(top - 1);
    const std::string_view comment = lines_.at({lines_.after_spaces(above), top});
    if (!lines_.is_comment_line(above) || lines_.at(lines_.margin(above)) != lines_.at(lines_.margin(own)) ||
        comment.starts_with("# %%") || comment.starts_with("#%%"))
      return top;
    top = above;
  }
  return own;
}

// For one that follows a `;` or a `:`. Gives where the line above it then ends.
std::size_t StatementEditor::break_line_before(const Stmt* statement) {
  const std::size_t begin = lines_.range(statement).begin;
  require(begin > 0);
  std::size_t end = lines_.text().find_last_not_of(" \t\f\\\n", begin - 1) + 1;
  require(end > 0 && (lines_.sign(end - 1) == ';' || lines_.sign(end - 1) == ':'));
  if (lines_.sign(end - 1) == ';') end = lines_.before_spaces(end - 1);
  if (!broken_before_.insert(begin).second) return end;
  changes_.add({{end, begin}, "\n" + lines_.indentation(statement), Rank::margin});
  if (lines_.follows_its_header(statement)) break_line_before(source_.block_of(statement).front());
  return end;
}

void StatementEditor::break_line_after(const Stmt* statement) {
  if (!lines_.ends_line(statement)) break_line_before(next_in_block(statement));
}

// An insertion with no text yet.
std::size_t StatementEditor::add_destination(const Stmt* anchor, Side side) {
  require_statement(anchor);
  const Block& block = source_.block_of(anchor);
  gaining_.insert(&block);
  anchors_.push_back(anchor);
  const bool is_docstring = anchor == block.front() && syntax::docstring(block) != nullptr &&
                            source_.parent(anchor) == source_.scope_of(anchor);
  if (is_docstring) side = Side::after;

  const Range range = lines_.range(anchor);
  Change change{.rank = side == Side::after ? Rank::lines_after : Rank::lines_before,
                .is_whole_lines = side == Side::after ? lines_.ends_line(anchor) : lines_.begins_line(anchor),
                .anchor = range,
                .depth = lines_.indentation(anchor).size()};
  std::size_t at = 0;
  if (!change.is_whole_lines) {
    at = break_line_before(side == Side::after ? next_in_block(anchor) : anchor);
  } else if (side == Side::before) {
    at = top_of_comments(anchor);
  } else {
    if (lines_.follows_its_header(anchor)) break_line_before(block.front());
    at = lines_.next_line(range.end);
  }
  change.range = {at, at};
  return changes_.add(std::move(change));
}

void StatementEditor::fill(std::size_t destination, std::string lines) {
  Change& change = changes_[destination];
  if (!change.is_whole_lines) std::rotate(lines.rbegin(), lines.rbegin() + 1, lines.rend());
  change.text = std::move(lines);
}

void StatementEditor::fill(std::size_t destination, const Shift& shift, const std::string& text) {
  if (!text.empty()) fill(destination, shift.is_whole_lines ? text : fmt::format("{}{}\n", shift.to, text));
}

void StatementEditor::replace(const Stmt* statement, const Pattern& pattern) {
  run_of(statement, statement);
  if (is_compound(pattern)) {
    if (!lines_.begins_line(statement)) break_line_before(statement);
    break_line_after(statement);
  }
  expressions_.replace_statement(statement, pattern);
  discarded_.insert(statement);
}

void StatementEditor::insert(const Stmt* anchor, Side side, const Pattern& pattern) {
  const std::size_t destination = add_destination(anchor, side);
  fill(destination, expressions_.statements(anchor, pattern));
}

void StatementEditor::extract(const Expr* expression, const std::string& name) {
  const Stmt* statement = source_.statement_of(expression);
  const auto is_walrus = [](const Expr* other) { return as<syntax::Walrus>(other) != nullptr; };
  require(is_always_evaluated(source_, expression) &&
          std::ranges::none_of(expressions_in(statement), is_walrus));
  const std::size_t destination = add_destination(statement, Side::before);
  fill(destination,
       fmt::format("{}{} = {}\n", lines_.indentation(statement), name, expressions_.value(expression)));
}

void StatementEditor::copy_before(const Stmt* anchor, const Stmt* statement) {
  run_of(statement, statement);
  const std::size_t destination = add_destination(anchor, Side::before);
  const Shift shift{lines_.range(statement), lines_.indentation(statement), lines_.indentation(anchor),
                    false};
  fill(destination, shift, changes_.copy(shift));
}

void StatementEditor::wrap(const Stmt* first, const Stmt* last, const Pattern& header) {
  run_of(first, last);
  const std::size_t destination = add_destination(first, Side::before);
  require(header.text.ends_with(':') && changes_[destination].rank == Rank::lines_before);
  const std::string from = lines_.indentation(first);
  Range range{lines_.range(first).begin, lines_.range(last).end};
  if (lines_.begins_line(first)) {
    range.begin = lines_.line_start(range.begin);
    changes_[destination].range = {range.begin, range.begin};
  } else {
    changes_.add({{range.begin, range.begin}, lines_.indentation_step(), Rank::margin});
  }
  changes_[destination].rank = Rank::header;
  fill(destination, expressions_.statements(first, header));
  break_line_after(last);
  if (lines_.ends_line(last)) range.end = lines_.next_line(range.end);
  shifts_.push_back({range, from, from + lines_.indentation_step(), lines_.begins_line(first)});
}

void StatementEditor::add_imports() {
  const std::vector<NewImport>& imports = expressions_.new_imports();
  for (const NewImport& import : imports) {
    const std::size_t destination =
        add_destination(import.anchor, import.follows_anchor ? Side::after : Side::before);
    const bool precedes_code = as<syntax::Import>(import.anchor) == nullptr && &import == &imports.back();
    fill(destination, fmt::format("{}{}\n{}", lines_.indentation(import.anchor), import.statement,
                                  precedes_code ? "\n" : ""));
    // Before any other new statement, which may need it.
    if (changes_[destination].is_whole_lines) changes_[destination].rank = Rank::item;
  }
}

}  // namespace whygrad::edits
