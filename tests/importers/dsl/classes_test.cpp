#include <string>
#include <vector>

#include "tests/importers/dsl/model.hpp"

// What classes and generators print is held against Python in printing/.
namespace whygrad::dsl::testing {
namespace {

using NameList = std::vector<std::string>;

NameList settled_variable_names(const std::string& source) {
  const trace::Trace trace = trace_of(source);
  NameList names;
  for (const trace::Variable& variable : trace.variables) names.push_back(trace.text(variable.name));
  return names;
}

// `function/function:line<line`, for each op of this name: its scopes, and its frames from the innermost.
NameList places_of_op(const std::string& source, const std::string& op) {
  const trace::Trace trace = trace_of(source);
  NameList places;
  for (const trace::Node& node : trace.nodes) {
    if (trace.text(node.op) != op) continue;
    std::string place;
    for (trace::ScopeId id = node.scope; id != trace::ScopeId::none; id = trace.scopes[id].parent) {
      if (trace.scopes[id].kind == trace::ScopeKind::function)
        place.insert(0, trace.text(trace.scopes[id].name) + "/");
    }
    for (trace::FrameId id = node.frame; id != trace::FrameId::none; id = trace.frames()[id].caller)
      place += (id == node.frame ? ":" : "<") + std::to_string(trace.location(id).span.line);
    places.push_back(place);
  }
  return places;
}

const std::string line_class = R"(class Line(tf.Module):
    def __init__(self, label=None):
        self.slope = tf.Variable(1.0, name=label)
    def __call__(self, x):
        if not hasattr(self, "bias"):
            self.bias = tf.Variable(0.0)
        return self.slope * x + self.bias
)";

TEST_CASE("a variable that is an attribute is named by the outermost way to it") {
  CHECK(settled_variable_names(line_class + "a, b = Line(), Line()\nb(1.0)") ==
        NameList{"a.slope", "b.slope", "b.bias"});
  CHECK(settled_variable_names(line_class + R"(class Stack:
    def __init__(self):
        self.layers = [Line()]
        self.layers.append(Line())
    def run(self):
        for layer in self.layers: layer(1.0)
def build():
    made = Stack()
    return made
model = build()
model.run())") == NameList{"model.layers[0].slope", "model.layers[1].slope", "model.layers[0].bias",
                           "model.layers[1].bias"});
  CHECK(settled_variable_names(line_class + "for _ in range(2): line = Line()") ==
        NameList{"line.slope", "line.slope (2)"});
  CHECK(settled_variable_names(line_class + "a, b, c = Line('w'), Line('w'), Line('own')") ==
        NameList{"a.slope", "b.slope", "own"});
}

TEST_CASE("a method is a group under the name of its class") {
  CHECK(places_of_op(line_class + "Line()(2.0)", "Mul") == NameList{"Line.__call__/:7<8"});
}

TEST_CASE("a generator's ops belong to whoever resumed it, and its consumer's do not belong to it") {
  const std::string source = R"(def powers(x):
    while True:
        x = x * x
        yield x
def first(items): return next(items) + 1
def second(items): return next(items) + 1
items = powers(tf.constant(2.0))
first(items)
second(items))";
  CHECK(places_of_op(source, "Mul") == NameList{"first/powers/:3<5<8", "second/powers/:3<6<9"});
  CHECK(places_of_op(source, "AddV2") == NameList{"first/:5<8", "second/:6<9"});
  check_fault("def g():\n    yield 1\n    1 / 0\nlist(g())", "3:5 ZeroDivisionError");
}

TEST_CASE("generators that are still suspended when a run fails run no more of the program") {
  const std::string begun = R"(def g():
    try:
        with tf.GradientTape(), tf.name_scope("inner"):
            yield [1]
    finally:
        print("finally")
kept = [g() for _ in range(3)]
kept.append(kept)
for each in kept[:3]: next(each)
)";
  CHECK(output_of(begun + "1 / 0") == "ZeroDivisionError: division by zero");
  CHECK(output_of(begun) == "finally\nfinally\nfinally\n");
}

