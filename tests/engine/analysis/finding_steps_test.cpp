#include "engine/analysis/views/finding_steps.hpp"

#include <doctest/doctest.h>

#include "app/session/session.hpp"

namespace whygrad::analysis {
namespace {

// `x` for each step of the first line at which the rule's finding holds.
std::string steps_holding(const std::string& rule, const std::string& loss) {
  const Examination examination = session::examine(R"(w = tf.Variable([1.0, 2.0])
def tower(h, depth):
    for _ in range(depth):
        h = tf.sigmoid(h)
    return h
for step in range(8):
    with tf.GradientTape(persistent=True) as tape:
        loss = tf.reduce_sum()" + loss + R"()
        other = tf.reduce_sum(w * w)
    tape.gradient(loss, w)
    tape.gradient(other, w)
)");
  std::string steps;
  for (const Finding& finding : examination.diagnosis.findings) {
    for (std::int64_t step = 0; step < 8 && finding.rule == rule; ++step) {
      steps += holds_at(examination, finding, trace::QueryId{0}, step) ? 'x' : '.';
      CHECK_FALSE(holds_at(examination, finding, trace::QueryId{1}, step));
    }
  }
  return steps;
}

}  // namespace

TEST_CASE("a finding holds on its own line, from its first step, and not where the numbers deny it") {
  CHECK(steps_holding("stop-gradient", "tf.stop_gradient(w) if step >= 2 else w") == "..xxxxxx");
  CHECK(steps_holding("non-finite-gradient", "tf.sqrt(w * (0.0 if step in (3, 5) else 1.0))") == "...x.x..");
  CHECK(steps_holding("non-finite-loss", "w + (np.inf if step in (3, 4) else 0.0)") == "...xx...");
  CHECK(steps_holding("vanishing-gradient", "tower(w, 20)") == "xxxxxxxx");
  CHECK(steps_holding("vanishing-gradient", "tower(w, 20 if step == 2 else 1)") == "..x.....");
  CHECK(steps_holding("vanishing-gradient", "tower(w, 20 if step in (2, 3, 5, 7) else 1)") == "..xx.x.x");
}

}  // namespace whygrad::analysis
