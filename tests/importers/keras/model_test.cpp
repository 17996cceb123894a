#include <array>

#include <doctest/doctest.h>
#include <zlib.h>

#include "app/session/session.hpp"
#include "engine/tensor/shape.hpp"

namespace whygrad::keras {
namespace {

// zlib reads a file that is not compressed as it is.
std::string fixture(const std::string& name) {
  gzFile file = gzopen(("tests/importers/keras/models/" + name).c_str(), "rb");
  REQUIRE(file != nullptr);
  std::string text;
  std::array<char, 1 << 16> buffer{};
  for (int count = 0; (count = gzread(file, buffer.data(), buffer.size())) > 0;)
    text.append(buffer.data(), count);
  gzclose(file);
  return text;
}

analysis::Examination opened(const std::string& text, const std::vector<trace::Shape>& shapes = {}) {
  return session::examine(text, "model.json", {.input_shapes = shapes});
}

// One line for each source: its path and, if asked, its shape.
std::string sources_of(const analysis::Examination& examination, bool with_shapes = true) {
  const trace::Trace& trace = *examination.trace;
  REQUIRE((trace.run.failure ? trace.run.failure->message : "") == "");
  std::string lines;
  for (const trace::Source& source : trace.queries.begin()->sources) {
    const trace::Value& value = trace.values[source.value];
    lines += trace.text(trace.variables[value.variable].name);
    lines += (with_shapes ? " " + tensor::describe(value.shape) : "") + "\n";
  }
  return lines;
}

std::string notices_of(const analysis::Examination& examination) {
  std::string text;
  for (const trace::Notice& notice : examination.trace->run.notices) text += notice.message + "\n";
  return text;
}

// `COLUMN message`
std::string refusal_of(const std::string& text, const std::vector<trace::Shape>& shapes = {}) {
  try {
    const analysis::Examination examination = opened(text, shapes);
    const trace::Failure failure = examination.trace->run.failure.value_or(trace::Failure());
    return std::to_string(examination.trace->location(failure.frame).span.column) + " " + failure.message;
  } catch (const trace::InputError& error) {
    return std::to_string(error.span.column) + " " + error.what();
  }
}

std::string after_dense(const std::string& layer) {
  return R"({"class_name":"Sequential","config":{"layers":[{"class_name":"Dense","config":)"
         R"({"name":"a","units":3,"batch_input_shape":[null,2]}},)" +
         layer + "]}}";
}

TEST_CASE("the architectures of keras.applications open with Keras's weights, and are healthy") {
  for (const std::string name : {"ResNet50", "MobileNetV2", "DenseNet121", "EfficientNetB0"}) {
    CAPTURE(name);
    const analysis::Examination examination = opened(fixture(name + ".json.gz"), {{4, 64, 64, 3}});
    CHECK(sources_of(examination) == fixture(name + ".weights.gz"));
    CHECK(analysis::outcome(examination) == analysis::Outcome::healthy);
  }
}

TEST_CASE("VGG16 opens at a smaller size, with a narrower first dense layer") {
  std::string weights = fixture("VGG16.weights.gz");
  weights.replace(weights.find("25088"), 5, "512");
  const analysis::Examination examination = opened(fixture("VGG16.json.gz"), {{2, 32, 32, 3}});
  CHECK(sources_of(examination) == weights);
  CHECK(analysis::outcome(examination) == analysis::Outcome::healthy);
}

TEST_CASE("nested and shared layers, masks, states and operators are wired as in Keras") {
  const analysis::Examination examination = opened(fixture("text_model.json.gz"));
  CHECK(sources_of(examination) == fixture("text_model.weights.gz"));
  CHECK(analysis::outcome(examination) == analysis::Outcome::healthy);
  CHECK(notices_of(examination).find("weights and data are synthetic") != std::string::npos);
}

TEST_CASE("Keras 2's format opens, and unknown dimensions are given or guessed") {
  const std::string text = fixture("keras_2.json");
  const analysis::Examination guessed = opened(text);
  CHECK(
      sources_of(guessed, false) ==
      "spread/kernel\nnorm/gamma\nnorm/beta\nblock/inner/kernel\nblock/inner/bias\nhead/kernel\nhead/bias\n");
  CHECK(analysis::outcome(guessed) == analysis::Outcome::healthy);
  CHECK(notices_of(guessed).find("--input-shape") != std::string::npos);
  CHECK(notices_of(opened(text, {{3, 8, 9, 2}})).find("(3, 8, 9, 2)") != std::string::npos);
  CHECK(notices_of(opened(text, {{8, 9, 2}})).find("(16, 8, 9, 2)") != std::string::npos);
  CHECK(refusal_of(text, {{8, 9}}).find("does not fit") != std::string::npos);
}

TEST_CASE("a finding stands at the name of its layer") {
  const std::string text =
      after_dense(R"({"class_name":"Dense","config":{"name":"b","units":1,"activation":"softmax"}})");
  const analysis::Examination examination = opened(text);
  REQUIRE_FALSE(examination.diagnosis.findings.empty());
  const analysis::Finding& finding = examination.diagnosis.findings[0];
  CHECK(finding.rule == "zero-gradient");
  CHECK(examination.trace->source_text(finding.location) == R"("b")");
}

TEST_CASE("a large input still gets a batch that gives batch normalization enough values") {
  const std::string text = after_dense(R"({"class_name":"BatchNormalization","config":{"name":"b"}})");
  CHECK(notices_of(opened(text, {{40'000}})).find("(8, 40000)") != std::string::npos);
}

TEST_CASE("ConvNeXt's own layer opens") {
  const std::string scale = R"({"module":"keras.src.applications.convnext","class_name":"LayerScale",)"
                            R"("config":{"name":"b","init_values":0.5,"projection_dim":3}})";
  CHECK(sources_of(opened(after_dense(scale))).ends_with("b/gamma (3,)\n"));
}

TEST_CASE("what cannot be built is refused at its layer") {
  CHECK(refusal_of(
            after_dense(R"({"class_name":"Lambda","config":{"name":"b","function":{"code":"4wEA"}}})")) ==
        "172 layer `b` (Lambda) holds Python code, which whygrad never runs");
  CHECK(refusal_of(after_dense(R"({"class_name":"Blend","config":{"name":"b"}})")) ==
        "171 layer `b` (Blend) is of a class that `whygrad check` does not have");
  CHECK(refusal_of(after_dense(R"({"class_name":"Dense","config":{"name":"b","units":1,"lora_rank":4}})"))
            .starts_with("171 layer `b` (Dense) uses `lora_rank`"));
  CHECK(refusal_of(after_dense(R"({"class_name":"LSTM","config":{"name":"b","units":1}})"))
            .starts_with("170 layer `b` (LSTM): the input must have 3 axes"));
  CHECK(refusal_of(after_dense(R"({"module":null,"class_name":"Attention","config":{"name":"b"}})"))
            .ends_with("layer `b` (Attention) is of a class that `whygrad check` does not have"));
  std::string circular = fixture("keras_2.json");
  circular.replace(circular.find(R"([[["image")"), 10, R"([[["head")");
  CHECK(refusal_of(circular).ends_with(
      "layer `spread` (DepthwiseConv2D) waits for an input that no layer gives"));
}

TEST_CASE("a recurrent layer over a cell has the weights that Keras gives it") {
  CHECK(sources_of(opened(fixture("cell_model.json.gz"))) == fixture("cell_model.weights.gz"));
}

TEST_CASE("augmentation, convolutional and stacked cells, and grouped attention open and are healthy") {
  for (const std::string name : {"augmented_model", "video_model"}) {
    CAPTURE(name);
    const analysis::Examination examination = opened(fixture(name + ".json.gz"));
    CHECK(sources_of(examination) == fixture(name + ".weights.gz"));
    CHECK(analysis::outcome(examination) == analysis::Outcome::healthy);
  }
}

}  // namespace
}  // namespace whygrad::keras
