#include <algorithm>

#include <fmt/core.h>

#include "engine/analysis/analyze.hpp"
#include "tests/engine/analysis/compare/edited_model.hpp"
#include "tests/support/containing.hpp"

namespace whygrad::test {
namespace {

using compare::Comparison;
using compare::Fate;
using compare::GradientKind;
using compare::OpParting;
using compare::Verdict;
using testing::Containing;

const std::string training = R"(tf.random.set_seed(0)
x = tf.random.normal([16, 4])
y = tf.random.normal([16, 1])
lower = tf.Variable(tf.random.normal([4, 8], stddev=0.5))
upper = tf.Variable(tf.random.normal([8, 1], stddev=0.5))
for step in range(12):
    with tf.GradientTape() as tape:
        hidden = tf.tanh(tf.matmul(x, lower))
        out = tf.matmul(hidden, upper)
        loss = tf.reduce_mean(tf.square(out - y))
    grads = tape.gradient(loss, [lower, upper], unconnected_gradients="zero")
    lower.assign_sub(0.05 * grads[0])
    upper.assign_sub(0.05 * grads[1])
)";

const std::string one_pass = R"(a = tf.Variable(1.5)
b = tf.Variable(2.5)
with tf.GradientTape() as tape:
    left = a * 2.0
    right = b * 3.0
    loss = left + right
tape.gradient(loss, [a, b])
)";

std::string with_line_before_out(const std::string& line) {
  return edited(training, "        out =", "        " + line + "\n        out =");
}

std::vector<Fate> fates_in(const Comparison& comparison) {
  std::vector<Fate> fates;
  for (const compare::FindingChange& change : comparison.findings) fates.push_back(change.fate);
  return fates;
}

}  // namespace

TEST_CASE("findings are new, gone and kept, and only a new one fails") {
  const std::string cut_left = edited(one_pass, "a * 2.0", "tf.round(a)");
  const std::string cut_right = edited(one_pass, "b * 3.0", "tf.stop_gradient(b)");
  const std::string cut_both = edited(cut_left, "b * 3.0", "tf.stop_gradient(b)");
  CHECK(fates_in(compared(cut_left, cut_right)) == std::vector{Fate::added, Fate::gone});
  CHECK(fates_in(compared(cut_left, cut_both)) == std::vector{Fate::added, Fate::kept});
  CHECK(fates_in(compared(cut_both, cut_right)) == std::vector{Fate::gone, Fate::kept});
  CHECK(compared(cut_left, cut_right).verdict == Verdict::new_findings);
  CHECK(compared(cut_both, cut_right).verdict == Verdict::no_new_findings);
}

TEST_CASE("a new finding counts from the chosen severity up") {
  const std::string dead = edited(one_pass, "a * 2.0", "tf.nn.relu(a - 5.0)");
  REQUIRE(session::examine(dead).diagnosis.findings.at(0).severity == analysis::Severity::warning);
  CHECK(compared(one_pass, dead).verdict == Verdict::new_findings);
  CHECK(compared(one_pass, dead, analysis::Severity::error).verdict == Verdict::no_new_findings);

  analysis::Examination as_note = session::examine(dead);
  as_note.diagnosis.findings[0].severity = analysis::Severity::note;
  CHECK(compared(session::examine(one_pass), as_note).verdict == Verdict::no_new_findings);
  CHECK(compared(as_note, session::examine(dead)).verdict == Verdict::new_findings);
  CHECK(fates_in(compared(session::examine(dead), as_note)) == std::vector{Fate::gone});
}

TEST_CASE("a renamed variable keeps its finding and its gradient") {
  const std::string before = edited(one_pass, "b * 3.0", "tf.round(b)");
  const std::string after = edited(edited(edited(before, "b =", "bias ="), "(b)", "(bias)"), "b]", "bias]");
  const Comparison comparison = compared(before, after);
  CHECK(fates_in(comparison) == std::vector{Fate::kept});
  CHECK(comparison.sources.empty());
  CHECK(comparison.ops.empty());
  REQUIRE(comparison.renamed.size() == 1);
  CHECK(comparison.renamed[0].after == "bias");
}

TEST_CASE("the same mistake on another source is a new finding") {
  const Comparison comparison =
      compared(edited(one_pass, "a * 2.0", "tf.round(a)"), edited(one_pass, "b * 3.0", "tf.round(b)"));
  CHECK(fates_in(comparison) == std::vector{Fate::added, Fate::gone});
}

TEST_CASE("a cut that OLD told of behind another is not new") {
  const std::string both = edited(one_pass, "a * 2.0", "tf.round(a)\n    left = tf.stop_gradient(left)");
  for (const std::string& one :
       {edited(both, "tf.round(a)", "a * a"), edited(both, "tf.stop_gradient", "")}) {
    CHECK(compared(both, one).verdict == Verdict::no_new_findings);
    CHECK(std::ranges::count(fates_in(compared(one, both)), Fate::gone) == 0);
  }
}

