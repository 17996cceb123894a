#include "engine/edits/revision.hpp"

#include <algorithm>
#include <iterator>
#include <tuple>

#include "engine/edits/source.hpp"

namespace whygrad::edits {
namespace {

void sort_by_place(std::vector<Edit>& edits) {
  std::ranges::stable_sort(edits, {}, [](const Edit& edit) { return std::tie(edit.file, edit.span); });
}

bool runs_into(const Edit& edit, const Edit& next) {
  return edit.file == next.file &&
         std::pair(next.span.line, next.span.column) < std::pair(edit.span.end_line, edit.span.end_column);
}

// Python before 3.11 tells only the line, which then stands for all of it.
Span with_columns(const Text& text, const Span& span) {
  if (span.column > 0) return span;
  const int last = std::max(span.line, span.end_line);
  return text.span(text.offset(span.line, 1), text.offset(last, 1) + text.line(last).size());
}

}  // namespace

std::optional<std::vector<Edit>> combined(std::vector<Edit> first, const std::vector<Edit>& second) {
  const auto own = std::ssize(first);
  for (const Edit& edit : second) {
    if (std::count(first.begin(), first.begin() + own, edit) == 0) first.push_back(edit);
  }
  sort_by_place(first);
  if (std::ranges::adjacent_find(first, runs_into) != first.end()) return std::nullopt;
  return first;
}

Revision::Revision(SourceReader original, std::vector<Edit> edits)
    : original_(std::move(original)), edits_(std::move(edits)) {
  sort_by_place(edits_);
  for (std::size_t index = 0; index < edits_.size(); ++index) {
    const Edit& edit = edits_[index];
    const Text& text = original_(edit.file)->text();
    if (!files_.contains(edit.file))
      files_.emplace(edit.file, File{&text, Text(apply_edits(edit.file, text.whole(), edits_)), {}});
    std::vector<Change>& changes = files_.at(edit.file).changes;
    const Bytes replaced{text.begin(edit.span), text.end(edit.span)};
    const Change last = changes.empty() ? Change() : changes.back();
    const std::size_t begin = last.edited.end + (replaced.begin - last.original.end);
    changes.push_back({replaced, {begin, begin + edit.replacement.size()}, index});
  }
}

Revision Revision::then(const std::vector<Edit>& later) const {
  std::vector<Edit> composed;
  std::ranges::copy_if(later, std::back_inserter(composed),
                       [&](const Edit& edit) { return !files_.contains(edit.file); });
  for (const auto& [path, file] : files_) compose(path, file, later, composed);
  return Revision(original_, std::move(composed));
}

// Goes through the edited text, and takes the changes and the later edits in runs that touch each other.
void Revision::compose(const std::string& path, const File& file, std::vector<Edit> later,
                       std::vector<Edit>& composed) const {
  std::erase_if(later, [&](const Edit& edit) { return edit.file != path; });
  sort_by_place(later);
  const Text& text = file.edited;
  auto change = file.changes.begin();
  auto edit = later.begin();
  Change passed;
  const auto in_original = [&](std::size_t at) { return passed.original.end + (at - passed.edited.end); };
  while (edit != later.end()) {
    for (; change != file.changes.end() && change->edited.end < text.begin(edit->span); passed = *change++)
      composed.push_back(edits_[change->edit]);
    std::size_t copied = text.begin(edit->span);
    if (change != file.changes.end()) copied = std::min(copied, change->edited.begin);
    const std::size_t original_begin = in_original(copied);
    std::size_t end = copied;
    std::string replacement;
    while (true) {
      if (change != file.changes.end() && change->edited.begin <= end) {
        end = std::max(end, change->edited.end);
        passed = *change++;
      } else if (edit != later.end() && text.begin(edit->span) <= end) {
        replacement.append(text.whole(), copied, text.begin(edit->span) - copied).append(edit->replacement);
        copied = text.end(edit++->span);
        end = std::max(end, copied);
      } else {
        break;
      }
    }
    replacement.append(text.whole(), copied, end - copied);
    const Span span = file.original->span(original_begin, in_original(end));
    if (replacement != file.original->at(span)) composed.push_back({path, span, std::move(replacement)});
  }
  for (; change != file.changes.end(); ++change) composed.push_back(edits_[change->edit]);
}

std::map<std::string, std::string> Revision::texts() const {
  std::map<std::string, std::string> texts;
  for (const auto& [path, file] : files_) texts.emplace(path, file.edited.whole());
  return texts;
}

std::vector<Hunk> Revision::hunks() const {
  std::vector<Hunk> hunks;
  for (const auto& [path, file] : files_)
    std::ranges::move(hunks_of(path, file.original->whole(), edits_), std::back_inserter(hunks));
  return hunks;
}

// Text that is added right before or after a span is no part of it.
Revision::Bytes Revision::carry(const std::vector<Change>& changes, Bytes Change::*from, Bytes Change::*to,
                                Bytes bytes) {
  Bytes carried = bytes;
  for (const Change& change : changes) {
    const Bytes here = change.*from;
    const Bytes there = change.*to;
    if (bytes.begin >= here.begin)
      carried.begin = bytes.begin >= here.end ? there.end + (bytes.begin - here.end) : there.begin;
    if (bytes.end > here.begin) carried.end = there.end + (std::max(bytes.end, here.end) - here.end);
  }
  return {carried.begin, std::max(carried.begin, carried.end)};
}

Span Revision::to_original(const std::string& file, const Span& edited) const {
  const auto found = files_.find(file);
  if (found == files_.end() || edited.line == 0) return edited;
  const File& it = found->second;
  const Span span = with_columns(it.edited, edited);
  const Bytes bytes =
      carry(it.changes, &Change::edited, &Change::original, {it.edited.begin(span), it.edited.end(span)});
  const Span original = it.original->span(bytes.begin, bytes.end);
  return edited.column > 0 ? original
                           : Span{original.line, 0, edited.end_line > 0 ? original.end_line : 0, 0};
}

Span Revision::to_edited(const std::string& file, const Span& original) const {
  const auto found = files_.find(file);
  if (found == files_.end() || original.line == 0) return original;
  const File& it = found->second;
  const Span span = with_columns(*it.original, original);
  const Bytes bytes = carry(it.changes, &Change::original, &Change::edited,
                            {it.original->begin(span), it.original->end(span)});
  const Span edited = it.edited.span(bytes.begin, bytes.end);
  return original.column > 0 ? edited : Span{edited.line, 0, original.end_line > 0 ? edited.end_line : 0, 0};
}

bool Revision::touches(const std::string& file, const Span& edited) const {
  const auto found = files_.find(file);
  if (found == files_.end() || edited.line == 0) return false;
  const Text& text = found->second.edited;
  const Span lines = with_columns(text, {edited.line, 0, edited.end_line, 0});
  return std::ranges::any_of(found->second.changes, [&](const Change& change) {
    return change.edited.end > text.begin(lines) && change.edited.begin <= text.end(lines);
  });
}

}  // namespace whygrad::edits
