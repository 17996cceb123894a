#include "engine/analysis/proof/proof.hpp"

#include <string>

#include <doctest/doctest.h>

#include "engine/edits/source.hpp"
#include "tests/app/session/repair/proposing.hpp"
#include "tests/support/containing.hpp"

namespace whygrad::testing {
namespace {

using analysis::FixEffect;

const std::string cut_model = R"(w = tf.Variable([3.0, 4.0])
b = tf.Variable(1.0)
with tf.GradientTape() as tape:
    h = tf.stop_gradient(w)
    loss = tf.reduce_sum(h * h) + b
tape.gradient(loss, [w, b])
)";

// What the proof says against an edit of the first finding, apart from the first loss.
std::string objections_to(const std::string& model, const Replacements& replacements) {
  const session::Session session({"model.py", model}, {});
  const edits::Revision none(session.sources());
  const edits::Revision revision(session.sources(), fix_of(model, replacements).edits);
  const std::vector before{session.examination()};
  const std::vector after{session.with_edits(revision.edits())};
  const proof::RunPair runs({before, none}, {after, revision});
  std::string reasons;
  if (const auto objection = proof::recovery_from(runs, {0, 0}).objection) reasons = objection->reason + "\n";
  for (const proof::Objection& objection : proof::side_effects(runs).objections)
    reasons += objection.reason + "\n";
  return reasons;
}

// Even as one that may change values, and even with all that the search would add to it.
void check_refuted(const std::string& reason, const Replacements& replacements,
                   const std::string& model = cut_model) {
  CAPTURE(replacements.front().second);
  CHECK(objections_to(model, replacements) == Containing(reason));
  const session::Repair repair = repair_with(model, {fix_of(model, replacements, FixEffect::changes_values)});
  CHECK(fixes_in(repair).empty());
  CHECK(repair.texts.empty());
}

TEST_CASE("a proved fix tells each source's gradient before and after") {
  const session::Repair repair = repair_of(cut_model);
  REQUIRE(repair.fixes.size() == 1);
  CHECK(repair.fixes[0].proved);
  CHECK(repair.fixes[0].evidence == "`w`: None before, norm 10.0 after; first loss unchanged");
  CHECK(repair.texts.at(0).original == cut_model);
  CHECK(repair.texts.at(0).edited == edits::apply_edits("model.py", cut_model, repair.fixes[0].edits));
  CHECK(repair.trials == 1);
  CHECK(ends_healthy(repair));
}

TEST_CASE("the evidence for many sources is brief") {
  const session::Repair repair = repair_of(R"(ws = [tf.Variable(1.0) for _ in range(40)]
with tf.GradientTape() as tape:
    loss = tf.stop_gradient(tf.add_n([(at + 1.0) * w for at, w in enumerate(ws)]))
tape.gradient(loss, ws)
)");
  CHECK(repair.fixes.at(0).evidence == Containing("and 37 more: None before, norms 1.0 to 40.0 after"));
}

TEST_CASE("an edit that claims to restore a path and changes the loss is refuted") {
  const Replacements scaled{{"tf.stop_gradient(w)", "1.001 * w"}};
  CHECK(fixes_in(repair_with(cut_model, {fix_of(cut_model, scaled)})).empty());
  CHECK(fixes_in(repair_with(cut_model, {fix_of(cut_model, scaled, FixEffect::changes_updates)})).empty());
  const session::Repair declared =
      repair_with(cut_model, {fix_of(cut_model, scaled, FixEffect::changes_values)});
  CHECK(declared.fixes.at(0).evidence == Containing("first loss 26.0 before, 26.1 after"));
}

TEST_CASE("a loss that hides a change of the features does not let the edit pass") {
  const auto check = [](const std::string& forward) {
    const std::string model = R"(w = tf.Variable([[0.3, -0.4], [0.1, 0.2]])
head = tf.Variable([[1e-5, 0.0], [0.0, 2e-5]])
x = tf.constant([[1.0, 2.0]])
with tf.GradientTape() as tape:
)" + forward + R"(
    loss = tf.nn.sparse_softmax_cross_entropy_with_logits([1], 1e-3 * logits)
tape.gradient(loss, [w, head])
)";
    const auto with = [&](const std::string& code) {
      return repair_with(model, {fix_of(model, {{"tf.stop_gradient(x @ w)", code}})});
    };
    CHECK(with("(x @ w)").fixes.size() == 1);
    CHECK(fixes_in(with("(2.0 * x @ w)")).empty());
  };
  check("    h = tf.stop_gradient(x @ w)\n    logits = tf.tanh(h) @ head");
  check("    logits = tf.stop_gradient(x @ w) @ (1e3 * head)");
}

