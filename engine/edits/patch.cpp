#include "engine/edits/patch.hpp"

#include <algorithm>
#include <span>

#include <fmt/core.h>

#include "engine/syntax/utf8.hpp"

namespace whygrad::edits {
namespace {

using LineViews = std::span<const std::string_view>;

std::vector<std::string_view> lines_with_ends(std::string_view text) {
  std::vector<std::string_view> lines;
  for (; !text.empty(); text.remove_prefix(lines.back().size()))
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
  return lines;
}

// A sign for each line of the shortest edit script, by Myers's algorithm. Row d of `reach` says how many old
// lines a script of d changes can get through, for each number of removals among those changes.
std::string shortest_script(LineViews before, LineViews after) {
  constexpr std::size_t most_changes = 4000;  // memory grows with their square
  std::vector<std::vector<std::size_t>> reach;
  const auto ends_in_addition = [&](std::size_t changes, std::size_t removals) {
    return removals == 0 ||
           (removals < changes && reach[changes - 1][removals - 1] < reach[changes - 1][removals]);
  };
  const auto after_last_change = [&](std::size_t changes, std::size_t removals) -> std::size_t {
    if (changes == 0) return 0;
    return ends_in_addition(changes, removals) ? reach[changes - 1][removals]
                                               : reach[changes - 1][removals - 1] + 1;
  };
  const auto script_to = [&](std::size_t changes, std::size_t removals) {
    std::string signs;
    for (;; --changes) {
      signs.append(reach[changes][removals] - after_last_change(changes, removals), ' ');
      if (changes == 0) return std::string(signs.rbegin(), signs.rend());
      signs += ends_in_addition(changes, removals) ? '+' : '-';
      if (signs.back() == '-') --removals;
    }
  };
  for (std::size_t changes = 0; changes <= most_changes; ++changes) {
    reach.emplace_back();
    for (std::size_t removals = 0; removals <= changes; ++removals) {
      std::size_t old_line = after_last_change(changes, removals);
      std::size_t new_line = old_line + changes - 2 * removals;
      for (; old_line < before.size() && new_line < after.size() && before[old_line] == after[new_line];
           ++new_line)
        ++old_line;
      reach.back().push_back(old_line);
      if (old_line == before.size() && new_line == after.size()) return script_to(changes, removals);
    }
  }
  return std::string(before.size(), '-') + std::string(after.size(), '+');
}

std::string line_range(int first, const DiffHunk& hunk, char absent) {
  const auto count = std::ssize(hunk.lines) - std::ranges::count(hunk.lines, absent, &DiffLine::sign);
  return count == 1 ? std::to_string(first) : fmt::format("{},{}", count == 0 ? first - 1 : first, count);
}

// A tab ends a name that has spaces, and an awkward one is quoted as in C.
std::string header_name(const std::string& name) {
  const bool is_text = utf8::is_valid(name);
  std::string escaped;
  for (const char character : name) {
    const auto byte = static_cast<unsigned char>(character);
    const bool plain = byte >= ' ' && byte != 0x7F && byte != '"' && byte != '\\' && (is_text || byte < 0x80);
    escaped += plain ? std::string(1, character) : fmt::format("\\{:03o}", byte);
  }
  if (escaped != name || name.ends_with(' ')) return '"' + escaped + '"';
  return name.find(' ') == std::string::npos ? name : name + '\t';
}

}  // namespace

std::vector<DiffHunk> diff_lines(std::string_view before, std::string_view after, int context) {
  const std::vector<std::string_view> old_lines = lines_with_ends(before);
  const std::vector<std::string_view> new_lines = lines_with_ends(after);
  const std::string signs = shortest_script(old_lines, new_lines);
  std::vector<bool> shown(signs.size());
  for (std::ptrdiff_t at = 0; at < std::ssize(signs); ++at) {
    if (signs[at] == ' ') continue;
    std::fill(shown.begin() + std::max<std::ptrdiff_t>(at - context, 0),
              shown.begin() + std::min(at + context + 1, std::ssize(signs)), true);
  }

  std::vector<DiffHunk> hunks;
  int old_line = 0;
  int new_line = 0;
  for (std::size_t at = 0; at < signs.size(); ++at) {
    const char sign = signs[at];
    if (shown[at]) {
      if (at == 0 || !shown[at - 1]) hunks.push_back({old_line + 1, new_line + 1});
      hunks.back().lines.push_back(
          {sign, std::string(sign == '+' ? new_lines[new_line] : old_lines[old_line])});
    }
    if (sign != '+') ++old_line;
    if (sign != '-') ++new_line;
  }
  return hunks;
}

// There is no `diff --git` line. With one, git takes the path from the top of the repository, and silently
// skips the file if the patch was made and applied in a folder below.
std::string unified_diff(std::string_view path, std::string_view before, std::string_view after) {
  if (before == after) return {};
  std::string patch = fmt::format("--- {}\n+++ {}\n", header_name(fmt::format("a/{}", path)),
                                  header_name(fmt::format("b/{}", path)));
  for (const DiffHunk& hunk : diff_lines(before, after)) {
    patch += fmt::format("@@ -{} +{} @@\n", line_range(hunk.old_line, hunk, '+'),
                         line_range(hunk.new_line, hunk, '-'));
    for (const DiffLine& line : hunk.lines) {
      patch += line.sign + line.text;
      if (!line.text.ends_with('\n')) patch += "\n\\ No newline at end of file\n";
    }
  }
  return patch;
}

}  // namespace whygrad::edits
