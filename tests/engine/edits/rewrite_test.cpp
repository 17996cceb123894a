#include "engine/edits/rewrite.hpp"

#include <doctest/doctest.h>

namespace whygrad::edits {
namespace {

const Expr* written_as(const Source& source, std::string_view code) {
  const std::size_t at = source.text().whole().find(code);
  return source.expression_at(source.text().span(at, at + code.size()));
}

// With the first argument of `call` as the pattern's operand.
std::string replaced(const std::string& code, std::string_view call, std::string_view pattern) {
  const auto source = Source::parse(code);
  const Expr* target = written_as(*source, call);
  return apply_edits("", code, Rewrite(*source).replace(target, pattern, {argument(target, 0)}).edits());
}

TEST_CASE("a replacement has brackets where it needs them") {
  CHECK(replaced("y = 2 * f(a + b)\n", "f(a + b)", "$0") == "y = 2 * (a + b)\n");
  CHECK(replaced("y = 2 + f(a * b)\n", "f(a * b)", "$0") == "y = 2 + a * b\n");
  CHECK(replaced("y = f(a + b)\n", "f(a + b)", "$0.mean()") == "y = (a + b).mean()\n");
  CHECK(replaced("y = -f(a)\n", "f(a)", "$0 + g($0)") == "y = -(a + g(a))\n");
  CHECK(replaced("y = f(a +\n      b)\n", "f(a +\n      b)", "$0") == "y = (a +\n      b)\n");
}

TEST_CASE("a library's name is spelt as the file imports it") {
  CHECK(replaced("import torch as th\nf(a)\n", "f(a)", "$torch.sqrt($0)") ==
        "import torch as th\nth.sqrt(a)\n");
  CHECK(replaced("import os\nf(a)\n", "f(a)", "$torch.sqrt($0)") ==
        "import torch\nimport os\ntorch.sqrt(a)\n");
}

TEST_CASE("statements move into a block with their comments") {
  const std::string code = "a = 1  # first\nwith t:\n  b = 2\nc = 3\n";
  const auto source = Source::parse(code);
  const std::vector<const Stmt*>& all = source->statements();
  CHECK(
      apply_edits(
          "", code,
          Rewrite(*source).move_before(all[2], all[0], all[0]).move_after(all[2], all[3], all[3]).edits()) ==
      "with t:\n  a = 1  # first\n  b = 2\n  c = 3\n");
}

}  // namespace
}  // namespace whygrad::edits
