// What reports claim about a run that the engine could not finish, or whose data it made up.
#include <sstream>

#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include "app/session/session.hpp"
#include "importers/trace/trace_file.hpp"
#include "tests/support/containing.hpp"
#include "viz/report/writers.hpp"

namespace whygrad::report {
namespace {

constexpr const char* half_trained = R"(w, late, cut = tf.Variable(1.0), tf.Variable(2.0), tf.Variable(3.0)
with tf.GradientTape() as tape:
    loss = tf.square(w * late) + tf.stop_gradient(cut) * w
gradients = tape.gradient(loss, [w, late, cut])
keras.optimizers.SGD(0.1).apply_gradients([(gradients[0], w)])
)";

std::string rules_of(const analysis::Examination& examination) {
  std::string rules;
  for (const analysis::Finding& finding : examination.diagnosis.findings) {
    rules += (finding.exemption ? finding.exemption->name + ":" : "") + finding.rule + " ";
  }
  return rules;
}

// By way of a saved trace, so that the file must keep the facts too.
analysis::Examination with_made_up_data(const std::string& model) {
  trace::Trace trace = *session::examine(model).trace;
  trace.run.made_up_datasets = {"mnist", "mnist"};
  trace.run.left_out = {{"`fit` ran 2 of 30 epochs"}};
  std::ostringstream file;
  trace_file::write(trace, file);
  return session::examine(file.str(), "run.wgtrace");
}

std::string gradient_of(const std::string& loss) {
  return "w = tf.Variable([[-1.0]])\nwith tf.GradientTape() as tape:\n    loss = " + loss +
         "\ntape.gradient(loss, w)\n";
}

}  // namespace

TEST_CASE("a limit of the engine is told as whygrad's, with the command that gets past it") {
  CHECK(rules_of(session::examine(half_trained)) == "stop-gradient never-updated ");
  const std::vector stopped{session::examine(std::string(half_trained) + "print(3 << 80)\n", "my model.py")};
  CHECK(rules_of(stopped[0]) == "stop-gradient ");
  CHECK(outcome(stopped[0]) == analysis::Outcome::unchecked);
  for (const auto render : {render_text, render_markdown, render_sarif, render_html, render_json}) {
    const std::string text = render(stopped, {});
    CHECK(text == testing::Containing("whygrad met a limit of its own"));
    CHECK(text == testing::Containing("whygrad run -- python "));
    CHECK(text.find("program failed") == std::string::npos);
  }
  const nlohmann::json input = nlohmann::json::parse(render_json(stopped, {}))["inputs"][0];
  CHECK(input["failure"]["limit"] == true);
  CHECK(input["coverage"]["gaps"][0]["kind"] == "limit");
  CHECK(input["coverage"]["gaps"][0]["help"].get<std::string>().ends_with("python 'my model.py'`"));
}

TEST_CASE("every format says that the data is made up") {
  const std::vector made_up{with_made_up_data(gradient_of("w * w"))};
  CHECK(outcome(made_up[0]) == analysis::Outcome::healthy);
  for (const auto render : {render_text, render_markdown, render_sarif, render_html, render_json, render_svg})
    CHECK(render(made_up, {}) == testing::Containing("made-up"));
  const nlohmann::json coverage = nlohmann::json::parse(render_json(made_up, {}))["inputs"][0]["coverage"];
  CHECK(coverage["made_up_datasets"] == nlohmann::json::array({"mnist"}));
  CHECK(coverage["text"].get<std::string>().ends_with("1 loop cut short"));
  for (const auto render : {render_text, render_markdown, render_sarif, render_html, render_json})
    CHECK(render(made_up, {}) == testing::Containing("ran 2 of 30 epochs"));
}

TEST_CASE("on made-up data, only a finding that depends on values becomes a note") {
  CHECK(rules_of(with_made_up_data(gradient_of("tf.nn.relu(w)"))) == "made-up-data:zero-gradient ");
  CHECK(outcome(with_made_up_data(gradient_of("tf.sqrt(w)"))) == analysis::Outcome::healthy);
  CHECK(rules_of(with_made_up_data(gradient_of("tf.nn.softmax(w)"))) == "zero-gradient ");
  CHECK(rules_of(with_made_up_data(half_trained)) == "stop-gradient never-updated ");
  const std::vector crashed{with_made_up_data(gradient_of("w * w") + "assert loss > 5\n")};
  CHECK(render_text(crashed, {}) == testing::Containing("may not happen with the real data"));
}

}  // namespace whygrad::report
