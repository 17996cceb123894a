#include "engine/edits/patch.hpp"

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include <doctest/doctest.h>

namespace whygrad::edits {
namespace {

std::string one_letter_a_line(std::string_view letters) {
  std::string text;
  for (const char letter : letters) text += {letter, '\n'};
  return text;
}

std::size_t longest_common_subsequence(const std::string& first, const std::string& second) {
  std::vector<std::size_t> row(second.size() + 1);
  for (const char letter : first) {
    const std::vector<std::size_t> above = row;
    for (std::size_t at = 0; at < second.size(); ++at)
      row[at + 1] = letter == second[at] ? above[at] + 1 : std::max(row[at], above[at + 1]);
  }
  return row.back();
}

TEST_CASE("a patch has a hunk for each group of changes, with three lines around it") {
  CHECK(unified_diff("m.py", one_letter_a_line("abcdefghijkl"), one_letter_a_line("aXcdefghijkYl")) ==
        "--- a/m.py\n+++ b/m.py\n"
        "@@ -1,5 +1,5 @@\n a\n-b\n+X\n c\n d\n e\n"
        "@@ -9,4 +9,5 @@\n i\n j\n k\n+Y\n l\n");
  CHECK(unified_diff("m.py", "a\n", "a\n").empty());
}

TEST_CASE("a patch marks a last line that has no end, and counts an empty side from zero") {
  CHECK(unified_diff("m.py", "", "a") ==
        "--- a/m.py\n+++ b/m.py\n@@ -0,0 +1 @@\n+a\n\\ No newline at end of file\n");
}

TEST_CASE("a diff holds both texts, and changes the fewest lines") {
  std::mt19937 random(1);
  const auto letters = [&] {
    std::string word(random() % 12, 'a');
    for (char& letter : word) letter = "abc"[random() % 3];
    return word;
  };
  for (int round = 0; round < 500; ++round) {
    const std::string before = letters();
    const std::string after = letters();
    if (before == after) continue;
    CAPTURE(before);
    CAPTURE(after);
    const std::vector<DiffHunk> hunks = diff_lines(one_letter_a_line(before), one_letter_a_line(after), 100);
    REQUIRE(hunks.size() == 1);
    std::string old_side;
    std::string new_side;
    for (const DiffLine& line : hunks.front().lines) {
      if (line.sign != '+') old_side += line.text.front();
      if (line.sign != '-') new_side += line.text.front();
    }
    CHECK(old_side == before);
    CHECK(new_side == after);
    CHECK(hunks.front().lines.size() ==
          before.size() + after.size() - longest_common_subsequence(before, after));
  }
}

}  // namespace
}  // namespace whygrad::edits