TEST_CASE("generators count against the limits") {
  const std::string counter = "def g():\n    yield 1\n    yield 2\n";
  const RunOptions little_memory{.limits = {.tensor_bytes = 64 << 20}};
  CHECK(output_of(counter + "live = [g() for _ in range(2000)]\nprint(sum(map(next, live)))") == "2000\n");
  CHECK(fault_of(counter + "for _ in range(2000): next(g())", little_memory) == "no fault");
  check_fault(counter + "live = [g() for _ in range(2000)]\nsum(map(next, live))", "MemoryError",
              little_memory);
  check_fault("def g():\n    yield from g()\nnext(g())", "RecursionError");
  CHECK(output_of("def f(n): return n and f(n - 1)\ndef g(): yield f(900)\nprint(next(g()))") == "0\n");
}

TEST_CASE("special methods that lead back to themselves end in an error") {
  for (const char* source :
       {"class A: pass\nA.__call__ = A()\nA()()", "class A: pass\nA.__len__ = A.__call__ = A()\nlen(A())",
        "class A:\n    def __getattr__(self, name): return self.other\nA().x",
        "class A:\n    x = property(lambda self: self.x)\nA().x",
        "class A:\n    def __repr__(self): return repr(self)\nprint(A())"}) {
    check_fault(source, "RecursionError");
  }
}

TEST_CASE("what the engine lacks is its own limit, which a program cannot catch") {
  for (const std::string statement :
       {"tf.no_such_module",
        "hasattr(tf, 'no_such_module')",
        "getattr(tf.constant(1.0), 'backing_device', None)",
        "tf.reduce_sum([1.0], later_option=True)",
        "'a'.casefold()",
        "bytearray(2)",
        "import scipy; scipy.stats.norm()",
        "tf.constant(1.0).note = 1",
        "class A(int): pass",
        "class A(tf.GradientTape): pass",
        "class A(metaclass=len): pass",
        "class A: __del__ = print",
        "class A: __array__ = print",
        "x = 1j",
        "async def f(): pass",
        "from . import x",
        "3**50 % 7",
        "5 % 2**64",
        "int('9' * 20)",
        "'é'.upper()",
        "'λ'.isalpha()",
        "'a'.encode('utf-16')",
        "'%*d' % (2, 1)",
        "np.ones(1, 'uint32')",
        "np.array([1], dtype=object)",
        "tf.cast(1.0, 'complex64')",
        "tf.convert_to_tensor(type('A', (), {'__len__': len, '__getitem__': len})())",
        "match (1, 2):\n        case _: pass"}) {
    CAPTURE(statement);
    const trace::Trace trace =
        trace_of("print('before')\ntry:\n    " + statement + "\nexcept BaseException:\n    pass\n");
    REQUIRE(trace.run.failure);
    CHECK(trace.run.output == "before\n");
    CHECK(trace.run.failure->fault == trace::FailureFault::engine_limit);
    CHECK(trace.location(trace.run.failure->frame).span.line == 3);
    CHECK(trace.run.failure->help.find("`whygrad run -- python") != std::string::npos);
  }
}

TEST_CASE("an attribute that Python lacks too is the program's own error") {
  for (const char* source : {"tf.Variable(1.0).grad", "[].push", "None.shape", "np.ones(2).numpy",
                             "tf.Module().weights", "class A: pass\nA().x", "class A: pass\nA.x",
                             "ValueError().step", "tf.Session", "keras.optimizers.Adam().lr"}) {
    CAPTURE(source);
    const trace::Trace trace = trace_of(source);
    REQUIRE(trace.run.failure);
    CHECK(trace.run.failure->type == "AttributeError");
    CHECK(trace.run.failure->fault != trace::FailureFault::engine_limit);
  }
  check_fault(line_class + "Line().slpoe", "did you mean `slope`?");
}

}  // namespace
}  // namespace whygrad::dsl::testing
