#include "tests/support/random_edits.hpp"

#include <cstdlib>

#include "tests/engine/edits/written.hpp"

namespace whygrad::edits {
namespace {

// Python in every layout that people use, and some that they should not.
class UntidyProgram {
 public:
  explicit UntidyProgram(std::mt19937& random) : random_(random), step_(pick({"  ", "    ", "\t"})) {}

  std::string text() {
    std::string code = block("", 2);
    if (one_in(4)) code.pop_back();
    return code;
  }

 private:
  bool one_in(unsigned count) { return random_() % count == 0; }
  std::string pick(std::initializer_list<const char*> choices) {
    return choices.begin()[random_() % choices.size()];
  }
  std::string comment() { return fmt::format("# é{}", ++comments_); }
  std::string line_end() { return one_in(4) ? "  " + comment() + "\n" : "\n"; }

  // In a form, `@` is an operand and `~` a place inside brackets where the line may break.
  std::string expression(int depth) {
    if (depth == 0 || one_in(5)) return pick({"a", "ñ", "2", "'#'", "self.w", "'''x\n  # y\n'''", "f'{a}'"});
    std::string text;
    for (const char c :
         pick({"@ + @", "@ * @", "@ ** @", "-@", "(~@ - ~@)", "f(~@, ~k=@,~)", "(@).m()", "(a ~.m(@) ~.n())",
               "a[@, ~@]", "(@ if @ else ~@)", "(@ and ~@)", "(not @)", "(@ < @)", "g(@ for i in ~@)",
               "(lambda: @)", "[~@, ~@]", "{@: @, **@}", "@ + \\\n @"})) {
      if (c == '@') {
        text += expression(depth - 1);
      } else if (c != '~') {
        text += c;
      } else if (one_in(4)) {
        text += line_end() + pick({"", "   ", "\t\t"});
      }
    }
    return text;
  }

  std::string simple_statements() {
    std::string text;
    do {
      text += (text.empty() ? "" : pick({"; ", ";", "; \\\n"})) +
              pick({"x = ", "x += ", "x: T = ", "y, z = 1, ", "q @ "});
      text += expression(2);
    } while (one_in(5));
    return text + (one_in(12) ? ";" : "") + line_end();
  }

  std::string clause(const std::string& header, const std::string& margin, int depth) {
    if (one_in(5)) return margin + header + pick({": ", ":"}) + simple_statements();
    const std::string head = margin + header + ":" + line_end();
    return head + block(margin + step_, depth - 1);
  }

  std::string block(const std::string& margin, int depth) {
    std::string text;
    for (auto count = 1 + random_() % 3; count > 0; --count) {
      if (one_in(6)) text += pick({"\n", "\n\n", "\f\n", " \n"});
      if (one_in(5)) text += (one_in(4) ? "" : margin) + comment() + "\n";
      if (depth == 0 || one_in(2)) {
        text += (one_in(30) ? "\f" : "") + margin + simple_statements();
        continue;
      }
      const std::string header =
          pick({"if c", "for i in r", "with t as u", "with (s,\n t)", "def f(x)", "try", "while(c)"});
      if (header == "def f(x)" && one_in(2)) text += margin + "@d" + line_end();
      text += clause(header, margin, depth);
      if (header == "try") text += clause("except E", margin, depth);
      if (header == "if c" && one_in(2)) text += clause("elif d", margin, depth);
      if (header == "if c" && one_in(2)) text += clause("else", margin, depth);
    }
    return text;
  }

  std::mt19937& random_;
  std::string step_;
  int comments_ = 0;
};

int setting(const char* name, int otherwise) {
  const char* given = std::getenv(name);
  return given != nullptr ? std::stoi(given) : otherwise;
}

TEST_CASE("an edit gives the tree that was meant, in any layout") {
  const int first = setting("WHYGRAD_SEED", 0);
  for (int seed = first; seed < first + setting("WHYGRAD_PROGRAMS", 300); ++seed) {
    std::mt19937 random(seed);
    const std::string code = UntidyProgram(random).text();
    CAPTURE(seed);
    CAPTURE(code);
    const auto source = parsed(code);
    testing::RandomEdit edit(*source, random);
    // One step must be made. Several may be in each other's way.
    for (int steps = 0, tries = 0; steps < 3 && tries < 10; ++tries) {
      if (edit.add_step()) CHECK(edit.fault(++steps > 1) == "");
    }
  }
}

}  // namespace
}  // namespace whygrad::edits
