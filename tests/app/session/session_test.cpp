#include "app/session/session.hpp"

#include <sstream>

#include <doctest/doctest.h>

#include "app/session/samples.hpp"
#include "app/session/settings.hpp"
#include "importers/trace/trace_file.hpp"
#include "tests/support/containing.hpp"

namespace whygrad::session {
namespace {

using Elements = std::vector<double>;
using testing::Containing;

const std::string without_query = R"(
weight = tf.Variable(3.0)
unused = tf.Variable(1.0, trainable=False)
hidden = weight * weight
loss = 2.0 * hidden
)";

const std::string cut_model = R"(
w = tf.Variable(3.0)
with tf.GradientTape() as tape:
    loss = tf.square(tf.stop_gradient(w))
tape.gradient(loss, w)
)";

const trace::Query& last_query(const analysis::Examination& examination) {
  REQUIRE_FALSE(examination.trace->queries.empty());
  return *(examination.trace->queries.end() - 1);
}

std::string saved(const analysis::Examination& examination) {
  std::ostringstream bytes;
  trace_file::write(*examination.trace, bytes);
  return bytes.str();
}

trace::InputError refusal(const std::string& bytes, const std::string& name, const Options& options = {}) {
  try {
    examine(bytes, name, options);
  } catch (const trace::InputError& error) {
    return error;
  }
  return trace::InputError("accepted");
}

TEST_CASE("a cut is bridged in a second run, to show the gradient that was lost") {
  const analysis::Examination examination = examine(cut_model);
  REQUIRE(examination.diagnosis.findings.size() == 1);
  CHECK(examination.diagnosis.findings[0].lost == Containing("6.0"));
  CHECK(examination.trace->queries.size() == 1);
}

TEST_CASE("two named values can be probed in a model that asks for no gradient") {
  CHECK(analysis::outcome(examine(without_query)) == analysis::Outcome::unchecked);
  const auto probed = examine(without_query, "model.py", {.target = "loss", .sources = {"hidden", "weight"}});
  CHECK(analysis::outcome(probed) == analysis::Outcome::healthy);
  CHECK(last_query(probed).sources.at(0).elements == Elements{2});
  CHECK(last_query(probed).sources.at(1).elements == Elements{12});
}

TEST_CASE("a probe without sources takes the trainable variables") {
  const auto probed = examine(without_query, "model.py", {.target = "loss"});
  REQUIRE(last_query(probed).sources.size() == 1);
  CHECK(last_query(probed).sources[0].elements == Elements{12});
}

TEST_CASE("a source's name means what it held when the target was computed") {
  const auto probed = examine(R"(
w = tf.Variable(1.0)
for step in range(3):
    loss = w * w
    w.assign_add(1.0)
)",
                              "model.py", {.target = "loss", .sources = {"w"}});
  CHECK(last_query(probed).sources.at(0).elements == Elements{6});
}

TEST_CASE("a list's name stands for its elements") {
  const auto probed = examine("ws = [tf.Variable(2.0), tf.Variable(5.0)]\nloss = ws[0] * ws[1]", "model.py",
                              {.target = "loss", .sources = {"ws"}});
  CHECK(last_query(probed).sources.at(0).elements == Elements{5});
  CHECK(last_query(probed).sources.at(1).elements == Elements{2});
}

TEST_CASE("a misspelt name gets a suggestion, unless the program failed before reaching it") {
  CHECK(refusal(without_query, "model.py", {.target = "loss", .sources = {"wieght"}}).help ==
        "did you mean `weight`?");
  CHECK(examine("loss = 1 / 0", "model.py", {.target = "loss"}).trace->run.failure);
}

TEST_CASE("a later question leaves an earlier copy of the examination as it was") {
  Session session({"model.py", cut_model}, {});
  const analysis::Examination before = session.examination();
  const trace::Query& query = last_query(before);
  const trace::QueryId probe = session.probe(query.targets.at(0), {query.sources.at(0).value});
  CHECK(row(probe) == 1);
  CHECK(before.trace->queries.size() == 1);
  CHECK(session.examination().diagnosis.queries.size() == 2);
}

