#include "tests/importers/dsl/model.hpp"

namespace whygrad::dsl::testing {
namespace {

std::string as_utf16(const std::u16string& text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

TEST_CASE("a model runs the same however it was saved") {
  const std::u16string wide = u"if True:\r\n    print('é')\r\n";
  for (const std::string& bytes : std::initializer_list<std::string>{
           "if True:\r\n    print('é')\r\n",
           "\xEF\xBB\xBFif True:  \n\tprint('é')",
           "if True:\n    print('\xE9')\n",
           as_utf16(u"\uFEFF" + wide, false),
           as_utf16(u"\uFEFF" + wide, true),
           as_utf16(wide, false),
           "    if True:\n\n        print('é')\n",
           "if\u00A0True:\n\u00A0\u00A0print(“é”)\u200B\n",
           "It's this:\n```python\nprint('é')\n```\nwhich gives\n```\né\n```\n",
           ">>> if True:\n...     print('é')\n...\né\n",
           "In [1]: if True:\n   ...:     print('é')\nOut[1]: é\n",
           "%matplotlib inline\n!pip install tensorflow\nprint('é')\n",
           "def f():\n    '''\n    ```\n    >>> f()\n    '''\nprint('é')\n",
       }) {
    CAPTURE(bytes);
    CHECK(output_of(bytes) == "é\n");
  }
}

TEST_CASE("lines and columns are those of the file") {
  check_fault("text\n```python\nx = 1\nprint('é', y)\n```\n", "4:12 NameError");
  check_fault(">>> 1\n1\n>>> 1 / 0\n", "3:5 ZeroDivisionError");
  check_fault("x = f'a {1 / 0}'", "1:10 ZeroDivisionError");
  check_fault(
      "def f():\n    try:\n        1 / 0\n    except KeyError:\n        pass\n    finally:\n        x = "
      "1\nf()",
      "3:9 ZeroDivisionError");
}

TEST_CASE("damage from copying is named") {
  check_fault("if 1:\n  for i in range(2):\n  print(i)\n",
              "3:3 the block of the `for` on line 2 has no indentation");
  check_fault("x = 1\n    y = 2\n", "2:5 unexpected indentation");
  check_fault("if True:\n    x = 1\n\ty = 2\n", "mixes tabs and spaces");
  check_fault("x = 1 − 2", "1:7 `−` is a typographic minus");
  check_fault("x = \"a”", "closes with a curly one");
  check_fault("x = (1,\ny = 2\n", "1:5 `(` was never closed");
  check_fault("print 1", "write `print(...)`");
  check_fault(std::string("PK\3\4\0\0\1", 7), "binary data");
}

TEST_CASE("what the DSL leaves out points to the recorder") {
  for (const char* source :
       {"from scipy import special\nspecial.erf(1)", "open('f')", "tf.no_such_module", "x = 2**62 * 4"}) {
    check_fault(source, "whygrad run");
  }
  check_fault("import os\nimport torch\nclass Net: pass", "2:8 this is a PyTorch script");
}

TEST_CASE("misspellings get a suggestion") {
  check_fault("weights = 1\nprint(wieghts)", "did you mean `weights`?");
  check_fault("def f(inputs):\n    return inptus\nf(1)", "did you mean `inputs`?");
  check_fault("tf.reduce_maen(1.0)", "did you mean `reduce_mean`?");
  check_fault("tf.log(1.0)", "did you mean `tf.math.log`?");
  check_fault("tf.constant([1.0]).mean()", "did you mean `tf.reduce_mean`?");
  check_fault("tf.reduce_sum([1.0], axes=0)", "did you mean `axis`?");
  check_fault("tf.matmul([[1.0]])", "`tf.matmul` is missing its argument `b`");
}

}  // namespace
}  // namespace whygrad::dsl::testing