TEST_CASE("an edit that changes values may not make nonsense of the loss") {
  const std::string model = R"(w = tf.Variable([3.0, 4.0])
b = tf.Variable(1.0)
y = tf.constant([1.0, 2.0])
for step in range(3):
    with tf.GradientTape() as tape:
        h = tf.stop_gradient(w)
        loss = tf.reduce_sum(tf.square(h - y)) + b * b  # whygrad: ignore[non-finite-loss, zero-gradient]
    tape.gradient(loss, [w, b])
)";
  const auto is_proved = [&](const std::string& code, const Replacements& more = {}) {
    Replacements all{{"tf.stop_gradient(w)", code}};
    all.insert(all.end(), more.begin(), more.end());
    return !repair_with(model, {fix_of(model, all, FixEffect::changes_values)}).fixes.empty();
  };
  CHECK(is_proved("2.0 * w"));
  CHECK_FALSE(is_proved("w + (np.nan if step == 2 else 0.0)"));
  CHECK_FALSE(is_proved("w", {{"b * b", "b * b + (np.inf if step == 2 else 0.0)"}}));
  CHECK_FALSE(is_proved("w - w"));
  CHECK_FALSE(is_proved("w", {{"h - y", "h"}}));
  CHECK_FALSE(is_proved("w", {{"b * b", "0.0 * b"}}));
}

TEST_CASE("rounding does not count as a change of the loss, even near zero") {
  const std::string model = R"(w = tf.Variable([0.1, 0.7, 1.3])
with tf.GradientTape() as tape:
    h = tf.stop_gradient(w)
    loss = tf.reduce_sum(h) - 2.1
tape.gradient(loss, w)
)";
  CHECK(repair_with(model, {fix_of(model, {{"tf.stop_gradient(w)", "(w + 1.0) - 1.0"}})}).fixes.size() == 1);
}

TEST_CASE("wrong edits of each sort are refuted") {
  const std::string cut = "tf.stop_gradient(w)";
  check_refuted("the finding is still there", {{"b = tf.Variable(1.0)", "b = tf.Variable(2.0)"}});
  check_refuted("`w`: zeros after the edit", {{cut, "0.0 * w + 3.0"}});
  check_refuted("`w`: NaN or inf after the edit", {{cut, "w * np.nan"}});
  check_refuted("the edit brings the `unconnected` at line", {{cut, "w"}, {" + b\n", "\n"}});
  check_refuted("fails with `NameError` at line 6", {{cut, "w"}, {"[w, b])", "[w, b]); undefined"}});
  check_refuted("lacks one of the gradient queries", {{"tape.gradient(loss, [w, b])", "pass"}});
  check_refuted("`w`: no gradient after the edit", {{"[w, b]", "[b]"}});
  check_refuted("`b` no longer gets a gradient", {{cut, "w"}, {"[w, b]", "[w]"}});
  check_refuted("a comment only silences", {{cut, cut + "  # whygrad: ignore"}});
  check_refuted("a comment only silences the `unconnected`",
                {{cut, "w"},
                 {"b = tf.Variable(1.0)", "b = tf.Variable(1.0)  # whygrad: ignore"},
                 {" + b\n", "\n"},
                 {"[w, b])", "[w, b])  # whygrad: ignore"}});
  CHECK(fixes_in(repair_with(cut_model, {fix_of(cut_model, {{cut, "(w"}})})).empty());
}