TEST_CASE("a finding is not gone where NEW could not have shown it") {
  const std::string late = with_line_before_out("hidden = hidden * tf.sqrt(8.0 - step)");
  REQUIRE(session::examine(late).diagnosis.findings.size() == 1);
  CHECK(fates_in(compared(late, training)) == std::vector{Fate::gone});

  SUBCASE("it ends too soon") {
    const Comparison comparison = compared(late, edited(late, "range(12)", "range(5)"));
    CHECK(fates_in(comparison) == std::vector{Fate::undecided});
    CHECK(comparison.findings[0].remark == Containing("NEW ends with step 4"));
    CHECK(comparison.sources.empty());
  }
  SUBCASE("it crashes first") {
    const Comparison comparison = compared(late, "missing()\n" + late);
    CHECK(fates_in(comparison) == std::vector{Fate::undecided});
    CHECK(comparison.verdict == Verdict::unchecked);
    CHECK(comparison.left_out.at(0) == Containing("NEW failed"));
  }
  SUBCASE("it crashes between two queries") {
    const std::string second =
        "with tf.GradientTape() as other:\n    y = tf.round(a)\nother.gradient(y, a)\n";
    CHECK(fates_in(compared(one_pass + second, one_pass + "missing()\n" + second)) ==
          std::vector{Fate::undecided});
  }
  SUBCASE("a cut hides it") {
    const std::string nan = edited(one_pass, "a * 2.0", "tf.sqrt(a - 1.5)");
    CHECK(fates_in(compared(nan, edited(nan, "left + right", "tf.stop_gradient(left) + right"))) ==
          std::vector{Fate::added, Fate::undecided});
  }
  SUBCASE("a comment silences it") {
    const std::string cut = edited(one_pass, "a * 2.0", "tf.round(a)");
    CHECK(fates_in(compared(cut, edited(cut, "round(a)", "round(a)  # whygrad: ignore"))) ==
          std::vector{Fate::kept});
  }
}

TEST_CASE("a run that is merely longer is no change, and what only it has is said") {
  const Comparison comparison = compared(training, edited(training, "range(12)", "range(40)"));
  check_no_change(comparison);
  CHECK(comparison.left_out.at(0) == Containing("only NEW has steps 12 to 39"));
  CHECK(comparison.losses.at(0).readings.after.size() == 40);
}

TEST_CASE("a gradient changes in kind") {
  const auto kinds_with = [](const std::string& left) {
    const Comparison comparison = compared(one_pass, edited(one_pass, "a * 2.0", left));
    REQUIRE(comparison.sources.size() == 1);
    CHECK(comparison.sources[0].patterns == std::vector<std::string>{"a"});
    CHECK(comparison.sources[0].kinds.before == GradientKind::finite);
    return comparison.sources[0].kinds.after;
  };
  CHECK(kinds_with("a * 0.0") == GradientKind::zero);
  CHECK(kinds_with("tf.round(a)") == GradientKind::none);
  CHECK(kinds_with("tf.sqrt(a - 1.5)") == GradientKind::non_finite);
  CHECK(compared(one_pass, edited(one_pass, "[a, b]", "[b]")).sources.at(0).kinds.after ==
        GradientKind::absent);

  trace::Trace unmeasured = *session::examine(one_pass).trace;
  unmeasured.queries[trace::QueryId{0}].sources[0].gradient = trace::Stats();
  const Comparison blind =
      compared(session::examine(one_pass),
               {"new", std::make_shared<trace::Trace>(unmeasured), analysis::analyze(unmeasured)});
  CHECK(blind.sources.at(0).kinds.after == GradientKind::unmeasured);
  CHECK(blind.verdict == Verdict::unchecked);
}

TEST_CASE("a gradient that dies is told with its step, and one that comes and goes is no change") {
  const Comparison dies =
      compared(training, with_line_before_out("hidden = hidden * (1.0 if step < 7 else 0.0)"));
  REQUIRE(dies.sources.size() == 1);
  CHECK(dies.sources[0].members.at(0).after.kind == GradientKind::zero);
  CHECK(dies.sources[0].members.at(0).after.since == 7);
  CHECK(compared(training, with_line_before_out("hidden = hidden * (1.0 if step % 4 == 0 else 0.0)"))
            .sources.empty());
}

