#include "engine/edits/rewriting/lists.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "engine/edits/precedence.hpp"

namespace whygrad::edits {

ListEditor::List& ListEditor::list_of(const Expr* expression) {
  const auto* call = as<syntax::Call>(expression);
  const auto* display = as<syntax::Display>(expression);
  require(call != nullptr || display != nullptr);
  const auto known = std::ranges::find(lists_, expression, &List::expression);
  if (known != lists_.end()) return *known;

  List& list = lists_.emplace_back(List{expression});
  for (const Expr* item : call != nullptr ? call->arguments : display->items)
    list.items.push_back(lines_.range(item->bracketed));
  if (call != nullptr) {
    for (const syntax::KeywordArgument& keyword : call->keywords)
      list.items.push_back(lines_.range(keyword.extent));
  }
  std::ranges::sort(list.items, {}, &Range::begin);
  list.removed.resize(list.items.size());
  return list;
}

void ListEditor::remove(const Expr* list, const Expr* item) {
  List& found = list_of(list);
  require(lines_.source().parent(item) == list);
  const auto own = std::ranges::find(found.items, lines_.range(item->bracketed).end, &Range::end);
  require(own != found.items.end());
  found.removed[own - found.items.begin()] = true;
}

void ListEditor::append(const Expr* list, const std::string& keyword, const Pattern& pattern) {
  List& found = list_of(list);
  require(keyword.empty() || as<syntax::Call>(list) != nullptr);
  found.added.push_back(keyword + (keyword.empty() ? "" : "=") + expressions_.item(list, pattern));
}

void ListEditor::remove(const std::vector<Range>& items, const std::vector<bool>& removed) {
  lists_.push_back({nullptr, items, removed});
}

Range ListEditor::with_comma(const Range& item) const {
  const std::size_t next = lines_.next_sign(item.end);
  return lines_.sign(next) == ',' ? Range{item.begin, next + 1} : item;
}

bool ListEditor::has_own_line(const Range& item) const {
  return lines_.bracket_depth(item.begin) > 0 && lines_.begins_line(item.begin) &&
         lines_.ends_line(with_comma(item).end);
}

void ListEditor::remove_items(const List& list) {
  const std::vector<Range>& items = list.items;
  for (std::size_t first = 0, end = 0; first < items.size(); first = end + 1) {
    for (end = first; end < items.size() && list.removed[end];) ++end;
    if (first == end) continue;
    const Range run{items[first].begin, items[end - 1].end};
    const bool is_all = first == 0 && end == items.size();
    if (is_all) {
      const std::size_t opened = lines_.text().find_last_not_of(" \t\n", run.begin - 1) + 1;
      const bool follows_comment = lines_.sign(opened - 1) == '#' || lines_.sign(opened - 1) == '\\';
      changes_.add({{follows_comment ? run.begin : opened, lines_.range(list.expression->extent).end - 1}});
    } else if (has_own_line(run)) {
      changes_.add(changes_.removal(with_comma(run)));
    } else if (end < items.size()) {
      // A comment that follows on this line stays on it.
      const Range own = with_comma(run);
      const bool ends_line = first > 0 && !lines_.begins_line(run.begin) && lines_.ends_line(own.end);
      changes_.add(
          {ends_line ? Range{lines_.before_spaces(run.begin), own.end} : Range{run.begin, items[end].begin}});
    } else {
      changes_.add({{items[first - 1].end, run.end}});
    }
  }
}

void ListEditor::add_items(const List& list) {
  const std::string in_one_line = fmt::to_string(fmt::join(list.added, ", "));
  const auto add = [&](std::size_t at, std::string text) {
    changes_.add({{at, at}, std::move(text), Rank::item});
  };
  if (list.items.empty()) return add(lines_.range(list.expression->extent).end - 1, in_one_line);

  const Range& last = list.items.back();
  const auto* call = as<syntax::Call>(list.expression);
  if (call != nullptr && !call->arguments.empty() && is_bare_generator(call->arguments.front())) {
    changes_.add({{last.begin, last.begin}, "(", Rank::margin});
    add(last.end, ")");
  }
  const bool has_comma = with_comma(last) != last;
  const bool is_one_to_a_line = lines_.bracket_depth(last.begin) > 0 && lines_.begins_line(last.begin) &&
                                (list.items.size() > 1 || has_comma);
  if (!is_one_to_a_line) return add(last.end, ", " + in_one_line);
  const std::string line = fmt::format("\n{}", lines_.at(lines_.margin(last.begin)));
  const std::string items = fmt::format("{}{}", line, fmt::join(list.added, "," + line));
  if (!has_own_line(last)) return add(last.end, "," + items);
  if (!has_comma) add(last.end, ",");
  add(lines_.next_line(with_comma(last).end) - 1, has_comma ? items + "," : items);
}

void ListEditor::finish() {
  for (List& list : lists_) {
    const std::size_t left = std::ranges::count(list.removed, false) + list.added.size();
    const auto* display = as<syntax::Display>(list.expression);
    const bool is_tuple = display != nullptr && display->kind == syntax::Collection::tuple;
    const bool is_bare = is_tuple && !list.items.empty() &&
                         list.items.front().begin == lines_.range(list.expression->extent).begin;
    require(left > 0 || (!is_bare && (display == nullptr || display->kind != syntax::Collection::set)));
    const bool lacks_comma =
        is_tuple && left == 1 && (list.items.empty() || with_comma(list.items.back()) == list.items.back());
    if (lacks_comma && !list.added.empty()) list.added.back() += ',';

    if (!list.added.empty() && !list.items.empty() && list.removed.back()) {
      changes_.add({list.items.back(), fmt::to_string(fmt::join(list.added, ", "))});
      list.removed.back() = false;
    } else if (!list.added.empty()) {
      add_items(list);
    } else if (lacks_comma) {
      const std::size_t kept = std::ranges::find(list.removed, false) - list.removed.begin();
      const bool keeps_its_comma =
          kept + 1 < list.items.size() && has_own_line({list.items[kept + 1].begin, list.items.back().end});
      if (!keeps_its_comma) changes_.add({{list.items[kept].end, list.items[kept].end}, ",", Rank::item});
    }
    remove_items(list);
  }
}

}  // namespace whygrad::edits
