// Whatever the graph, the charts and the inspector state must agree with the Trace and the Diagnosis.
// WHYGRAD_TRUTH_MODELS=N tries more models; WHYGRAD_TRUTH_TRACES=FOLDER tries the recordings in a folder.
#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "app/session/samples.hpp"
#include "tests/viz/graph/drawing.hpp"
#include "tests/viz/graph/truth/audits.hpp"
#include "tests/viz/graph/truth/runs.hpp"

namespace whygrad::graph::truth {
namespace {

using trace::QueryId;
using trace::ValueId;

void report(const Audit& audit) {
  constexpr std::size_t most_shown = 6;
  const auto shown = static_cast<std::ptrdiff_t>(std::min(audit.faults.size(), most_shown));
  INFO(fmt::format("{}", fmt::join(audit.faults.begin(), audit.faults.begin() + shown, "\n")));
  CHECK(audit.faults.size() == 0);
}

View random_view(const Picture& picture, Dice& dice) {
  const trace::Trace& trace = *picture.examination().trace;
  View view{.query = static_cast<QueryId>(dice.below(trace.queries.size()))};
  view.step = static_cast<std::int64_t>(dice.below(picture.timeline(view)->steps()));
  if (trace.queries[view.query].kind == trace::QueryKind::probe) view.step = trace.queries[view.query].step;
  if (dice.one_in(3)) view.colouring = Colouring::gradient_size;
  for (const Item& item : picture.draw(view).items) {
    if (!item.group.empty() && dice.one_in(3)) view.open[item.group] = item.kind == ItemKind::closed_group;
  }
  return view;
}

Audit audit_view(const Picture& picture, const View& view, Dice& dice) {
  Audit audit;
  const Oracle oracle(picture.examination(), view.query, view.step.value());
  const Scene scene = picture.draw(view);
  audit_scene(audit, oracle, scene);
  const StepFacts facts(picture, view);
  for (const Item& item : scene.items) {
    const bool is_card = item.kind == ItemKind::box || !item.group.empty();
    if (is_card && !item.label.ends_with(" more"))
      audit_facts(audit, oracle, scene, item, facts.of(subject_of(item)));
  }
  audit_sources(audit, oracle, scene.query, facts.sources());
  audit_charts(audit, oracle, *picture.timeline(view), dice);
  return audit;
}

// Returns how many statements it looked at.
std::size_t check_views(const analysis::Examination& examination, Dice& dice, int views) {
  if (examination.trace->queries.empty()) return 0;
  const Picture picture(examination);
  std::size_t claims = 0;
  for (int round = 0; round < views; ++round) {
    const View view = random_view(picture, dice);
    INFO("query ", trace::row(view.query), " at step ", view.step.value());
    const Audit audit = audit_view(picture, view, dice);
    report(audit);
    claims += audit.claims;
  }
  return claims;
}

// Asks, as the window does, about some ops of a query, helpers within a call among them.
void check_contents(session::Session session, Dice& dice) {
  const Picture before(session.examination());
  const View view = random_view(before, dice);
  const Scene scene = before.draw(view);
  const StepFacts facts(before, view);
  std::vector<ValueId> values;
  Audit audit;
  for (const Item* box : testing::items_of_kind(scene, ItemKind::box)) {
    if (box->label.ends_with(" more") || box->value == ValueId::none) continue;
    values.push_back(box->value);
    if (box->nodes.size() > 1)
      audit.expect(facts.of({.node = box->nodes.front()}).value == box->value, box->label,
                   "a helper op stands for it");
  }
  session.inspect(scene.query, values);
  const Oracle oracle(session.examination(), view.query, view.step.value());
  for (const trace::Inspection& inspection : oracle.trace.evidence.inspections) {
    const std::string name = facts.of({.value = inspection.value}).title;
    audit.expect(inspection.data.has_value(), name, "has no contents");
    if (inspection.data)
      audit_contents(audit, name, oracle.trace.values[inspection.value].stats, *inspection.data);
    const std::optional<trace::Stats> gradient = oracle.whole_gradient(scene.query, inspection.value);
    if (gradient && !gradient->all_zero())
      audit.expect(inspection.gradient.has_value(), name, "has no gradient");
    if (gradient && inspection.gradient)
      audit_contents(audit, "gradient of " + name, *gradient, *inspection.gradient);
  }
  report(audit);
}

ValueId last_named(const trace::Trace& trace, const std::string& name) {
  ValueId found = ValueId::none;
  for (const trace::Binding& binding : trace.bindings) {
    if (trace.text(binding.name) == name) found = binding.value;
  }
  return found;
}

void change_text(Item& item, const std::string& from, const std::string& to) {
  for (Shape& shape : item.shapes) {
    auto* text = std::get_if<Text>(&shape);
    if (text == nullptr || text->text.find(from) == std::string::npos) continue;
    text->text.replace(text->text.find(from), from.size(), to);
    return;
  }
  FAIL(item.label, " does not say ", from);
}

}  // namespace

TEST_CASE("what is stated of generated models is true, also where a recorder kept only some steps") {
  const char* wanted = std::getenv("WHYGRAD_TRUTH_MODELS");
  const int models = wanted == nullptr ? 16 : std::atoi(wanted);
  std::size_t claims = 0;
  for (int seed = 0; seed < models; ++seed) {
    Dice dice(seed);
    const std::string model = generated_model(dice);
    INFO("seed ", seed, ":\n", model.substr(model.find("optimizer =")));
    session::Session session({"model.py", model}, {});
    const std::shared_ptr<const trace::Trace> trace = session.examination().trace;
    REQUIRE_MESSAGE(!trace->run.failure, trace->run.failure.value_or(trace::Failure()).message);
    claims += check_views(session.examination(), dice, 2);
    if (trace->queries.size() > 6) {
      INFO("thinned");
      claims += check_views(thinned(session.examination()), dice, 4);
    }
    check_contents(session, dice);

    const View probe{.query = session.probe(last_named(*trace, "loss"), {last_named(*trace, "h")}),
                     .step = 0};
    report(audit_view(Picture(session.examination()), probe, dice));
  }
  CHECK(claims > 200 * static_cast<std::size_t>(models));
}

TEST_CASE("what is stated of the samples is true") {
  Dice dice(1);
  for (const session::Sample& sample : session::samples()) {
    INFO(sample.name);
    check_views(session::examine(std::string(sample.text), sample.name), dice, 2);
  }
}

TEST_CASE("what is stated of stored recordings is true") {
  const char* wanted = std::getenv("WHYGRAD_TRUTH_TRACES");
  for (const char* folder : {"tests/compatibility/traces", "tests/support/recordings", wanted}) {
    if (folder == nullptr) continue;
    for (const auto& file : std::filesystem::directory_iterator(folder)) {
      if (file.path().extension() != ".wgtrace") continue;
      INFO(file.path().string());
      Dice dice(1);
      check_views(session::Session(session::read_input(file.path()), {}).examination(), dice, 5);
    }
  }
}

TEST_CASE("the audits notice a planted fault") {
  const Picture picture = testing::picture_of(R"(w = tf.Variable([1.0, 2.0])
b = tf.Variable(0.5)
for step in range(3):
    with tf.GradientTape() as tape:
        held = tf.stop_gradient(w) if step > 0 else w
        scaled = held * -b
        loss = tf.reduce_sum(scaled) * (step + 1.0)
    tape.gradient(loss, [w, b])
)");
  const View view{.query = QueryId{0}, .step = 1};
  const Oracle oracle(picture.examination(), view.query, 1);
  Scene scene = picture.draw(view);
  const auto box = [&](const char* label) -> Item& {
    return scene.items.at(testing::labelled(scene, ItemKind::box, label) - scene.items.data());
  };
  Facts facts = facts_of(picture, view, subject_of(box("b")));
  SourceList sources = StepFacts(picture, view).sources();
  const auto faults = [&] {
    Audit audit;
    audit_scene(audit, oracle, scene);
    audit_facts(audit, oracle, scene, box("b"), facts);
    audit_sources(audit, oracle, scene.query, sources);
    return audit.faults.size();
  };
  REQUIRE(faults() == 0);

  SUBCASE("a lost sign") { change_text(box("b"), "-6.0", "6.0"); }
  SUBCASE("zero for None") { change_text(box("w"), "None", "0"); }
  SUBCASE("another type") { change_text(box("scaled"), "(2,)", "()"); }
  SUBCASE("a gradient where none came back") {
    Item& edge = scene.items.at(testing::edge_between(scene, "held", "scaled") - scene.items.data());
    for (Shape& shape : edge.shapes) {
      if (auto* path = std::get_if<Path>(&shape)) path->style.dash = 0;
    }
  }
  SUBCASE("another step's facts") {
    facts = facts_of(picture, picture.at_step(view, 2), subject_of(box("b")));
  }
  SUBCASE("another step's table") { sources = StepFacts(picture, picture.at_step(view, 0)).sources(); }
  SUBCASE("a chart of another source") {
    Audit audit;
    const StepChart chart =
        history_chart(*picture.timeline(view), picture.timeline(view)->find("b")->sources, 1);
    audit_cells(audit, oracle, chart, "b");
    CHECK(audit.faults.empty());
    audit_cells(audit, oracle, chart, "w");
    CHECK_FALSE(audit.faults.empty());
    return;
  }
  SUBCASE("a finding before it begins") {
    const Oracle earlier(picture.examination(), view.query, 0);
    Audit audit;
    audit_facts(audit, earlier, picture.draw(picture.at_step(view, 0)), box("held"),
                facts_of(picture, view, subject_of(box("held"))));
    CHECK(std::count(audit.faults.begin(), audit.faults.end(),
                     "held: repeats stop-gradient where it does not hold") == 1);
    return;
  }
  CHECK(faults() > 0);
}

}  // namespace whygrad::graph::truth
