#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include <doctest/doctest.h>

#include "engine/syntax/lexer.hpp"
#include "engine/trace/text.hpp"
#include "importers/dsl/program.hpp"
#include "tests/support/containing.hpp"

namespace whygrad::dsl {
namespace {

using whygrad::testing::Containing;

std::string flattened(const std::string& code) {
  std::string flat;
  for (const std::string& line : trace::split_lines(code))
    flat += line.substr(std::min(line.find_first_not_of(' '), line.size())) + "\n";
  return flat;
}

trace::InputError refusal_of(const std::string& code) {
  try {
    parse(code, "model.py");
  } catch (const trace::InputError& error) {
    return error;
  }
  return trace::InputError("no refusal");
}

// The same for two texts that differ only in how they are laid out.
std::string block_structure(const std::string& code) {
  std::string kinds;
  for (const syntax::Token& token : syntax::tokenize(code, {})) kinds += static_cast<char>(token.kind);
  return kinds;
}

TEST_CASE("code that lost its indentation is not run, and the message says what is a guess") {
  const trace::InputError error = refusal_of(
      "w = tf.Variable(2.0)\nwith tf.GradientTape() as tape:\ny = w * w\nloss = y + 1\n"
      "print(tape.gradient(loss, w))\n");
  CHECK(std::string(error.what()) == Containing("has lost its indentation"));
  CHECK(error.span.line == 3);
  CHECK(error.help == Containing("a guess for lines 4-5"));
  CHECK(error.help == Containing("the `with` on line 2 is taken to end after line 4"));
  CHECK(refusal_of("if 1:\nx = 1\nelse:\nx = 2\n").help == Containing("the one way that Python accepts"));
}

TEST_CASE("the suggestion restores the usual shapes of code") {
  for (const char* code : {R"(with tf.GradientTape() as outer:
    with tf.GradientTape() as inner:
        y = x * x * x
    # The first derivative is itself recorded.
    slope = inner.gradient(y, x)
curvature = outer.gradient(slope, x)
)",
                           R"(with tf.GradientTape() as tape:
    loss = f(x)
    with tape.stop_recording():
        metric = g(x)
    loss += h(
        x, 2
    )
tape.gradient(loss, x)
)",
                           R"(@tf.custom_gradient
def softplus(x):
    e = tf.exp(x)
    def grad(upstream):
        return upstream * e / (1 + e)
    return tf.math.log(1 + e), grad
softplus(1.0)
)",
                           R"(class Scale(tf.Module):
    def __init__(self):
        self.w = tf.Variable(1.0)
        self.b = tf.Variable(0.0)
    def __call__(self, x):
        if x > 1:
            return x
        elif x > 0:
            y = x * self.w
        else:
            y = self.b
        return y
model = Scale()
)",
                           R"(for epoch in range(3):
    for x in data:
        with tf.GradientTape() as tape:
            loss = model(x)
        grads = tape.gradient(loss, weights)
        if loss < 0.1:
            print('done')
            break
        optimizer.apply_gradients(zip(grads, weights))
    print(epoch, loss)
print('end')
)",
                           R"(try:
    a = f()
    b = g(a)
except ValueError as error:
    print(error)
text = """
kept as it is"""
)"}) {
    CHECK(refusal_of(flattened(code)).suggestion == code);
  }
}

TEST_CASE("the suggestion is the original for most realistic programs, and always parses") {
  int flat_programs = 0;
  int restored = 0;
  for (const auto& entry : std::filesystem::directory_iterator("tests/cases/dsl")) {
    std::ifstream file(entry.path());
    const std::string code(std::istreambuf_iterator<char>(file), {});
    const std::string suggestion = refusal_of(flattened(code)).suggestion;
    if (entry.path().extension() != ".py" || suggestion.empty()) continue;
    CAPTURE(suggestion);
    CHECK(std::string(refusal_of(suggestion).what()) == "no refusal");
    ++flat_programs;
    restored += block_structure(suggestion) == block_structure(code) ? 1 : 0;
  }
  CAPTURE(restored);
  REQUIRE(flat_programs > 50);
  CHECK(restored * 100 >= flat_programs * 85);
}

TEST_CASE("code that no indentation would repair still gets the message") {
  for (const char* code : {"else:\nreturn\nbreak\n", "@a\n@b\ndef f():\nexcept:\nelif x:\n",
                           "def:\nwith:\n@\n", "for a in b:\n\\\n\nreturn\nelse:\nyield\n"}) {
    CHECK(std::string(refusal_of(code).what()) == Containing("has lost its indentation"));
  }
}

}  // namespace
}  // namespace whygrad::dsl
