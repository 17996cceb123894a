#include <doctest/doctest.h>
#include <fmt/core.h>

#include "engine/analysis/analyze.hpp"
#include "engine/analysis/views/timeline.hpp"
#include "tests/viz/graph/drawing.hpp"
#include "viz/graph/facts.hpp"
#include "viz/graph/fold/module_paths.hpp"
#include "viz/graph/shapes.hpp"

using namespace whygrad;
using namespace whygrad::graph;
using namespace whygrad::graph::testing;

namespace {

// A recording of `model`, whose six layers have each a query, a key and a value, followed by `head`. Twenty
// more heads are never called.
class EncoderRecording {
 public:
  EncoderRecording() {
    run_->run = {.dialect = trace::Dialect::pytorch, .recorded = true};
    const trace::ScopeId model = layer("model", trace::ScopeId::none);
    const trace::ScopeId encoder = layer("encoder", model);
    trace::ValueId hidden = op("randn", trace::ScopeId::none, {});
    for (int number = 0; number < 6; ++number) {
      const std::string name = "layer." + std::to_string(number);
      const trace::ScopeId attention = layer("attention", layer(name, encoder));
      std::vector<trace::Edge> parts;
      for (const std::string part : {"query", "key", "value"}) {
        trace::ValueId result = linear(fmt::format("encoder.{}.attention.", name), part, attention, hidden);
        for (const char* move : {"view", "transpose", "contiguous"}) result = op(move, attention, {{result}});
        parts.push_back({result});
      }
      hidden = op("attend", attention, parts);
    }
    for (int spare = 0; spare < 20; ++spare) weight("spare" + std::to_string(spare) + "_head.weight", false);
    query_.targets = {op("sum", trace::ScopeId::none, {{linear("", "head", model, hidden)}})};
    query_.moment = run_->now();
    run_->queries.add(query_);
  }

  Picture picture() const { return Picture({"run", run_, analysis::analyze(*run_)}); }

 private:
  trace::ScopeId layer(std::string_view name, trace::ScopeId parent) {
    return run_->scopes.add({trace::ScopeKind::layer, run_->intern(name), run_->intern("Module"), parent});
  }

  trace::ValueId op(std::string_view name, trace::ScopeId scope, const std::vector<trace::Edge>& inputs) {
    const trace::NodeId node =
        run_->add_node({.op = run_->intern(name), .scope = scope, .inputs = inputs}, {{}});
    return run_->nodes[node].outputs[0];
  }

  trace::ValueId weight(const std::string& name, bool used) {
    const trace::NodeId node = run_->add_node({.role = trace::Role::variable},
                                              {{.variable = run_->variables.add({run_->intern(name)})}});
    query_.sources.push_back({.value = run_->nodes[node].outputs[0]});
    if (used) query_.sources.back().gradient = trace::Stats{.size = 4, .norm = 2};
    return query_.sources.back().value;
  }

  trace::ValueId linear(const std::string& around, const std::string& name, trace::ScopeId parent,
                        trace::ValueId input) {
    return op("linear", layer(name, parent), {{input}, {weight(around + name + ".weight", true)}});
  }

  std::shared_ptr<trace::Trace> run_ = std::make_shared<trace::Trace>();
  trace::Query query_;
};

}  // namespace

TEST_CASE("a source that shares its name with another is reached by its own path") {
  const Picture picture = picture_of(R"(pair = [tf.Variable(value, name="weight") for value in (1.0, 2.0)]
for step in range(2):
    with tf.GradientTape() as tape:
        loss = 3.0 * pair[0] + 5.0 * pair[1]
    tape.gradient(loss, pair)
)");
  const analysis::Timeline& timeline = *picture.timeline({});
  REQUIRE(timeline.source(1).path == "weight#2");
  for (const std::uint32_t number : {0, 1}) {
    const std::string& path = timeline.source(number).path;
    const View view = picture.revealing_path(picture.at_step({}, 1), path);
    const Scene scene = picture.draw(view);
    const std::string gradient = number == 0 ? "3.0" : "5.0";
    CHECK(says(scene.items.at(find_path(scene, path).value_or(SIZE_MAX)), "∇ " + gradient));
    CHECK(facts_of(picture, view, {.path = path}).history_sources == analysis::SourceNumbers{number});
    CHECK(StepFacts(picture, view).sources().sources.at(number).subject.path == path);
  }
}

TEST_CASE("a layer is called as its weights are, although the program reaches it through a container") {
  trace::Trace trace;
  const auto add_layer = [&](const char* name, trace::ScopeId parent) {
    return trace.scopes.add({.kind = trace::ScopeKind::layer, .name = trace.intern(name), .parent = parent});
  };
  const trace::ScopeId critic = add_layer("both.D", trace::ScopeId::none);
  const trace::ScopeId linear = add_layer("0", critic);
  ModulePaths modules(trace);
  modules.note_weight("D.0.weight", linear);
  CHECK(modules.path(critic) == "D");
  CHECK(modules.path(linear) == "D.0");
  CHECK(modules.path(add_layer("1", critic)) == "D.1");
}

TEST_CASE("modules have the paths that their weights' names give them, and are never mere repeats") {
  const Picture picture = EncoderRecording().picture();
  const View view = picture.revealing_path({}, "encoder.layer.3.attention.key");
  const Scene scene = picture.draw(view);
  const Item* attention = labelled(scene, ItemKind::open_group, "encoder.layer.3.attention");
  REQUIRE(attention);
  CHECK(says(*attention, "encoder.layer.3.attention"));
  for (const std::string part : {"query", "key", "value"}) {
    const Item& box = scene.items[find_path(scene, "encoder.layer.3.attention." + part).value()];
    CHECK(box.parent == attention->group);
    CHECK(says(box, "3.attention." + part));
    CHECK(says(box, "∇w 2.0"));
    CHECK(box.tooltip.starts_with(box.path));
  }
  CHECK_FALSE(says(scene, "repeat"));

  std::vector<std::string> trail;
  for (const Crumb& crumb : picture.trail(view, attention->group)) trail.push_back(crumb.label);
  CHECK(trail == std::vector<std::string>{"model", "encoder", "layer.3", "attention"});
}

