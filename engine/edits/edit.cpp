#include "engine/edits/edit.hpp"

#include <algorithm>

#include "engine/edits/text.hpp"
#include "engine/trace/text.hpp"

namespace whygrad::edits {
namespace {

void drop_unchanged_ends(Hunk& hunk) {
  std::vector<std::string>& removed = hunk.removed;
  std::vector<std::string>& added = hunk.added;
  const auto [first_removed, first_added] = std::ranges::mismatch(removed, added);
  hunk.line += static_cast<int>(first_removed - removed.begin());
  removed.erase(removed.begin(), first_removed);
  added.erase(added.begin(), first_added);
  while (!removed.empty() && !added.empty() && removed.back() == added.back()) {
    removed.pop_back();
    added.pop_back();
  }
}

}  // namespace

std::string apply_edits(std::string_view file, std::string text, std::vector<Edit> edits) {
  const Text old(std::move(text));
  std::ranges::stable_sort(edits, {}, &Edit::span);
  std::string edited;
  std::size_t copied = 0;
  for (const Edit& edit : edits) {
    if (edit.file != file) continue;
    edited.append(old.whole(), copied, old.begin(edit.span) - copied).append(edit.replacement);
    copied = old.end(edit.span);
  }
  return edited.append(old.whole(), copied);
}

std::vector<Hunk> hunks_of(std::string_view file, std::string text, std::vector<Edit> edits) {
  const Text old(std::move(text));
  std::erase_if(edits, [&](const Edit& edit) { return edit.file != file; });
  std::ranges::stable_sort(edits, {}, &Edit::span);
  std::vector<Hunk> hunks;
  for (auto edit = edits.begin(); edit != edits.end();) {
    const int first = edit->span.line;
    int last = first;
    std::vector<Edit> neighbours;
    for (; edit != edits.end() && edit->span.line <= last + 1; ++edit) {
      last = edit->span.end_line;
      neighbours.push_back(*edit);
      neighbours.back().span.line -= first - 1;
      neighbours.back().span.end_line -= first - 1;
    }
    const std::string lines(old.at({first, 1, last + 1, 1}));
    Hunk hunk{std::string(file), first, trace::split_lines(lines),
              trace::split_lines(apply_edits(file, lines, std::move(neighbours)))};
    drop_unchanged_ends(hunk);
    if (hunk.removed != hunk.added) hunks.push_back(std::move(hunk));
  }
  return hunks;
}

}  // namespace whygrad::edits
