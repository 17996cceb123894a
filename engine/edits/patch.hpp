#pragma once

#include <string>
#include <string_view>
#include <vector>

// Unified diffs. As for git and `patch`, a line is any bytes up to a `\n`.
namespace whygrad::edits {

struct DiffLine {
  char sign = ' ';   // `-` for a line that goes, `+` for one that comes
  std::string text;  // with its `\n`, unless the file ends without one
};

struct DiffHunk {
  int old_line = 1;
  int new_line = 1;
  std::vector<DiffLine> lines;
};

// The fewest lines that turn one text into the other, among some that stay.
std::vector<DiffHunk> diff_lines(std::string_view before, std::string_view after, int context = 3);

// What `git apply` and `patch -p1` take in the folder that `path` is relative to. Empty if nothing differs.
std::string unified_diff(std::string_view path, std::string_view before, std::string_view after);

}  // namespace whygrad::edits
