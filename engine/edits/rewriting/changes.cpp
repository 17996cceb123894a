#include "engine/edits/rewriting/changes.hpp"

#include <algorithm>
#include <tuple>

#include <fmt/core.h>

namespace whygrad::edits {
namespace {

bool is_void(const Change& change) { return change.range.empty() && change.text.empty(); }

bool lies_in(const Change& change, const Shift& shift) {
  const Range& range = shift.range;
  if (!range.holds(change.range)) return false;
  if (change.takes_statements_away) return change.range != range;
  const bool is_at_edge =
      change.range.empty() && (change.range.begin == range.begin || change.range.end == range.end);
  if (!is_at_edge) return true;
  if (!change.anchor.empty()) return range.holds(change.anchor) && change.depth > shift.outer_depth;
  return change.rank == (change.range.begin == range.begin ? Rank::prefix : Rank::suffix);
}

void reindent_text(Change& change, const Shift& shift) {
  std::string& text = change.text;
  const bool may_hold_long_string = text.find("\"\"\"") != std::string::npos ||
                                    text.find("'''") != std::string::npos ||
                                    text.find("\\\n") != std::string::npos;
  require(!may_hold_long_string || text.find('\n') == std::string::npos);
  for (std::size_t at = text.size() + 1; at-- > 0;) {
    const bool begins_line = at == 0 ? change.is_whole_lines : text[at - 1] == '\n';
    const bool is_empty = at == text.size() ? change.is_whole_lines : text[at] == '\n';
    if (begins_line && !is_empty && text.compare(at, shift.from.size(), shift.from) == 0)
      text.replace(at, shift.from.size(), shift.to);
  }
}

// What the old and the new text share at either end stays, but no word is cut in two.
void trim(Change& change, std::string_view old) {
  std::string_view text = change.text;
  const auto splits_a_word = [](std::string_view code, std::size_t at) {
    return at > 0 && at < code.size() && is_word_character(code[at - 1]) && is_word_character(code[at]);
  };
  std::size_t head = std::ranges::mismatch(old, text).in1 - old.begin();
  while (splits_a_word(old, head) || splits_a_word(text, head)) --head;
  old.remove_prefix(head);
  text.remove_prefix(head);
  std::size_t tail = std::mismatch(old.rbegin(), old.rend(), text.rbegin(), text.rend()).first - old.rbegin();
  while (splits_a_word(old, old.size() - tail) || splits_a_word(text, text.size() - tail)) --tail;
  change.range = {change.range.begin + head, change.range.end - tail};
  change.text = std::string(text.substr(0, text.size() - tail));
}

// The last line of a file or a cell may have no end, and then neither has the new last one.
void leave_last_line_open(Change& last, std::size_t size) {
  if (last.range.end <= size) return;
  last.range.end = size;
  if (last.range.begin > size) {
    last.range.begin = size;
    last.text.insert(0, "\n");
  } else if (last.text.empty() && last.range.begin > 0) {
    --last.range.begin;
  }
  if (last.text.ends_with('\n')) last.text.pop_back();
}

}  // namespace

std::size_t Changes::add(Change change) {
  changes_.push_back(std::move(change));
  return changes_.size() - 1;
}

void Changes::replace(const Range& range, std::string text) {
  const char previous = range.begin > 0 ? lines_.sign(range.begin - 1) : '\n';
  const bool follows_operand =
      is_word_character(previous) || std::string_view(")]}\".").find(previous) != std::string_view::npos;
  const bool is_whole_lines =
      previous == '\n' && range.end == lines_.line_start(range.end) && (text.empty() || text.ends_with('\n'));
  const Rank rank = is_whole_lines ? Rank::lines_before : follows_operand ? Rank::suffix : Rank::prefix;
  if (text != lines_.at(range)) add({range, std::move(text), rank, is_whole_lines});
}

Change Changes::removal(const Range& range) const {
  const std::size_t next = lines_.after_spaces(range.end);
  if (!lines_.begins_line(range.begin) || lines_.sign(next) != '\n') return {{range.begin, next}};
  return {.range = {lines_.line_start(range.begin), next + 1}, .is_whole_lines = true};
}

bool Changes::inserts_statements_in(const Range& range, std::size_t except) const {
  for (std::size_t index = 0; index < changes_.size(); ++index) {
    if (index != except && !changes_[index].anchor.empty() && range.holds(changes_[index].range)) return true;
  }
  return false;
}

void Changes::reindent(const Shift& shift) {
  if (shift.from == shift.to) return;
  require(lines_.is_python(shift.range));
  for (const Range& other : shifted_)
    require(other.end <= shift.range.begin || shift.range.end <= other.begin);
  shifted_.push_back(shift.range);

  std::vector<Range> gone;  // where no line begins any more
  for (Change& change : changes_) {
    if (lies_in(change, shift)) reindent_text(change, shift);
    if (!change.range.empty() && shift.range.holds(change.range))
      gone.push_back(change.is_whole_lines ? change.range
                                           : Range{change.range.begin + 1, change.range.end + 1});
  }
  const std::size_t shared = std::ranges::mismatch(shift.from, shift.to).in1 - shift.from.begin();
  for (std::size_t start = lines_.line_start(shift.range.begin); start < shift.range.end;
       start = lines_.next_line(start)) {
    const Range margin = lines_.margin(start);
    const bool is_gone = std::ranges::any_of(gone, [&](const Range& range) {
      return range.holds({start, start + 1});
    });
    if ((!shift.is_whole_lines && start <= shift.range.begin) || is_gone || lines_.is_in_string(start) ||
        lines_.is_blank_line(start) || !lines_.at(margin).starts_with(shift.from))
      continue;
    add({{margin.begin + shared, margin.begin + shift.from.size()}, shift.to.substr(shared), Rank::margin});
  }
}

std::string Changes::copy(const Shift& shift) const { return Changes(lines_).take(shift); }

std::string Changes::take(const Shift& shift) {
  require(lines_.is_python(shift.range));
  Changes inner(lines_);
  for (Change& change : changes_) {
    if (!lies_in(change, shift)) continue;
    inner.add(change);
    change = {};
  }
  inner.reindent(shift);
  return inner.applied(shift.range);
}

void Changes::keep_comment(const Range& comment) {
  std::size_t start = lines_.logical_start(comment.begin);
  for (const Change& change : joined()) {
    if (change.range.begin < start && start < change.range.end)
      start = lines_.logical_start(change.range.begin);
  }
  require(lines_.is_python({start, lines_.next_line(start)}));
  add({{start, start},
       fmt::format("{}{}\n", lines_.at(lines_.margin(start)), lines_.at(comment)),
       Rank::header,
       true});
}

// In order, and those that touch as one.
std::vector<Change> Changes::joined() const {
  std::vector<Change> ordered = changes_;
  std::erase_if(ordered, is_void);
  std::ranges::stable_sort(ordered, {}, [](const Change& change) {
    const auto depth = static_cast<std::ptrdiff_t>(change.rank == Rank::lines_after ? change.depth : 0);
    return std::tuple(change.range.begin, change.range.end, change.rank, -depth);
  });
  std::vector<Change> all;
  for (Change& change : ordered) {
    if (all.empty() || all.back().range.end < change.range.begin) {
      all.push_back(std::move(change));
    } else {
      require(all.back().range.end == change.range.begin);
      all.back().range.end = change.range.end;
      all.back().text += change.text;
    }
  }
  return all;
}

std::string Changes::applied(const Range& range) const {
  std::string text;
  std::size_t copied = range.begin;
  for (const Change& change : joined()) {
    text.append(lines_.at({copied, change.range.begin})).append(change.text);
    copied = change.range.end;
  }
  return text.append(lines_.at({copied, range.end}));
}

std::vector<Edit> Changes::edits() const {
  const Source& source = lines_.source();
  std::vector<Change> all = joined();
  if (!all.empty()) leave_last_line_open(all.back(), source.text().whole().size());
  std::vector<Edit> edits;
  for (Change& change : all) {
    trim(change, lines_.at(change.range));
    if (!is_void(change))
      edits.push_back(
          {source.path(), source.text().span(change.range.begin, change.range.end), std::move(change.text)});
  }
  return edits;
}

}  // namespace whygrad::edits
