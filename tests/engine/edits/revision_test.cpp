#include "engine/edits/revision.hpp"

#include <algorithm>
#include <memory>
#include <random>
#include <string>

#include <doctest/doctest.h>

#include "engine/edits/source.hpp"

namespace whygrad::edits {
namespace {

Revision unrevised(const std::string& text) {
  const std::shared_ptr<const Source> source = Source::parse("a.py", text, "pass\n");
  return Revision([source](const std::string& /*path*/) { return source.get(); });
}

std::vector<Edit> random_edits(std::mt19937& random, const Text& text) {
  const std::string replacements[] = {"", "x", "yy\n", "\n", "zzz"};
  std::vector<Edit> edits;
  for (std::size_t at = random() % 6; at <= text.whole().size() && edits.size() < 5; at += random() % 7) {
    const std::size_t end = std::min(at + random() % 4, text.whole().size());
    edits.push_back({"a.py", text.span(at, end), replacements[random() % std::size(replacements)]});
    at = end;
  }
  return edits;
}

TEST_CASE("rounds of random edits compose to edits of the original text") {
  const std::string original = "abc def\nghi\n\njkl mno pq\n";
  for (unsigned seed = 0; seed < 500; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    Revision revision = unrevised(original);
    std::string text = original;
    for (int round = 0; round < 4; ++round) {
      const std::vector<Edit> edits = random_edits(random, Text(text));
      text = apply_edits("a.py", text, edits);
      revision = revision.then(edits);
      REQUIRE(combined(revision.edits(), {}).has_value());
      REQUIRE(apply_edits("a.py", original, revision.edits()) == text);
    }
  }
}

TEST_CASE("a later edit joins only the earlier one that it touches") {
  const Edit apart{"a.py", {2, 1, 2, 2}, "why"};
  const Revision revision = unrevised("x = f(é)\ny = 1\n")
                                .then({{"a.py", {1, 5, 1, 9}, "g(é)"}, apart})
                                .then({{"a.py", {1, 7, 1, 8}, "2"}});
  CHECK(revision.edits() == std::vector<Edit>{{"a.py", {1, 5, 1, 9}, "g(2)"}, apart});
}

TEST_CASE("places are carried both ways") {
  const Revision revision = unrevised("a = cut(b) + c\nd = a\n")
                                .then({{"a.py", {1, 1, 1, 1}, "import e\n"}, {"a.py", {1, 5, 1, 11}, "b"}});
  CHECK(revision.to_edited("a.py", {1, 14, 1, 15}) == Span{2, 9, 2, 10});
  CHECK(revision.to_original("a.py", {2, 9, 2, 10}) == Span{1, 14, 1, 15});
  CHECK(revision.to_original("a.py", {2, 5, 2, 6}) == Span{1, 5, 1, 11});
  CHECK(revision.to_edited("a.py", {1, 1, 1, 2}) == Span{2, 1, 2, 2});
  CHECK(revision.to_original("a.py", {3, 0, 0, 0}) == Span{2, 0, 0, 0});
  CHECK(revision.to_original("b.py", {3, 1, 3, 2}) == Span{3, 1, 3, 2});
  CHECK(revision.touches("a.py", {2, 9, 2, 10}));
  CHECK_FALSE(revision.touches("a.py", {3, 1, 3, 2}));
}

TEST_CASE("edits combine unless they overlap, and a shared one is made once") {
  const Edit import{"a.py", {1, 1, 1, 1}, "import e\n"};
  const Edit left{"a.py", {1, 1, 1, 4}, "l"};
  const Edit right{"a.py", {1, 4, 1, 6}, "r"};
  CHECK(combined({import, right}, {import, left}) == std::vector{import, left, right});
  CHECK_FALSE(combined({left}, {{"a.py", {1, 3, 1, 5}, "m"}}).has_value());
}

}  // namespace
}  // namespace whygrad::edits