TEST_CASE("a refuted fix is kept apart, with its reason") {
  const session::Repair repair =
      repair_with(cut_model, {fix_of(cut_model, {{"tf.stop_gradient(w)", "2.0 * w"}})});
  CHECK(repair.refuted.at(repair.before[0].diagnosis.findings[0].fingerprint).evidence ==
        "first loss 26.0 before, 101.0 after");
}

TEST_CASE("a source whose gradient cancels keeps a fix from being proved, but not from being shown") {
  const session::Repair repair = repair_of(R"(w = tf.Variable(2.0)
b = tf.Variable(1.0)
with tf.GradientTape() as tape:
    loss = tf.stop_gradient(tf.square((3.0 * w + b) - (w + b)))
tape.gradient(loss, [w, b])
)");
  CHECK(repair.fixes.empty());
  CHECK(fixes_in(repair).at(0).evidence == Containing("`b`: zeros after the edit"));
}

TEST_CASE("a cut that is only moved or respelt is no fix") {
  CHECK(objections_to(cut_model, {{"tf.stop_gradient(w)", "w"}, {"h * h", "tf.stop_gradient(h * h)"}}) != "");
  CHECK(objections_to(cut_model, {{"tf.stop_gradient(w)", "tf.constant(w.numpy())"}}) ==
        Containing("left-framework"));
}

TEST_CASE("a finding that only becomes a note is not gone") {
  const std::string model = R"(a = tf.Variable([0.1, 0.9, 0.4])
b = tf.constant([0.3, -0.7, 1.4])
with tf.GradientTape() as tape:
    loss = tf.reduce_mean(tf.square(a[:, None] - b))
tape.gradient(loss, a)
)";
  check_refuted("only became a note", {{"- b", "- b[None, :]"}}, model);
}

TEST_CASE("a note may stay where the gradient is led around a cut") {
  const std::string model = R"(w = tf.Variable([2.3, -1.2])
with tf.GradientTape() as tape:
    loss = tf.reduce_sum(tf.square(tf.round(w)))
tape.gradient(loss, w)
)";
  CHECK(objections_to(model, {{"tf.round(w)", "w + tf.stop_gradient(tf.round(w) - w)"}}) == "");
}

TEST_CASE("a tensor that stood in for a variable is known by its place among the sources") {
  const std::string model = R"(class Model:
    def __init__(self):
        self.b = tf.Variable(1.0, name="b")
model = Model()
for step in range(3):
    with tf.GradientTape() as tape:
        loss = model.b * model.b
    model.b = model.b - 0.1 * tape.gradient(loss, model.b)
)";
  const Replacements in_place{{"b = model.b - 0.1 * tape.gradient(loss, model.b)",
                               "b.assign_sub(0.1 * tape.gradient(loss, model.b))"}};
  CHECK(objections_to(model, in_place) == "");
}

