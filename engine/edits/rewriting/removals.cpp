// Statements that leave their place.
#include <algorithm>

#include "engine/edits/rewriting/statements.hpp"

namespace whygrad::edits {

void StatementEditor::remove(const Stmt* statement) {
  require_statement(statement);
  leaving_.insert(statement);
  removed_.insert(statement);
  discarded_.insert(statement);
}

void StatementEditor::remove_decorator(const Expr* decorator) {
  const Stmt* statement = source_.statement_of(decorator);
  require(statement != nullptr && decorator->extent.line < statement->span.line &&
          source_.parent(source_.parent(decorator)) == nullptr);
  const Range range = lines_.range(decorator->bracketed);
  changes_.add(changes_.removal({lines_.after_spaces(lines_.logical_start(range.begin)), range.end}));
}

void StatementEditor::unwrap(const Stmt* with) {
  require(as<syntax::With>(with) != nullptr);
  unwrapped_.insert(with);
}

void StatementEditor::move(const Stmt* anchor, Side side, const Stmt* first, const Stmt* last) {
  const Statements run = run_of(first, last);
  require(
      std::ranges::none_of(run, [&](const Stmt* statement) { return source_.encloses(statement, anchor); }));
  for (const Stmt* statement : run) require(leaving_.insert(statement).second);
  if (has_own_lines(run)) return add_move(anchor, side, run);
  for (std::size_t at = 0; at < run.size(); ++at) add_move(anchor, side, run_of(run[at], run[at]));
}

void StatementEditor::add_move(const Stmt* anchor, Side side, Statements run) {
  const std::size_t destination = add_destination(anchor, side);
  Range range{lines_.range(run.front()).begin, lines_.range(run.back()).end};
  if (has_own_lines(run)) range = {top_of_comments(run.front()), lines_.next_line(range.end)};
  moves_.push_back(
      {destination,
       run,
       {range, lines_.indentation(run.front()), lines_.indentation(anchor), has_own_lines(run)}});
}

// Only blank lines and comments part it from where it goes.
bool StatementEditor::is_in_place(const Move& move) {
  const Change& destination = changes_[move.destination];
  const Range& own = move.shift.range;
  if (!destination.is_whole_lines || !has_own_lines(move.statements)) return false;
  const std::size_t at = destination.range.begin;
  const Range gap = at <= own.begin ? Range{at, own.begin} : Range{std::min(own.end, at), at};
  for (std::size_t start = gap.begin; start < gap.end; start = lines_.next_line(start)) {
    if (!lines_.is_blank_line(start) && !lines_.is_comment_line(start)) return false;
  }
  return !changes_.inserts_statements_in({std::min(at, own.begin), std::max(at, own.end)}, move.destination);
}

void StatementEditor::finish_with(const Stmt* outermost) {
  std::vector<Range> managers;
  std::vector<bool> removed;
  const Block* body = nullptr;
  for (const Stmt* level = outermost; level->extent == outermost->extent; level = body->front()) {
    const auto& with = std::get<syntax::With>(level->node);
    const Expr* last = with.target != nullptr ? with.target : with.manager;
    managers.push_back({lines_.range(with.manager->bracketed).begin, lines_.range(last->bracketed).end});
    removed.push_back(unwrapped_.contains(level));
    body = &with.body;
  }
  if (std::ranges::count(removed, false) > 0) {
    if (std::ranges::count(removed, true) > 0) lists_.remove(managers, removed);
    return;
  }

  require_statement(outermost);
  gaining_.insert(body);
  const Range whole = lines_.range(outermost);
  if (!lines_.begins_line(body->front())) {
    changes_.add({{whole.begin, lines_.range(body->front()).begin}});
    return;
  }
  const std::size_t colon = lines_.next_sign(lines_.range(outermost->span).end);
  changes_.add(changes_.removal({whole.begin, colon + 1}));
  Shift shift{{lines_.next_line(colon), lines_.next_line(whole.end)},
              lines_.indentation(body->front()),
              lines_.indentation(outermost)};
  shift.outer_depth = shift.to.size();
  while (lines_.is_comment_line(shift.range.end) &&
         lines_.at(lines_.margin(shift.range.end)).starts_with(shift.from))
    shift.range.end = lines_.next_line(shift.range.end);
  shifts_.push_back(std::move(shift));
}

// Where blank lines stood on both sides of removed lines, those of one side go too.
void StatementEditor::take_away(Change change) {
  change.takes_statements_away = true;
  const Range range = change.range;
  const bool is_whole_lines = change.is_whole_lines;
  changes_.add(std::move(change));
  if (!is_whole_lines || !lines_.is_blank_line(range.end)) return;
  std::size_t end = range.end;
  for (std::size_t above = range.begin; lines_.is_blank_line(end); end = lines_.next_line(end)) {
    if (above > 0 && !lines_.is_blank_line(above = lines_.line_start(above - 1))) break;
  }
  if (end > range.end && !changes_.inserts_statements_in({range.begin, end}))
    changes_.add({.range = {range.end, end}, .is_whole_lines = true});
}

// The statements of one line, which are several after `;` and in an import of several names.
void StatementEditor::remove_from_line(Statements line) {
  std::vector<Range> parts;
  std::vector<bool> removed;
  for (auto first = line.begin(), end = first; first != line.end(); first = end) {
    std::vector<Range> names;
    std::vector<bool> removed_names;
    for (; end != line.end() && (*end)->extent == (*first)->extent; ++end) {
      if (const auto* import = as<syntax::Import>(*end)) names.push_back(lines_.range(import->item));
      removed_names.push_back(removed_.contains(*end));
    }
    parts.push_back(lines_.range(*first));
    removed.push_back(std::ranges::count(removed_names, false) == 0);
    if (!removed.back() && std::ranges::count(removed_names, true) > 0) lists_.remove(names, removed_names);
  }

  for (std::size_t first = 0, end = 0; first < parts.size(); first = end + 1) {
    for (end = first; end < parts.size() && removed[end];) ++end;
    if (first == end) continue;
    if (end < parts.size()) {
      take_away({{parts[first].begin, parts[end].begin}});
    } else if (first > 0) {
      take_away({{parts[first - 1].end, parts.back().end}});
    } else if (lines_.follows_its_header(line.front())) {
      take_away({{parts.front().begin, parts.back().end}, "pass"});
    } else {
      const std::size_t next = lines_.after_spaces(parts.back().end);
      take_away(changes_.removal({parts.front().begin, lines_.sign(next) == ';' ? next + 1 : next}));
    }
  }
}

void StatementEditor::finish_block(const Block& block) {
  const auto is_leaving = [&](const Stmt* statement) { return leaving_.contains(statement); };
  if (std::ranges::none_of(block, is_leaving)) return;
  if (std::ranges::all_of(block, is_leaving) && !gaining_.contains(&block) && &block != &source_.body() &&
      !lines_.follows_its_header(block.front())) {
    const std::size_t top = top_of_comments(block.front());
    const std::size_t at =
        removed_.contains(block.front()) ? lines_.line_start(lines_.range(block.front()).begin) : top;
    const std::string indentation = lines_.indentation(block.front());
    changes_.add({{at, at},
                  indentation + "pass\n",
                  Rank::lines_before,
                  true,
                  false,
                  lines_.range(block.front()),
                  indentation.size()});
  }
  for (auto first = block.begin(), end = first; first != block.end(); first = end) {
    end = std::find_if(first + 1, block.end(), [&](const Stmt* statement) {
      return statement->extent != (*first)->extent && lines_.begins_line(statement);
    });
    if (std::any_of(first, end, is_leaving)) remove_from_line({first, end});
  }
}

void StatementEditor::finish() {
  const std::vector<const Stmt*> changed = expressions_.finish();
  for (const Stmt* discarded : discarded_) {
    for (const Stmt* statement : changed) require(!source_.encloses(discarded, statement));
    for (const Stmt* anchor : anchors_) require(!source_.encloses(discarded, source_.parent(anchor)));
  }
  add_imports();
  for (Move& move : moves_) {
    move.stays = is_in_place(move);
    if (!has_own_lines(move.statements)) removed_.insert(move.statements.front());
  }
  for (const Stmt* statement : source_.statements()) {
    const Stmt* outer = source_.parent(statement);
    const bool is_later_manager = outer != nullptr && outer->extent == statement->extent;
    if (!unwrapped_.empty() && as<syntax::With>(statement) != nullptr && !is_later_manager)
      finish_with(statement);
  }
  finish_block(source_.body());
  for (const Stmt* statement : source_.statements()) {
    for (const Block* block : blocks(statement)) finish_block(*block);
  }
  for (const Move& move : moves_) {
    if (!move.stays && has_own_lines(move.statements))
      take_away({.range = move.shift.range, .is_whole_lines = true});
  }
}

void StatementEditor::relocate() {
  for (const Move& move : moves_) {
    if (move.stays) {
      shifts_.push_back(move.shift);
      continue;
    }
    // What is indented anew, or moved to, within lines that move would be left behind.
    const Range& range = move.shift.range;
    for (const Shift& shift : shifts_) require(!range.holds(shift.range));
    for (const Move& other : moves_) {
      const std::size_t at = changes_[other.destination].range.begin;
      require(&other == &move ||
              (!range.holds(other.shift.range) && !range.holds(changes_[other.destination].anchor) &&
               (at <= range.begin || at >= range.end)));
    }
    fill(move.destination, move.shift, changes_.take(move.shift));
  }
  for (const Shift& shift : shifts_) changes_.reindent(shift);
}

}  // namespace whygrad::edits
