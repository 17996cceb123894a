#include "engine/edits/names.hpp"

#include <set>

#include <fmt/ranges.h>

#include "engine/edits/definitions.hpp"
#include "engine/edits/dependences.hpp"
#include "tests/engine/edits/written.hpp"

namespace whygrad::edits {
namespace {

// The lines that may have bound the name that `use` is given.
std::string bound_on(const std::string& code) {
  const auto source = parsed(code);
  const std::size_t at = code.find("use(");
  const Expr* callee = source->expression_at(source->text().span(at, at + 3));
  std::set<int> lines;
  for (const Binding& binding : bindings_of(*source, argument(source->parent(callee), 0)))
    lines.insert(binding.target != nullptr ? binding.target->span.line : binding.parameter->span.line);
  return fmt::to_string(fmt::join(lines, " "));
}

std::string lines_of(const std::vector<Place>& places) {
  std::vector<int> lines;
  lines.reserve(places.size());
  for (const Place& place : places) lines.push_back(place.expression->span.line);
  return fmt::to_string(fmt::join(lines, " "));
}

TEST_CASE("a name is bound by what reaches it through branches, loops and handlers") {
  CHECK(bound_on("x = 1\nx = 2\nuse(x)\nx = 3\n") == "2");
  CHECK(bound_on("x = 1\nif c:\n x = 2\nuse(x)\n") == "1 3");
  CHECK(bound_on("x = 1\nif c:\n x = 2\nelse:\n x = 3\nuse(x)\n") == "3 5");
  CHECK(bound_on("x = 1\nfor i in r:\n use(x)\n x = 2\nx = 3\n") == "1 4");
  CHECK(bound_on("x = 1\nfor x in r:\n use(x)\n x = 2\n") == "2");
  CHECK(bound_on("x = 1\nfor x in use(x):\n x = 2\n") == "1");
  CHECK(bound_on("x = 1\nwhile True:\n x = 2\n if c: break\n x = 3\nuse(x)\n") == "3");
  CHECK(bound_on("x = 1\ntry:\n x = 2\n x = 3\nexcept E:\n use(x)\n") == "1 3 4");
  CHECK(bound_on("def f(x):\n if c:\n  x = 1\n  return\n use(x)\n") == "1");
  CHECK(bound_on("x = 1\nmatch p:\n case [x]:\n  use(x)\n") == "1 3");
  CHECK(bound_on("if (x := f()) and use(x): pass\n") == "1");
  CHECK(bound_on("x = 1\ndel x\nuse(x)\n").empty());
}

TEST_CASE("a name is looked up in Python's scopes") {
  CHECK(bound_on("x = 1\nx = 2\ndef f():\n use(x)\nx = 3\n") == "2 5");
  CHECK(bound_on("x = 1\n[use(x)\n for x in r]\n") == "3");
  CHECK(bound_on("x = 1\n[x\n for x in use(x)]\n") == "1");
  CHECK(bound_on("x = 1\nf = lambda x: use(x)\n") == "2");
  CHECK(bound_on("x = 1\nf = lambda: use(x)\nx = 2\n") == "1 3");
  CHECK(bound_on("x = 1\nclass A:\n x = 2\n def f(self):\n  use(x)\n") == "1");
  CHECK(bound_on("def f():\n global x\n x = 2\nx = 1\nuse(x)\n") == "4");
  CHECK(bound_on("def f():\n global x\n x = 2\nx = 1\nf()\nuse(x)\n") == "3 4");
  CHECK(bound_on("def f():\n x = 1\n def g():\n  nonlocal x\n  use(x)\n  x = 2\n") == "2 6");
}

TEST_CASE("an attribute is bound by the methods of its class") {
  const std::string model = "class A:\n def __init__(this):\n  this.w = 1\n";
  CHECK(bound_on(model + " def f(self):\n  use(self.w)\n") == "3");
  CHECK(bound_on(model + " def f(self):\n  use(self.w)\n  self.w = 2\n") == "3 6");
  CHECK(bound_on(model + " def f(self):\n  self.w = 2\n  use(self.w)\n") == "5");
  CHECK(bound_on(model + "class B(A):\n def f(self):\n  use(self.w)\n") == "3");
  CHECK(bound_on(model + "a = A().to(device)\nuse(a.w)\n") == "3");
  CHECK(bound_on(model + "class B:\n def f(self):\n  use(self.w)\n").empty());
  CHECK(bound_on("a = load()\nif c:\n a.w = 1\nuse(a.w)\n") == "1 3");
}

TEST_CASE("a sure binding has its value, also in an earlier cell") {
  const auto first = parsed("a, b = f(), g()\nc, d = h()\ndef step():\n return e\n");
  const auto second = parsed("e = b + d + a.w\n", first.get());
  const Binding paired = sure_binding(*second, written(*second, "b")).value_or(Binding());
  CHECK(paired.source == first.get());
  CHECK(paired.value == written(*first, "g()"));
  CHECK(sure_binding(*second, written(*second, "d")).value_or(paired).value == nullptr);
  CHECK_FALSE(sure_binding(*second, written(*second, "a.w")));
  CHECK(lines_of(reads_of(*second, paired)) == "1");
  CHECK(lines_of(reads_of(*second, on_line(*second, 1))) == "4");
  CHECK(fresh_name(*second, "step") == "step_2");
  CHECK(fresh_name(*second, "w") == "w");
}

TEST_CASE("the reads of a binding end where it is bound again") {
  const auto source = parsed("x = 1\nf(x.a)\ndef g(x): return x\nx += 1\nf(x)\n");
  CHECK(lines_of(reads_of(*source, on_line(*source, 1))) == "2 4");
}

TEST_CASE("an expression with a call is not safe to repeat") {
  const auto source = parsed("self.w[0] - x\nx + f(y)\n");
  CHECK(is_safe_to_repeat(written(*source, "self.w[0] - x")));
  CHECK_FALSE(is_safe_to_repeat(written(*source, "x + f(y)")));
}

TEST_CASE("definitions are found with their calls and arguments") {
  const auto source = parsed(R"(class Base:
    def scale(self, x, by=2): return x * by
class Model(Base):
    def __init__(self, n): self.n = n
    def call(self, x): return self.scale(x, by=3)
model = Model(4)
model.scale(y)
model(z)
other.scale(y)
)");
  const Definition model = definition_of(*source, written(*source, "Model(4)"));
  const Definition scale = method_of(model, "scale");
  REQUIRE(scale.statement == on_line(*source, 2));
  CHECK(definition_of(*source, written(*source, "model.scale(y)")) == scale);
  CHECK(lines_of(calls_of(*source, scale)) == "5 7");
  CHECK(lines_of(calls_of(*source, method_of(model, "__init__"))) == "6");
  CHECK(lines_of(calls_of_instances(*source, model)) == "8");
  const auto& parameters = defined_by<syntax::Function>(scale.statement)->parameters;
  const Expr* call = written(*source, "self.scale(x, by=3)");
  CHECK(argument_for(call, scale, &parameters[1]) == written(*source, "x", 5));
  CHECK(argument_for(call, scale, &parameters[2]) == written(*source, "3"));
}

bool first_can_follow_last(const std::string& code) {
  // The anchor is a `pass` in the block of the last line.
  const std::size_t last_line = code.rfind('\n', code.size() - 2) + 1;
  const std::string indentation(code.find_first_not_of(' ', last_line) - last_line, ' ');
  const auto source = parsed(code + indentation + "pass\n");
  const Stmt* first = source->body()[defined_by<syntax::Function>(source->body()[0]) != nullptr ? 1 : 0];
  return can_move_before(*source, source->statements().back(), first, first);
}

TEST_CASE("statements move only past those that are independent of them") {
  CHECK(first_can_follow_last("y = f(x)\nwith t as tape:\n tape.watch(w)\n"));
  CHECK(first_can_follow_last("y = [x for x in r]\nx = 2\n"));
  CHECK(first_can_follow_last("self.a = 1\nself.b = self.c\n"));
  CHECK_FALSE(first_can_follow_last("y = f(x)\nz = y.a\n"));
  CHECK_FALSE(first_can_follow_last("y = f(x)\nx = 2\n"));
  CHECK_FALSE(first_can_follow_last("y = f(x)\nx[0] = 2\n"));
  CHECK_FALSE(first_can_follow_last("y = f(x)\nx.append(2)\n"));
  CHECK_FALSE(first_can_follow_last("y = f(x)\nfor i in r:\n pass\n"));
  CHECK_FALSE(first_can_follow_last("y = f(x)\nif c: raise E\npass\n"));
  CHECK_FALSE(first_can_follow_last("def g(): return y\ny = 1\nz = g()\n"));
  CHECK(first_can_follow_last("def g(y): return y\ny = 1\nz = g(2)\n"));
}

}  // namespace
}  // namespace whygrad::edits