TEST_CASE("search puts the exact name first, and every match can be brought into sight") {
  const Picture picture = EncoderRecording().picture();
  CHECK(picture.search({}, "head.weight").at(0).path == "head.weight");
  CHECK(picture.search({}, "layer.3.attention").at(0).path == "encoder.layer.3.attention");
  CHECK(picture.search({}, "model.encoder.layer.3").at(0).path == "encoder.layer.3");
  for (const std::string path : {"encoder.layer.4.attention.value.weight", "spare17_head.weight", "head"}) {
    CAPTURE(path);
    REQUIRE(picture.search({}, path).at(0).path == path);
    const Scene scene = picture.draw(picture.revealing_path({.open = {{"/model", false}}}, path));
    CHECK(scene.items[find_path(scene, path).value()].path == path);
  }
  for (const char* never_called : {"encoder.layer", "spare12_head"})
    CHECK(find_path(picture.draw(picture.revealing_path({}, never_called)), never_called));
  CHECK(picture.revealing_path({}, "encoder.lay") == View{});
}

TEST_CASE("search finds a finding by its rule") {
  CHECK(picture_of(numpy_detour).search({}, "left-framework").at(0).finding == 0);
}

TEST_CASE("a Keras layer is called as its weights are, and its line is where it was made") {
  const Picture picture = picture_of(R"(first = keras.layers.Dense(3, name="first")
model = keras.Sequential([keras.Input((2,)), first, keras.layers.Dense(1, name="last")], name="net")
with tf.GradientTape() as tape:
    loss = tf.reduce_sum(model(tf.ones((4, 2))))
tape.gradient(loss, model.trainable_variables)
)");
  const std::string& kernel = picture.examination().diagnosis.queries.at(0).sources.at(0).name;
  const std::string path = kernel.substr(0, kernel.rfind('/'));
  const Scene scene = picture.draw(picture.revealing_path({}, path));
  const Item& layer = scene.items[find_path(scene, path).value()];
  CHECK(layer.path == path);
  CHECK(picture.examination().trace->location(layer.frame).span.line == 1);
}

TEST_CASE("a group has the type of what it hands on, not of a mask") {
  const auto closed = [](const Picture& picture, trace::QueryId query) {
    View view{.query = query};
    view.open[picture.search(view, "critic").at(0).group] = false;
    return *labelled(picture.draw(view), ItemKind::closed_group, "critic");
  };
  SUBCASE("that it returns too") {
    const Picture picture = picture_of(R"(def critic(x):
    score = tf.reduce_sum(x * x, axis=1, keepdims=True)
    return score, x > 0.0
w = tf.Variable(tf.ones((4, 3)))
with tf.GradientTape() as tape:
    score, mask = critic(w)
    loss = tf.reduce_sum(tf.where(mask, score, 0.0))
tape.gradient(loss, w)
)");
    CHECK(says(closed(picture, trace::QueryId{0}), "float32 (4, 1)"));
  }
  SUBCASE("that alone a second derivative needs of it") {
    const Picture picture = picture_of(R"(k = tf.Variable(tf.ones((3, 5)))
def critic(x):
    hidden = tf.matmul(x, k)
    kept = tf.where(tf.random.uniform((4, 5)) > 0.2, hidden, 0.0)
    return tf.matmul(kept, tf.ones((5, 1)))
x = tf.ones((4, 3))
with tf.GradientTape() as outer:
    with tf.GradientTape() as inner:
        inner.watch(x)
        score = critic(x)
    slope = inner.gradient(score, x)
    loss = tf.reduce_sum(slope * slope)
outer.gradient(loss, k)
)");
    CHECK(says(closed(picture, trace::QueryId{1}), "float32 (4, 1)"));
  }
}

TEST_CASE("the first view's focus holds a cut and an unused weight, within a small pane") {
  constexpr std::string_view cut = "tf.stop_gradient";
  constexpr std::string_view smooth = "tf.tanh";
  for (const bool near_top : {true, false}) {
    const Scene scene = picture_of(fmt::format(R"(w = tf.Variable(1.0)
spare = tf.Variable(1.0)
with tf.GradientTape() as tape:
    h = tf.exp(tf.cos(tf.sin({}(w * w))))
    loss = {}(h)
tape.gradient(loss, [w, spare])
)",
                                               near_top ? cut : smooth, near_top ? smooth : cut))
                            .draw();
    CHECK(scene.focus.width <= 600);
    CHECK(scene.focus.height <= 450);
    for (const std::size_t finding : {0, 1}) {
      const Rect both = united(scene.focus, scene.items[find_finding(scene, finding).value()].bounds);
      CHECK(both.width * both.height == doctest::Approx(scene.focus.width * scene.focus.height));
    }
  }
}

TEST_CASE("any open group closes") {
  const Picture picture = picture_of(recurrence(3));
  const Scene scene = picture.draw();
  for (const Item* frame : items_of_kind(scene, ItemKind::open_group)) {
    const Scene closed = picture.draw({.open = {{frame->group, false}}});
    CHECK(closed.items[find_key(closed, frame->key).value()].kind == ItemKind::closed_group);
  }
}
