#include "engine/edits/rewrite.hpp"

#include "tests/engine/edits/written.hpp"

namespace whygrad::edits {
namespace {

// A file, and a Rewrite of it whose steps name expressions by their text and statements by their line.
struct Editing {
  explicit Editing(const std::string& code) : source(parsed(code)), rewrite(*source) {}

  const Expr* operator()(std::string_view code) const { return written(*source, code); }
  const Stmt* operator[](int line) const { return on_line(*source, line); }
  const Stmt* holding(std::string_view code) const { return source->statement_of(written(*source, code)); }

  std::string result() const {
    const std::vector<Edit> edits = rewrite.edits();
    return edits.empty() ? "refused" : apply_edits("", source->text().whole(), edits);
  }

  std::unique_ptr<Source> source;
  Rewrite rewrite;
};

#define EDITED(code, steps) \
  [&] {                     \
    Editing e(code);        \
    e.rewrite.steps;        \
    return e.result();      \
  }()

// The call of `f` gives way to the pattern, with its first argument as the operand.
std::string replaced(const std::string& code, std::string_view pattern) {
  Editing editing(code);
  for (const Stmt* statement : editing.source->statements()) {
    for (const Expr* call : expressions_in(statement)) {
      if (as<syntax::Call>(call) != nullptr && last_name(call) == "f")
        editing.rewrite.replace(call, pattern, {argument(call, 0)});
    }
  }
  return editing.result();
}

TEST_CASE("a replacement has brackets where it needs them, and nowhere else") {
  CHECK(replaced("y = 2 * f(a + b)\n", "$0") == "y = 2 * (a + b)\n");
  CHECK(replaced("y = 2 + f(a * b)\n", "$0") == "y = 2 + a * b\n");
  CHECK(replaced("y = f(a + b)\n", "$0.mean()") == "y = (a + b).mean()\n");
  CHECK(replaced("y = -f(a)\n", "$0 + g($0)") == "y = -(a + g(a))\n");
  CHECK(replaced("y = f(a +\n      b)\n", "$0") == "y = (a +\n      b)\n");
  CHECK(replaced("y = g(f(a +\n      b))\n", "$0") == "y = g(a +\n      b)\n");
  CHECK(replaced("y = f(\n    a * b,\n)\n", "$0") == "y = a * b\n");
  CHECK(replaced("y = f(x for x in r)\n", "g($0)") == "y = g(x for x in r)\n");
  CHECK(replaced("y = f(x for x in r)\n", "g($0, 1)") == "y = g((x for x in r), 1)\n");
  CHECK(replaced("y = f(a)if b else c\n", "$0") == "y = a if b else c\n");
  CHECK(replaced("é = 'ü' + f(ñ)  # ß\n", "g($0)") == "é = 'ü' + g(ñ)  # ß\n");
  CHECK(EDITED("y = (x > 0).float()\n", replace(e("x > 0"), "g($0)", {e("x")})) == "y = g(x).float()\n");
}

TEST_CASE("replacements nest") {
  CHECK(replaced("y = f(f(a) + b)\n", "$0 * 2") == "y = (a * 2 + b) * 2\n");
  CHECK(replaced("y = f(f(a))\n", "$0 - $0") == "y = a - a - (a - a)\n");
  CHECK(EDITED("y = g(a)\n", replace(e("g(a)"), "1").replace(e("a"), "b")) == "refused");
  CHECK(EDITED("y = g(a)\n", replace(e("a"), "$0.t()", {e("a")}).set_keyword(e("g(a)"), "k", "1")) ==
        "y = g(a.t(), k=1)\n");
}

TEST_CASE("new strings have the quotes of the file, and suit an f-string") {
  CHECK(replaced("y = f(a, 'k')\n", R"(g($0, "mean"))") == "y = g(a, 'mean')\n");
  CHECK(replaced("y = f\"{f(a):.2f}\"\n", R"(g($0, "mean"))") == "y = f\"{g(a, 'mean'):.2f}\"\n");
  CHECK(replaced("y = f'{f(a)}'\n", "g($0, 'mean')") == "refused");
}

TEST_CASE("arguments and items are added and removed in the list's own layout") {
  const std::string tall = "g(\n    a,  # first\n    b,\n)\n";
  const auto whole = [](const Editing& e) { return operands(e[1]).back(); };
  CHECK(EDITED("g()\n", set_keyword(whole(e), "k", "1").set_keyword(whole(e), "j", "2")) == "g(k=1, j=2)\n");
  CHECK(EDITED("g(k=0)\n", set_keyword(whole(e), "k", "1")) == "g(k=1)\n");
  CHECK(EDITED("g(x for x in r)\n", set_keyword(whole(e), "k", "1")) == "g((x for x in r), k=1)\n");
  CHECK(EDITED(tall, set_keyword(whole(e), "k", "1")) == "g(\n    a,  # first\n    b,\n    k=1,\n)\n");
  CHECK(EDITED("g(a,\n  b  # last\n)\n", set_keyword(whole(e), "k", "1")) ==
        "g(a,\n  b,  # last\n  k=1\n)\n");
  CHECK(EDITED(tall, remove_item(whole(e), e("b"))) == "g(\n    a,  # first\n)\n");
  CHECK(EDITED(tall, remove_item(whole(e), e("a"))) == "g(\n    # first\n    b,\n)\n");
  CHECK(EDITED("g(a, b, k=c)\n", remove_item(whole(e), e("b")).remove_item(whole(e), e("c"))) == "g(a)\n");
  CHECK(EDITED("g(a, k=c)\n", remove_item(whole(e), e("c")).set_keyword(whole(e), "j", "1")) ==
        "g(a, j=1)\n");
  CHECK(EDITED("g(\n  a,\n)\n", remove_item(whole(e), e("a"))) == "g()\n");
  CHECK(EDITED("y = (a, b)\n", remove_item(whole(e), e("b"))) == "y = (a,)\n");
  CHECK(EDITED("y = [a]\n", append_item(whole(e), "*$0", {e("y")})) == "y = [a, *y]\n");
}

TEST_CASE("no comment is lost") {
  CHECK(replaced("if c:\n  y = f(  # why\n    a,  # what\n  )\n", "$0") ==
        "if c:\n  # why\n  # what\n  y = a\n");
  CHECK(EDITED("a\nb  # gone\nc\n", remove(e[2])) == "a\n# gone\nc\n");
  CHECK(EDITED("with t:  # paused\n  a\n  # end\nb\n", unwrap(e[1])) == "# paused\na\n# end\nb\n");
  CHECK(
      EDITED("z\n# about a\na  # a\n# about t\nwith t:\n  # about b\n  b\n", move_before(e[7], e[3], e[3])) ==
      "z\n# about t\nwith t:\n  # about a\n  a  # a\n  # about b\n  b\n");
  CHECK(EDITED("#!/bin/python\na\nb\n", move_after(e[3], e[2], e[2])) == "#!/bin/python\nb\na\n");
}

TEST_CASE("statements move with their changes, and the inside of a string stays") {
  CHECK(EDITED("a = 1\nwith t:\n  b\nc = '''x\n y'''\n",
               move_before(e[3], e[1], e[1]).move_after(e[3], e[4], e[4])) ==
        "with t:\n  a = 1\n  b\n  c = '''x\n y'''\n");
  CHECK(EDITED("a = g(x,\n      y)\nwith t:\n\tb\n", move_after(e[4], e[1], e[1]).replace(e("y"), "z")) ==
        "with t:\n\tb\n\ta = g(x,\n\t      z)\n");
  CHECK(EDITED("with t:\n  a\nb\nc\n", move_after(e[2], e[3], e[3]).move_after(e[2], e[4], e[4])) ==
        "with t:\n  a\n  b\n  c\n");
  CHECK(EDITED("with t:\n  a\nb\n", insert_after(e[1], "x").insert_after(e[2], "y")) ==
        "with t:\n  a\n  y\nx\nb\n");
  CHECK(EDITED("with t:\n  a\n  b\n", unwrap(e[1]).insert_after(e[3], "c").remove(e[2])) == "b\nc\n");
  CHECK(EDITED("if c:\n\f  a = 1 + \\\n    2\n", wrap(e[2], e[2], "with t:")) ==
        "if c:\n  with t:\n\f      a = 1 + \\\n        2\n");
  CHECK(EDITED("y = g(x)\nfor i in r:\n  a\n", copy_before(e[3], e[1])) ==
        "y = g(x)\nfor i in r:\n  y = g(x)\n  a\n");
  CHECK(EDITED("if c:\n\ta\n", insert_after(e[2], "with t:\n    b")) == "if c:\n\ta\n\twith t:\n\t\tb\n");
}

TEST_CASE("a statement that shares its line gets one of its own") {
  CHECK(EDITED("a; b; c\n", remove(e.holding("b"))) == "a; c\n");
  CHECK(EDITED("a; b\nc\n", remove(e.holding("a")).remove(e.holding("b"))) == "c\n");
  CHECK(EDITED("a; b\n", insert_after(e.holding("a"), "x")) == "a\nx\nb\n");
  CHECK(EDITED("if c: a  # why\n", insert_before(e.holding("a"), "x")) == "if c:\n    x\n    a  # why\n");
  CHECK(EDITED("if c: a\n", insert_after(e.holding("a"), "x")) == "if c:\n    a\n    x\n");
  CHECK(EDITED("if c: a; b\n", wrap(e.holding("a"), e.holding("a"), "with t:")) ==
        "if c:\n    with t:\n        a\n    b\n");
  CHECK(EDITED("a; b\nc\n", move_after(e[2], e[1], e[1])) == "b\nc\na\n");
  CHECK(EDITED("with t: a; b\n", unwrap(e[1])) == "a; b\n");
  CHECK(EDITED("import a, b\n", remove(e[1])) == "import b\n");
}

TEST_CASE("blocks, clauses and the last line stay whole") {
  CHECK(EDITED("if c:\n  a\n  b\n", remove(e[2]).remove(e[3])) == "if c:\n  pass\n");
  CHECK(EDITED("if c: a\n", remove(e.holding("a"))) == "if c: pass\n");
  CHECK(EDITED("with t:\n  a\n", move_after(e[1], e[2], e[2])) == "with t:\n  pass\na\n");
  CHECK(EDITED("if c:\n  a\n", remove(e[2]).insert_after(e[2], "b")) == "if c:\n  b\n");
  CHECK(EDITED("a\n\nb\n\nc\n", remove(e[3])) == "a\n\nc\n");
  CHECK(EDITED("a\nb", insert_after(e[2], "c")) == "a\nb\nc");
  CHECK(EDITED("a\nb", remove(e[2])) == "a");
  CHECK(EDITED("a\nb", move_before(e[1], e[2], e[2])) == "b\na");
  CHECK(EDITED("def g():\n  'Doc.'\n  a\n", insert_before(e[2], "b")) == "def g():\n  'Doc.'\n  b\n  a\n");
  CHECK(EDITED("with s, t as u:\n  a\n", unwrap(e.holding("t"))) == "with s:\n  a\n");
  CHECK(EDITED("with s, t as u:\n  a\n", unwrap(e.holding("s"))) == "with t as u:\n  a\n");
  CHECK(EDITED("@d\n@k(1)\ndef g(): a\n", remove_decorator(e("k(1)"))) == "@d\ndef g(): a\n");
  CHECK(EDITED("if c:\n  a\nelif d:\n  b\n", insert_before(e[3], "x")) == "refused");
}

TEST_CASE("an expression gets a name only where it is always evaluated") {
  CHECK(EDITED("y = 2 * (a + b)\n", extract(e("a + b"), "t")) == "t = a + b\ny = 2 * t\n");
  CHECK(EDITED("y = g(h(a))\n", replace(e("g(h(a))"), "$0 / $0", {e("h(a)")}).extract(e("h(a)"), "t")) ==
        "t = h(a)\ny = t / t\n");
  CHECK(EDITED("y = c and g(a)\n", extract(e("g(a)"), "t")) == "refused");
  CHECK(EDITED("y = [g(a) for a in r]\n", extract(e("g(a)"), "t")) == "refused");
  CHECK(EDITED("while g(a): pass\n", extract(e("g(a)"), "t")) == "refused");
}

TEST_CASE("a change that Python would not compile has no edits") {
  CHECK(replaced("f(a)\n", "$0 +") == "refused");
  CHECK(replaced("f(a)\n", "$1") == "refused");
  CHECK(replaced("f()\n", "$0") == "refused");
  CHECK(EDITED("a.b = 1\n", replace(e("a.b"), "g()")) == "refused");
  CHECK(EDITED("for i in r:\n  a\n  break\nb\n", move_after(e[4], e[3], e[3])) == "refused");
  CHECK(EDITED("a = 1\n", replace_text({1, 3, 1, 4}, "(")) == "refused");
  CHECK(EDITED("a\n", remove(nullptr)) == "refused");
}

TEST_CASE("a library's name is spelt as the file imports it there") {
  CHECK(replaced("import torch as th\nf(a)\n", "$torch.sqrt($0)") == "import torch as th\nth.sqrt(a)\n");
  CHECK(replaced("import tensorflow as tf\nf(a)\n", "$keras.ops.sqrt($0)") ==
        "import tensorflow as tf\ntf.keras.ops.sqrt(a)\n");
  CHECK(replaced("from keras import ops\nf(a)\n", "$tensorflow.keras.ops.sqrt($0)") ==
        "from keras import ops\nops.sqrt(a)\n");
  CHECK(replaced("def g():\n  import torch\n  f(a)\n", "$torch.sqrt($0)") ==
        "def g():\n  import torch\n  torch.sqrt(a)\n");
  const std::string both = "import torch\nimport torch.nn.functional as F\n";
  CHECK(replaced(both + "f(a)\n", "$torch.nn.functional.relu($0)") == both + "F.relu(a)\n");
  CHECK(replaced(both + "def g(F): f(a)\n", "$torch.nn.functional.relu($0)") ==
        both + "def g(F): torch.nn.functional.relu(a)\n");
  CHECK(replaced("torch = 1\nf(a)\n", "$torch.sqrt($0)") == "refused");
}

TEST_CASE("a new import stands with the others") {
  CHECK(replaced("import os\nf(a)\n", "$numpy.sqrt($0)") == "import os\nimport numpy as np\nnp.sqrt(a)\n");
  CHECK(replaced("from torch import nn\nf(a)\n", "$torch.sqrt($0)") ==
        "import torch\nfrom torch import nn\ntorch.sqrt(a)\n");
  CHECK(replaced("'Doc.'\nf(a)\n", "$math.sqrt($0)") == "'Doc.'\nimport math\n\nmath.sqrt(a)\n");
  CHECK(replaced("from __future__ import annotations\nf(a)\n", "$math.sqrt($0)") ==
        "from __future__ import annotations\nimport math\nmath.sqrt(a)\n");
  CHECK(replaced("def g():\n  import torch\nf(a)\n", "$torch.sqrt($0)") ==
        "import torch\n\ndef g():\n  import torch\ntorch.sqrt(a)\n");
  CHECK(replaced("if TYPE_CHECKING:\n  import torch\nf(a)\n", "$torch.sqrt($0)") ==
        "import torch\n\nif TYPE_CHECKING:\n  import torch\ntorch.sqrt(a)\n");
}

TEST_CASE("an import that is left unused goes, unless something may need it") {
  CHECK(replaced("import numpy as np\nimport torch\ng(np.f(a))\n", "$torch.f($0)") ==
        "import torch\ng(torch.f(a))\n");
  CHECK(replaced("from math import f, pi\ng(f(pi))\n", "$0") == "from math import pi\ng(pi)\n");
  for (const std::string kept : {"import math  # noqa\ng(#)\n", "import math\ndef g(): return #\n",
                                 "import math\ng(#, 'math.pi')\n"}) {
    const auto with = [&](const char* call) { return std::string(kept).replace(kept.rfind('#'), 1, call); };
    CHECK(replaced(with("math.f(a)"), "$0") == with("a"));
  }
  CHECK(replaced("import plugin\ng(plugin.f(a))\n", "$0") == "import plugin\ng(a)\n");
}

#undef EDITED

}  // namespace
}  // namespace whygrad::edits
