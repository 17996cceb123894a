#include "engine/edits/source.hpp"

#include "tests/engine/edits/written.hpp"

namespace whygrad::edits {
namespace {

TEST_CASE("all of Python 3.14 is read, and each expression knows its text") {
  for (const char* code : {
           "match p:\n case [1, *rest] | {'k': A.B(x=-1+2j, y=_), **rest} as all if f(x): pass\n",
           "match p,:\n case a, (b),:\n  f(x)\n",
           "match = type = case = f(x)\n",
           "async def g():\n async with a, b: await f(x) ** 2\n async for i in r: [i async for i in r]\n",
           "@d\nasync def g[T: int = str, *Ts, **P](a: f(x), /, *b: *Ts) -> T: pass\n",
           "class A[T](B): y: f(x)\n",
           "type A[T] = f(x)\n",
           "try: pass\nexcept* A: pass\ntry: pass\nexcept A, f(x): pass\n",
           "from . import a\nfrom ...b.c import (d as e,)\nf(x)\n",
           "1j.imag + 1e5.real + 0xFFFFFFFFFFFFFFFFFF + (1if f(x)else 2)\n",
           "t'{f(x)!r :>{w}}' + f'\\N{EN DASH}{a = }' + b'\\u' + r'\\\n'\n",
           "with (a := f(x)): pass\nwith (yield): pass\nwith (i for i, j in r): pass\n",
           "a[f(x), ...]\n\\\n\nb\n",
       }) {
    CAPTURE(code);
    const auto source = parsed(code);
    const Expr* call = written(*source, "f(x)");
    CHECK(source->expression_at(call->extent) == call);
  }
}

TEST_CASE("a `#` in a string begins no comment") {
  const auto source = parsed("a = '#' + f'{b}#'  # one\n'''\n# text\n''' # two");
  REQUIRE(source->comments().size() == 2);
  CHECK(source->text().at(source->comments()[0]) == "# one");
  CHECK(source->text().at(source->comments()[1]) == "# two");
}

TEST_CASE("code that is too deep to walk by recursion is not edited") {
  const auto repeated = [](const char* start, const char* part, int times) {
    std::string code = start;
    while (times-- > 0) code += part;
    return code;
  };
  for (const auto& [start, part] : {std::pair("a", " + a"), {"a", ".b()"}, {"if a: b\n", "elif a: b\n"}}) {
    CHECK(Source::parse(repeated(start, part, 400)) != nullptr);
    CHECK(Source::parse(repeated(start, part, 3000)) == nullptr);
  }
}

}  // namespace
}  // namespace whygrad::edits
