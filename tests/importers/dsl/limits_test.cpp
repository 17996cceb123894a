#include "tests/importers/dsl/model.hpp"

namespace whygrad::dsl::testing {
namespace {

const RunOptions small{.limits = {.tensor_bytes = 64 << 20, .steps = 30'000, .ops = 2'000}};

TEST_CASE("endless work is refused, and a model cannot catch that") {
  for (const char* source :
       {"for _ in range(10**15): pass", "sum(range(10**15))", "while True: x = [0] * 10**5",
        "x = [1]\nfor _ in range(100): x = [x, x]\nprint(x)"}) {
    check_fault(source, "more than 30000 steps", small);
  }
  for (const char* source :
       {"while True: pass", "while True:\n    try:\n        while True: pass\n    except: pass"})
    check_fault(source, "no sign of ending", small);
  check_fault("x = tf.constant(1.0)\nwhile True: x = x + x", "2000", small);
}

TEST_CASE("arithmetic is refused before it starts, whichever kernel would do it") {
  const RunOptions brief{.limits = {.arithmetic = 100'000'000}};
  for (const char* source :
       {"x = tf.eye(100)\nwhile True: x = x @ x", "x = tf.ones(10**4)\nwhile True: x = x + 1",
        "tf.linalg.svd(tf.eye(200))", "tf.nn.max_pool2d(tf.ones([1, 200, 200, 1]), 100, 1, 'SAME')"}) {
    check_fault(source, "limit of 1e+08 multiply-adds", brief);
  }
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

TEST_CASE("the other extents of an empty tensor count against the limit") {
  check_fault("np.random.permutation(np.zeros([2**40, 0]))", "ResourceExhaustedError");
  check_fault("tf.reshape(tf.zeros([0]), [0, 2**40])", "ResourceExhaustedError");
  CHECK(output_of("print(tf.zeros([0, 10**6]).shape)") == "(0, 1000000)\n");
}

TEST_CASE("extreme numbers and values of the wrong kind get a result or an error") {
  check_fault("keras.layers.Dense(2)(...)", "Only input tensors");
  check_fault("tf.reshape(1.0, [1] * 300)", "at most 254 axes");
  check_fault("keras.Sequential.pop(1)", "TypeError");
  check_fault("np.ndarray.item(None, 0, 0)", "TypeError");
  check_fault("tf.data.Dataset.zip(tf.data.Dataset.range(3), [[]])", "takes datasets, not list");
  CHECK(output_of("print(keras.constraints.get(None))") == "None\n");
  check_fault("import math\nmath.gcd(np.int64(-2**63), 0)", "OverflowError");
  check_fault("tf.image.resize_with_crop_or_pad(tf.ones([4, 4, 1]), 2, np.int64(-2**63))", "positive");
  CHECK(output_of("import math\nprint(math.gcd(-12, 18), round(1.5, np.int64(-2**63)))") == "6 0.0\n");
  CHECK(output_of("print([1] * np.int64(-2**63))") == "[]\n");
  CHECK(output_of("print('a,b'.split(',', np.int64(-2**63)))") == "['a', 'b']\n");
  CHECK(output_of("np.set_printoptions(threshold=np.nan)\nprint(np.arange(2))") == "[0 1]\n");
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

TEST_CASE("a tape does not keep the tensors that no gradient rule reads") {
  CHECK(fault_of(R"(w = tf.Variable(1.0)
with tf.GradientTape() as tape:
    h = tf.zeros([1 << 21])
    for _ in range(12): h = h + w
assert tape.gradient(h, w) == 12 * 2**21)",
                 small) == "no fault");
}

TEST_CASE("a cancelled run ends with a failure") {
  trace::Progress progress;
  progress.cancelled = true;
  check_fault("while True: pass", "cancelled", {.progress = &progress});
}

}  // namespace
}  // namespace whygrad::dsl::testing
