#include "tests/importers/dsl/model.hpp"

namespace whygrad::dsl::testing {
namespace {

const RunOptions small{.limits = {.tensor_bytes = 64 << 20, .steps = 30'000, .ops = 2'000}};

TEST_CASE("endless work is refused, and a model cannot catch that") {
  for (const char* source :
       {"while True: pass", "sum(range(10**15))",
        "while True:\n    try:\n        while True: pass\n    except: pass", "while True: x = [0] * 10**5",
        "x = [1]\nfor _ in range(100): x = [x, x]\nprint(x)"}) {
    check_fault(source, "more than 30000 steps", small);
  }
  check_fault("x = tf.constant(1.0)\nwhile True: x = x + x", "2000", small);
}

TEST_CASE("huge values are refused before they are made") {
  for (const char* source : {"[0] * 10**12", "'a' * 10**12", "list(range(10**12))",
                             "s = 'a'\nwhile True: s += s", "'a'.ljust(10**15)"}) {
    check_fault(source, "MemoryError", {.limits = {.tensor_bytes = 64 << 20}});
  }
  check_fault("10**10**10", "OverflowError");
  CHECK(fault_of("tf.zeros([10**6, 10**6])").starts_with("1:1"));
  CHECK(output_of("for _ in range(3000): print('x' * 1000)").size() < 1'100'000);
}

TEST_CASE("deep nesting is refused") {
  check_fault("def f(): f()\nf()", "RecursionError");
  check_fault("x = []\nx.append(x)\nprint(x)", "RecursionError");
  check_fault("x = []\nx.append(x)\ntf.constant(x)", "RecursionError");
  check_fault(repeated("(", 100'000), "nested more than 200 deep");
  CHECK(output_of("def f(n): return n and f(n - 1)\nprint(f(990))") == "0\n");
}

TEST_CASE("long chains need no more stack than there is") {
  CHECK(output_of("print(0" + repeated(" + 1", 20'000) + ")") == "20000\n");
  CHECK(output_of("x = None\nfor _ in range(50000): x = (lambda inner: lambda: inner)(x)\ndel x\nprint(1)") ==
        "1\n");
}

TEST_CASE("tensors are freed as the model drops them") {
  CHECK(fault_of("def f():\n    big = tf.zeros([1 << 21])\n    def g(): return big\nfor _ in range(12): f()",
                 small) == "no fault");
}

TEST_CASE("a cancelled run ends with a failure") {
  trace::Progress progress;
  progress.cancelled = true;
  check_fault("while True: pass", "cancelled", {.progress = &progress});
}

}  // namespace
}  // namespace whygrad::dsl::testing