TEST_CASE("an inspection gives a tensor's contents once, and copies no trace that nobody else holds") {
  Session session({"model.py", cut_model}, {});
  const trace::Trace* trace = session.examination().trace.get();
  const trace::ValueId loss = last_query(session.examination()).targets.at(0);
  session.inspect(trace::QueryId{0}, {loss});
  session.inspect(trace::QueryId{0}, {loss});
  REQUIRE(session.examination().trace.get() == trace);
  REQUIRE(trace->evidence.inspections.size() == 1);
  CHECK(trace->evidence.inspections[0].data.value_or(trace::Contents()).elements == Elements{9});
}

TEST_CASE("components show a broken block that another hides") {
  const Sample sample = find_sample("hidden_broken_block").value_or(Sample());
  const analysis::Examination examination =
      examine(std::string(sample.text), sample.name, {.components = true});
  std::string causes;
  for (const analysis::ComponentVerdict& component : examination.diagnosis.components) {
    causes += component.name + (component.causes.empty() ? " " : "=" + component.causes[0].rule + " ");
  }
  CHECK(causes == "embed quantise=non-differentiable centre=left-framework predict ");
}

TEST_CASE("a component's result is what it returns, not what a backward pass reads of it") {
  const char* const model = R"(
hidden, head = tf.Variable(0.5), tf.Variable(2.0)
def critic(x):
    return tf.tanh(x * hidden) * head
with tf.GradientTape() as tape:
    score = critic(1.0)
tape.gradient(score, [hidden, head])
)";
  const analysis::Examination examination = examine(model, "critic.py", {.components = true});
  REQUIRE(examination.diagnosis.components.size() == 1);
  CHECK(examination.diagnosis.components[0].variables.size() == 2);
  CHECK(examination.diagnosis.components[0].causes.empty());
}

TEST_CASE("a saved trace is known by its content, keeps its evidence and answers probes from connectivity") {
  const analysis::Examination original = examine(cut_model);
  const Session session({"named_like_a_model.py", saved(original)}, {});
  CHECK_FALSE(session.can_run_again());
  CHECK(session.examination().diagnosis.findings.at(0).message == original.diagnosis.findings.at(0).message);

  const auto probed =
      examine(saved(examine(without_query)), "run.wgtrace", {.target = "loss", .sources = {"weight"}});
  CHECK_FALSE(last_query(probed).measured);
  CHECK(probed.diagnosis.queries.at(0).sources.at(0).status == analysis::Status::ok);
}

TEST_CASE("a file that is no model is recognised, with what to do instead") {
  CHECK(refusal("PK\x03\x04 archive/data.pkl", "model.pt").help == Containing("whygrad run"));
  CHECK(refusal("\x89HDF\r\n", "weights.h5").help == Containing("model.keras"));
  CHECK(refusal(R"({"worksheets": [], "nbformat": 3})", "notes.ipynb").help == Containing("nbconvert"));
  CHECK(refusal("import torch\n", "train.py").help == Containing("whygrad run -- python train.py"));
  CHECK(std::string(refusal(R"({"format": "whygrad-report"})", "r.json").what()) == Containing("reports"));
  CHECK(std::string(refusal(std::string("\x7f"
                                        "ELF\0\1",
                                        6),
                            "a.out")
                        .what()) == Containing("binary"));
}

TEST_CASE("an error in reading carries its file and its line of source") {
  const trace::InputError error = refusal("x = 1\r\ny = (2 +* 3)\r\n", "model.py");
  CHECK(error.file == "model.py");
  CHECK(error.source_line == "y = (2 +* 3)");
}

TEST_CASE("shapes and limits are read as people type them") {
  CHECK(parse_shape("2x224x3") == trace::Shape{2, 224, 3});
  CHECK(parse_shape("(None, 8)") == trace::Shape{-1, 8});
  CHECK_THROWS_AS(parse_shape("2,0"), trace::InputError);
  CHECK_THROWS_AS(parse_shape("2.5"), trace::InputError);

  trace::Limits limits;
  set_limit(limits, "steps=1.5M");
  set_limit(limits, "tensor-bytes=2GiB");
  CHECK(limits.steps == 1'500'000);
  CHECK(limits.tensor_bytes == std::int64_t{2} << 30);
  for (const char* bad : {"step=5", "steps", "steps=0", "steps=5x", "steps=nan"}) {
    CHECK_THROWS_AS(set_limit(limits, bad), trace::InputError);
  }
}

}  // namespace
}  // namespace whygrad::session