TEST_CASE("the copies of a layer that was made in every call are one layer after the fix") {
  CHECK(ends_healthy(repair_of(R"(class Projection(keras.layers.Layer):
    def __init__(self):
        super().__init__()

    def call(self, x):
        return keras.layers.Dense(3)(x)

model = keras.Sequential([keras.Input((2,)), Projection(), keras.layers.Dense(1)])
model.compile("sgd", "mse", run_eagerly=True)
x = tf.random.normal([8, 2])
model.fit(x, x[:, :1], batch_size=2, verbose=0)
)")));
}

const std::string late_cut_model = R"(w = tf.Variable(3.0)
for step in range(9):
    with tf.GradientTape() as tape:
        h = tf.stop_gradient(w) if step >= 5 else w
        loss = h * h
    gradient = tape.gradient(loss, w)
    if gradient is not None:
        w.assign_sub(0.01 * gradient)
)";

TEST_CASE("a run that ends before a late fault proves nothing") {
  const session::Repair repair =
      repair_with(late_cut_model, {fix_of(late_cut_model, {{"range(9)", "range(4)"}})});
  CHECK(repair.fixes.empty());
  CHECK(fixes_in(repair).at(0).evidence == Containing("did not get far enough"));
}

TEST_CASE("the loss that must stay is also that of the step in which the fault begins") {
  const auto with = [](const std::string& code) {
    return repair_with(late_cut_model, {fix_of(late_cut_model, {{"tf.stop_gradient(w)", code}})});
  };
  CHECK(with("w").fixes.at(0).evidence == Containing("first loss unchanged, as is that of step 5"));
  CHECK(fixes_in(with("2.0 * w")).empty());
}

TEST_CASE("of several losses, those count that the edit cannot have reached through the weights") {
  const std::string model = R"(d = tf.Variable(2.0)
g = tf.Variable(3.0)
with tf.GradientTape() as tape:
    first = tf.square(d * d - 1.0)
d.assign_sub(0.01 * tape.gradient(first, d))
with tf.GradientTape() as tape:
    second = d * tf.stop_gradient(g)
g.assign_sub(0.01 * tape.gradient(second, g, unconnected_gradients="zero"))
with tf.GradientTape() as tape:
    third = d * g
tape.gradient(third, [d, g])
)";
  const auto with = [&](const std::string& code) {
    return repair_with(model, {fix_of(model, {{"tf.stop_gradient(g)", code}})});
  };
  CHECK(with("g").fixes.size() == 1);  // although the third loss changes
  CHECK(fixes_in(with("2.0 * g")).empty());
}

TEST_CASE("a finding without sources is judged by its query's whole gradient") {
  const std::string model = R"(w = tf.Variable([1.0, 2.0])
x = tf.constant([[1.0, 0.5], [0.2, 0.3], [2.0, 1.0]])
y = tf.constant([[1.0], [0.0], [3.0]])
with tf.GradientTape() as tape:
    loss = tf.reduce_mean(tf.square(tf.linalg.matvec(x, w) - y))
tape.gradient(loss, w)
)";
  const auto with = [&](const std::string& code) {
    return repair_with(model, {fix_of(model, {{"- y", code}}, FixEffect::changes_values)});
  };
  const session::Repair repair = with("- y[:, 0]");
  REQUIRE(repair.before[0].diagnosis.findings[0].sources.empty());
  CHECK(repair.fixes.at(0).evidence ==
        Containing("no `broadcast-loss` any more; the gradient of all sources: norm "));
  CHECK(fixes_in(with("* 0.0")).empty());
}

const std::string crashing_model = R"(w = tf.Variable(3.0)
with tf.GradientTape() as tape:
    loss = tf.square(tf.stop_gradient(w))
w.assign_sub(0.1 * tape.gradient(loss, w))
)";

TEST_CASE("a finding beyond the old run's crash is uncovered, and the fix before it is proved") {
  const session::Repair repair = repair_of(crashing_model + R"(unused = tf.Variable(1.0)
with tf.GradientTape() as tape:
    loss = w * w
tape.gradient(loss, [w, unused])
)");
  CHECK(repair.fixes.at(0).evidence ==
        Containing("the program now gets further, and meets the `unconnected` at line"));
  CHECK_FALSE(ends_healthy(repair));
}

TEST_CASE("a crash that no finding explains leaves the fix before it open") {
  const session::Repair repair = repair_of(crashing_model + "print(undefined)\n");
  CHECK(repair.fixes.empty());
  CHECK(fixes_in(repair).at(0).evidence == "the edited program ends with `NameError` at line 5");
}

TEST_CASE("a crash that was there before, for another reason, is no objection") {
  CHECK(repair_of(cut_model + "print(undefined)\n").fixes.at(0).evidence ==
        Containing("the program still ends with `NameError` at line 7"));
}

}  // namespace
}  // namespace whygrad::testing