TEST_CASE("a gradient changes in size from a factor of ten") {
  const auto scaled = [](const std::string& factor) {
    return compared(one_pass, edited(one_pass, "2.0", factor));
  };
  CHECK(scaled("18.0").sources.empty());
  const Comparison larger = scaled("20.0");
  REQUIRE(larger.sources.size() == 1);
  CHECK(larger.sources[0].members.at(0).before.peak == 2.0);
  CHECK(larger.sources[0].members.at(0).after.peak == 20.0);
  CHECK(scaled("0.1").sources.size() == 1);
}

TEST_CASE("another seed changes values, and no gradient, finding or structure") {
  const analysis::Examination first = session::examine(training);
  for (int seed = 1; seed <= 20; ++seed) {
    const Comparison comparison =
        compared(first, session::examine(edited(training, "set_seed(0)", fmt::format("set_seed({})", seed))));
    CHECK(comparison.sources.empty());
    CHECK(comparison.findings.empty());
    REQUIRE(comparison.ops.size() == 1);
    CHECK(comparison.ops[0].kind == OpParting::Kind::values);
    CHECK(comparison.ops[0].places.after.location.span.line == 2);
  }
}

TEST_CASE("the hundred parameters of a module are one change") {
  const std::string model = R"(
body = tf.keras.Sequential([tf.keras.layers.Dense(2, kernel_initializer="identity") for _ in range(50)], name="body")
head = tf.keras.layers.Dense(1, name="head")
with tf.GradientTape() as tape:
    loss = tf.reduce_sum(head(body(tf.ones([1, 2]))))
tape.gradient(loss, body.trainable_variables + head.trainable_variables)
)";
  const Comparison comparison = compared(
      model, edited(model, "head(body(tf.ones([1, 2])))", "head(tf.stop_gradient(body(tf.ones([1, 2]))))"));
  REQUIRE(comparison.sources.size() == 1);
  CHECK(comparison.sources[0].members.size() == 100);
  CHECK(comparison.sources[0].patterns == std::vector<std::string>{"body/*"});
}

TEST_CASE("an op that was put in is where the runs part, with both lines, also under another seed") {
  const std::string deeper =
      edited(with_line_before_out("hidden = tf.nn.softplus(hidden)"), "seed(0)", "seed(1)");
  const Comparison comparison = compared(training, "# a comment\n" + deeper);
  REQUIRE(comparison.ops.size() == 1);
  const OpParting& op = comparison.ops[0];
  CHECK(op.kind == OpParting::Kind::structure);
  CHECK(op.text == "only NEW runs `tf.nn.softplus`, where OLD goes on to `tf.matmul`");
  CHECK(op.places.before.location.span.line == 9);
  CHECK(op.places.after.location.span.line == 10);
  CHECK(compared(deeper, training).ops.at(0).text ==
        "only OLD runs `tf.nn.softplus`, where NEW goes on to `tf.matmul`");
}

TEST_CASE("a changed learning rate parts the runs at the update, and from the second step") {
  const Comparison comparison = compared(training, edited(training, "0.05 * grads[1]", "0.02 * grads[1]"));
  REQUIRE(comparison.ops.size() == 1);
  CHECK(comparison.ops[0].kind == OpParting::Kind::values);
  CHECK(comparison.ops[0].places.before.location.span.line == 13);
  CHECK(comparison.ops[0].places.after.source == "upper");
  REQUIRE(comparison.step);
  CHECK(comparison.step->steps == trace::Range{1, 1});
  CHECK(comparison.step->text == Containing("the loss is"));
}

TEST_CASE("a branch that is taken late parts the runs at its step") {
  const Comparison comparison =
      compared(training, with_line_before_out("hidden = tf.abs(hidden) if step >= 5 else hidden"));
  CHECK(comparison.ops.at(0).step == 5);
  REQUIRE(comparison.step);
  CHECK(comparison.step->steps.first == 5);
}

TEST_CASE("where the values agree, the runs part at the op whose gradient differs") {
  const std::string model = R"(@tf.custom_gradient
def double(x):
    return 2.0 * x, lambda upstream: upstream * 2.0
)" + edited(one_pass, "a * 2.0", "double(a)");
  const Comparison comparison = compared(model, edited(model, "upstream * 2.0", "upstream * 3.0"));
  REQUIRE(comparison.ops.size() == 1);
  CHECK(comparison.ops[0].kind == OpParting::Kind::gradient);
  CHECK(comparison.ops[0].text == Containing("2.0 in OLD and 3.0 in NEW"));
}

TEST_CASE("lines in another order, and an op that only logs, are no change") {
  check_no_change(compared(one_pass, R"(b = tf.Variable(2.5)
a = tf.Variable(1.5)
with tf.GradientTape() as tape:
    right = b * 3.0
    print(tf.abs(tf.stack([right, right])))
    left = a * 2.0
    loss = left + right
tape.gradient(loss, [b, a])
)"));
}

}  // namespace whygrad::test
